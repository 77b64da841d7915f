// Package c tests what semaconf gives C projects: the probe in C, the folder
// that a project commits, and the commands that answer for a C compiler.
package c
