//go:build unix && sema_system

package sema

import "errors"

// checkedPost enforces MaxValue on systems whose own post does not stop there.
// Near the limit, posters take turns so that no two pass the check together.
func (s *semState) checkedPost(post func() error) error {
	const margin = 4096 // Far fewer posters than this can be between their check and their post.
	n, err := s.count()
	if errors.Is(err, errors.ErrUnsupported) || err == nil && n < backendMaxValue-margin {
		return post()
	}
	if err != nil {
		return err
	}
	return semRetry(semDeadline(), func() error {
		if !s.set.nearMax.TryLock() { // The file's lock does not keep out goroutines that share its descriptor.
			return semWaitingFor("another goroutine that is posting")
		}
		defer s.set.nearMax.Unlock()
		unlock, err := s.set.file.lock()
		if err != nil {
			return err
		}
		defer unlock()
		if n, err := s.count(); err != nil {
			return err
		} else if n >= backendMaxValue {
			return ErrOverflow
		}
		return post()
	})
}
