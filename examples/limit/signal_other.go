//go:build !unix

package main

import "os"

var passedOn = []os.Signal{os.Interrupt}

func exitStatus(state *os.ProcessState) int { return state.ExitCode() }
