//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCounterExample(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Contains(t, testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "run", "./examples/counter"), "8 processes counted to 2000")
	})
}

// ringConsumers builds the example's consumer, and the manual's few lines as a program. Neither has cgo.
func ringConsumers(t *testing.T) (example, manual string) {
	t.Helper()
	p := newProject(t).with("CGO_ENABLED=0")
	example, manual = filepath.Join(p.root, "example"), filepath.Join(p.root, "manual")
	testenv.Shell{T: t, Dir: testenv.Root()}.With("CGO_ENABLED=0").Run("go", "build", "-o", example, "./examples/interop")

	lines := regexp.MustCompile("```go\n([^`]*OpenUnnamed[^`]*)```").FindStringSubmatch(testenv.Read(t, filepath.Join(testenv.Root(), "docs", "package.md")))
	if lines == nil {
		t.Fatal("the manual does not show OpenUnnamed")
	}
	p.semaconf(0, "generate --no-probe --target host --interop")
	p.write("../main.go", `package main

import ("context"; "os"; "syscall"; "user/sema")

func main() {
	ctx := context.Background()
	`+strings.ReplaceAll(strings.TrimSpace(lines[1]), "\n", "\nif err != nil { panic(err) }\n")+`
	println("woken")
}
`)
	p.Run("go", "build", "-o", manual, "..")
	return example, manual
}

// startProducer returns once the example's C program has made /ring. The function that it returns waits for its exit.
func startProducer(t *testing.T, input string) (wait func() error) {
	t.Helper()
	source := testenv.Read(t, filepath.Join(testenv.Root(), "examples", "interop", "producer", "producer.c"))
	producer := testenv.Shell{T: t}.Command(testenv.CompileC(t, source, "-pthread", "-Wall", "-Werror"), "/ring")
	producer.Stdin = strings.NewReader(input)
	out, err := producer.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, producer.Start())
	t.Cleanup(func() { _, _ = producer.Process.Kill(), producer.Wait() }) // These fail if it has ended as it should.
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the producer said %q: %v", line, err)
	}
	return producer.Wait
}

func TestRingBufferExample(t *testing.T) {
	if strconv.IntSize != 64 {
		testenv.Lacks(t, "a 64-bit host")
	}
	testenv.Isolate(t, func(t *testing.T) {
		consumer, manual := ringConsumers(t)
		sh := testenv.Shell{T: t}
		var numbers strings.Builder // enough to go round the ring hundreds of times
		for i := range 200_000 {
			fmt.Fprintln(&numbers, i)
		}
		for _, input := range []string{"", numbers.String()} {
			wait := startProducer(t, input)
			if got := sh.Want(0, consumer, "/ring").Stdout; got != input {
				t.Fatalf("the consumer's %d bytes are not the producer's %d", len(got), len(input))
			}
			testenv.Must(t, wait())
		}

		// The manual's lines take a slot and never give it back, so this producer is killed.
		startProducer(t, "one slot")
		testenv.Contains(t, sh.Want(0, manual).Stderr, "woken")
		sh.Run("rm", "/dev/shm/ring")
	})
}
