//go:build unix

package process

import "syscall"

// Freeze stops the server where it is, with its port open, or lets it go on.
func (r *Running) Freeze(frozen bool) error {
	if frozen {
		return r.cmd.Process.Signal(syscall.SIGSTOP)
	}
	return r.cmd.Process.Signal(syscall.SIGCONT)
}
