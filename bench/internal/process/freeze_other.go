//go:build !unix

package process

import "errors"

// Freeze needs Unix's signals.
func (*Running) Freeze(bool) error { return errors.ErrUnsupported }
