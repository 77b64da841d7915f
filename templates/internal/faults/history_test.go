//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// recordHistory prints "OPERATION RESULT CALLED RETURNED" for random operations.
// Its clock is a counter that the processes share.
var recordHistory = newSetRole("history", func(set *sema.Set, path string, seed int) error {
	words, err := sematest.OpenWords(path)
	sematest.AwaitParent()
	random, s := rand.New(rand.NewPCG(uint64(seed), 0)), set.At(0)
	for i := 0; i < historyLen && err == nil; i++ {
		op, result := []string{"post", "post", "wait", "wait", "try", "value"}[random.IntN(6)], 0
		called := atomic.AddUint32(&words[0], 1)
		switch op {
		case "post":
			err = s.Post()
		case "value":
			result, err = s.Value()
		case "try":
			var taken bool
			if taken, err = s.TryWait(); taken {
				result = 1
			}
		case "wait":
			ctx, cancel := context.WithTimeout(context.Background(), time.Duration(random.IntN(500))*time.Microsecond)
			if err = s.Wait(ctx); err == nil {
				result = 1
			} else if errors.Is(err, context.DeadlineExceeded) {
				err = nil
			}
			cancel()
		}
		fmt.Println(op, result, called, atomic.AddUint32(&words[0], 1))
	}
	return err
})

const historyLen = 400

var plainCounter = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, op, result any) (bool, any) {
		count, got := state.(int), result.(int)
		switch op {
		case "post":
			return true, count + 1
		case "value":
			return got == count, count
		case "try":
			return got == min(count, 1), count - got
		}
		return got <= count, count - got // A wait may time out at any count.
	},
}

func TestHistoriesMatchAPlainCounter(t *testing.T) {
	set, path := newTestSet(t, sema.Config{})
	words := sematest.NewWords(t, path)
	var children []*sematest.Child
	for seed := range 4 {
		children = append(children, sematest.StartChild(t, recordHistory, path, seed))
		children[seed].Line()
	}
	for _, c := range children {
		sematest.Must(t, c.Stdin.Close())
	}
	var history []porcupine.Operation
	for id, c := range children {
		for range historyLen {
			var op string
			var result int
			entry := porcupine.Operation{ClientId: id}
			_, err := fmt.Sscan(c.Line(), &op, &result, &entry.Call, &entry.Return)
			sematest.Must(t, err)
			entry.Input, entry.Output = op, result
			history = append(history, entry)
		}
		c.Finish()
	}
	left, end := drain(t, set.At(0)), int64(words[0])
	endingWith := func(count int) []porcupine.Operation {
		return append(history, porcupine.Operation{Input: "value", Output: count, Call: end + 1, Return: end + 2})
	}
	if !porcupine.CheckOperations(plainCounter, endingWith(left)) {
		t.Error("no order of the operations fits a counter")
	}
	if porcupine.CheckOperations(plainCounter, endingWith(left+1)) {
		t.Error("the check passes a history with an invented count")
	}
}
