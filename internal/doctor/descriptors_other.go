//go:build !unix

package doctor

import "errors"

func readDescriptors(int64) (resource, error) { return nil, errors.ErrUnsupported }
