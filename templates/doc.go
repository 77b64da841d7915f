// Package templates holds the source of all that semaconf builds, as real Go
// that vets and tests in place:
//
//   - internal/sema is the generated package;
//   - internal/probe and internal/workload are the programs that use it;
//   - internal/interop tries its direct route to glibc's semaphores against the C library.
//
// Build tags pick a back end. The table in internal/port/backend.go gives the
// tags of each, and the tests here use it to run the conformance suite:
//
//	go test ./templates -run TestConformance/sysv-libc
//	go test -tags sema,sema_futex ./templates/internal/sema
package templates
