package file

// The tests are outside the package, because their helpers import it.

const ErrSharingViolation = errSharingViolation

var (
	OpenWin32File  = openWin32File
	Publish        = windows{}.publish
	CheckDeletable = windows{}.checkDeletable
	Delete         = windows{}.Delete
)
