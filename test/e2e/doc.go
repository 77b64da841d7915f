// Package e2e tests the semaconf command as users run it, against real
// kernels and compilers. Tests that need cross tools have the tag "matrix",
// those that install the command "install", and those that run the last release "compat".
package e2e
