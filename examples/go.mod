module github.com/semaconf/semaconf/examples

go 1.26.0

require (
	github.com/semaconf/semaconf/generated v0.0.0
	golang.org/x/sys v0.51.0
)

replace github.com/semaconf/semaconf/generated => ../generated
