//go:build !unix || aix

package dirlock

func lock(dir string) (unlock func(), err error) { return lockElsewhere(dir) }
