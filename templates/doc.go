// Package templates holds the source of all that semaconf builds, as real Go
// that vets and tests in place:
//
//   - internal/sema is the generated package;
//   - internal/probe and internal/workload are the programs that use it.
//
// Selector tags pick a back end: one of sema_unnamed, sema_sysv, sema_named and
// sema_win32, with sema_libc for the route through the C library. So
//
//	go test -tags sema_sysv,sema_libc ./templates/internal/sema
//
// runs the conformance suite on one. The tests here run it on them all.
package templates
