module github.com/semaconf/semaconf/test

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0
	github.com/semaconf/semaconf v0.0.0
	github.com/semaconf/semaconf/generated v0.0.0
	golang.org/x/mod v0.44.0
	golang.org/x/sys v0.51.0
	golang.org/x/tools v0.53.0
	pgregory.net/rapid v1.3.0
)

require (
	github.com/agnivade/levenshtein v1.2.2 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/kballard/go-shellquote v0.0.0-20180428030007-95032a82bc51 // indirect
	github.com/spf13/pflag v1.0.9 // indirect
	go.yaml.in/yaml/v4 v4.0.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace (
	github.com/semaconf/semaconf => ../
	github.com/semaconf/semaconf/generated => ../generated
)
