// Package e2e tests the semaconf command as users run it, against real
// kernels and compilers. Tests that need cross tools have the tag "matrix",
// and those that install the command have the tag "install".
package e2e
