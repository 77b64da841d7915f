// Package dirlock keeps two runs of semaconf from working in one folder at once.
package dirlock

import "context"

// Lock waits for the folder's lock. It leaves no file in the folder, and a
// process that dies gives the lock up.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	type outcome struct {
		unlock func()
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		unlock, err := lock(dir)
		done <- outcome{unlock, err}
	}()
	select {
	case got := <-done:
		return got.unlock, got.err
	case <-ctx.Done():
		go func() {
			if got := <-done; got.err == nil {
				got.unlock()
			}
		}()
		return nil, ctx.Err()
	}
}
