//go:build !(linux && (amd64 || arm64)) && !darwin && !windows

package sema

import sembase "github.com/semaconf/semaconf/templates/internal/base"

const (
	semKind     = "none"
	semVia      = ""
	semMaxValue = 32767
)

var semSets sembase.Sets
