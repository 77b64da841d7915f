// Package e2e tests the semaconf command as users run it, against real kernels
// and compilers. Each file is named for the command or the package that it tests.
// Flags and messages are tested more cheaply in cmd/semaconf.
//
// Some tests have a build tag, which a target of the Makefile gives:
//
//	wide     they repeat a job for many ports, compilers or build systems
//	matrix   they need cross tools
//	install  they install the command
//	compat   they run the latest release
package e2e
