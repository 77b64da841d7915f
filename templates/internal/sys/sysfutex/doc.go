// Package sysfutex has each system's futex, as a type Calls that implements wait.Futex.
package sysfutex
