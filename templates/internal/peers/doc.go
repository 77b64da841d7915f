// Package peers has only tests, of Externals against programs in C and Python. They need
// the tag sema_peer, and variables that name those programs. They are not part of the output.
package peers
