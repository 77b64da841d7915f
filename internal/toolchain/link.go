package toolchain

import (
	"errors"
	"fmt"
	"regexp"
)

// ErrNoSymbol means that a semaphore function could not be linked in any way.
var ErrNoSymbol = errors.New("the C library has no such function")

// missingSymbol matches GNU ld, gold, lld, mold, tcc and Apple's linker.
var missingSymbol = regexp.MustCompile("(?i)undefined (?:reference to|symbols?:?)[^\n]*?(?:\n +)?[ `'\"]\\w*?(sem_[a-z]+|sem(?:get|ctl|op|timedop))")

// FindLinkFlags returns the fewest flags with which link succeeds.
func FindLinkFlags(link func(flags []string) error) ([]string, error) {
	var symbol string
	for _, flags := range [][]string{nil, {"-pthread"}, {"-lrt"}, {"-pthread", "-lrt"}} {
		err := link(flags)
		if err == nil {
			return flags, nil
		}
		if match := missingSymbol.FindStringSubmatch(err.Error()); match != nil {
			symbol = match[1]
		} else if symbol == "" {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: %s, with or without -pthread and -lrt", ErrNoSymbol, symbol)
}
