// Package templates holds the source of all that semaconf builds, as real Go
// that vets and tests in place:
//
//   - internal/sema is the generated package's top folder, with the conformance suite;
//   - the packages beside it are the back ends, and the code that they share;
//   - internal/program has the probe and the other programs that use them;
//   - internal/faults and internal/peers are test suites that are not part of the output.
//
// This package itself links the back ends that need no cgo into semaconf. It has no API for other programs.
//
// In place, the top folder selects the default back end. The tests here run the suites
// on each back end in internal/port/backend.go, by overlaying that selection with the
// files that semaconf would generate:
//
//	go test ./templates/internal/sema
//	go test ./templates -run TestConformance/sysv-libc
//	go test ./templates -tags faults -run TestFaults/sysv-libc
package templates
