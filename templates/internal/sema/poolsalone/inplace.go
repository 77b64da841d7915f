// Package sema has the files that take the place of those of the same names in
// the folder above, in a package that has only pools. They declare the same API.
package sema

// Platforms returns no rows here. In the output, it is written from the plan.
func Platforms() []Platform { return nil }
