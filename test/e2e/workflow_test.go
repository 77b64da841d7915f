//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/semaconf/semaconf/internal/testenv"
)

// GitHub Actions skips whatever follows a failure, unless its condition says otherwise.
func TestWorkflowBringsHomeBadNews(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			If    string
			Steps []struct{ Uses, If string }
		}
	}
	testenv.Must(t, yaml.Unmarshal([]byte(testenv.Read(t, filepath.Join(testenv.Root(), ".github", "workflows", "platforms.yml"))), &workflow))
	testenv.Contains(t, workflow.Jobs["join"].If, "!cancelled()")
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if strings.Contains(step.Uses, "upload-artifact") {
				testenv.Contains(t, step.If, "!cancelled()")
			}
		}
	}

	p := newProject(t)
	p.write("../result.json", `{"type": "semaconf-results", "format": 2, "results": [{"target": "openbsd/amd64", "kind": "sysv", "via": "libc", "verdict": "broken", "step": "wake", "runner": "native"}]}`)
	testenv.Contains(t, p.semaconf(0, "import ../result.json").Stderr, `openbsd/amd64: the verdict on sysv via libc is "broken", which contradicts`)
}
