// Package matrix holds the slow tests that need cross tools: emulators, cross
// compilers and other systems' headers. "make matrix" runs them.
package matrix
