//go:build aix || netbsd

package main

// Go has no names for these options of wait4 here, so limit does not see the command stop.
const reportStop, reportContinue = 0, 0
