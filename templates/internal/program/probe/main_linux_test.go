package probe

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sysv"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// stopAtCreate ends a probe at its first step, when it has made its folder.
type stopAtCreate struct {
	set.Backend
	reached func()
}

func (b stopAtCreate) Create(*set.Set) error {
	b.reached()
	return errors.New("the test needs no more steps")
}

// A probe that looks for abandoned folders may lock a new probe's file before its maker does.
func TestLiveFolderIsNeverTakenForAbandoned(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	other := program.Build{Backend: sysv.Backend{}}
	dir := folder(other, "new")
	unlock, err := file.Sys.LockFile(dir+".lock", wait.Limit{})
	if err != nil {
		t.Fatal(err)
	}
	unlocked := make(chan struct{})
	time.AfterFunc(20*time.Millisecond, func() { unlock(); close(unlocked) })

	survived := false
	Main(program.Build{Backend: stopAtCreate{other.Backend, func() {
		<-unlocked
		withFolderLock(dir, 0, func() { _ = os.RemoveAll(dir) })
		_, err := os.Stat(dir)
		survived = err == nil
	}}}, nil, []string{"run", "new", "1m"})

	if !survived {
		t.Error("another probe could remove the folder of one that was running")
	}
	if left, _ := filepath.Glob(dir + "*"); len(left) > 0 {
		t.Errorf("the probe left %q", left)
	}
}
