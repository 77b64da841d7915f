//go:build linux && wide

package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideKitsForAList(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, "kit --target host,windows/amd64,js -o kits/")
	testenv.Contains(t, p.Run("ls", "kits"), "kit-"+strings.Replace(host, "/", "-", 1)+"\n", "kit-windows-amd64.exe\n")
	testenv.Contains(t, p.semaconf(2, "kit --target host,windows/amd64 -o one").Stderr, "-o one/")
	testenv.Contains(t, p.semaconf(2, "kit --target host,ios/arm64 -o some/").Stderr, "ios/arm64")
	testenv.Contains(t, p.Run("ls", "some"), "kit-")

	testenv.Contains(t, p.semaconf(0, "kit --target windows/amd64 -o win").Stderr, `.\win.exe`)
	p.read("win.exe")
}

func TestWideBenchRunsEveryBackendAndWorkload(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		var report bench.Report
		testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "bench --procs 3 --rounds 6 --time 5ms --format json").Stdout), &report))
		measured := 0
		for _, table := range report.Tables {
			for _, row := range table.Rows {
				if ops := row.OpsPerSec; row.Error != "" || ops.Low <= 0 || ops.Low > ops.Median || ops.Median > ops.High || row.WakeP50 > row.WakeP99 {
					t.Errorf("%s: %+v", table.Name, row)
				}
				measured++
			}
		}
		if measured != 5*7 {
			t.Errorf("%d measurements, want 35", measured)
		}
		p.wantFiles(map[string]string{"doc.go": "package sema\n"})
	})
}

func TestWideBenchIsOneNarrowTable(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		out := p.semaconf(0, "bench --procs 2 --rounds 6 --time 1ms").Stdout
		testenv.WantNarrow(t, out)
		if tables := regexp.MustCompile(`(?m)^WORKLOAD`).FindAllString(out, -1); len(tables) != 1 || strings.Count(out, "\n") > 30 {
			t.Errorf("bench prints:\n%s", out)
		}
	})
}
