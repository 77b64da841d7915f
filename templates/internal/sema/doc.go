// Package sema is the top folder of the generated package.
//
// This comment is not part of the output, whose package may have its own.
package sema
