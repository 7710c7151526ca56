package uaclient

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"
)

// A refused password rests before it is sent again: briefly at first, since a PLC that is starting may refuse anyone.
const firstRest, longestRest = 5 * time.Second, 5 * time.Minute

// lockout keeps a wrong password from locking its account, whichever of the process's sessions has it.
type lockout struct {
	mu      sync.Mutex
	refused map[credential]refusal
}

var refusedPasswords = lockout{refused: map[credential]refusal{}}

// credential is a digest of a server, a user and a password.
type credential [sha256.Size]byte

func credentialOf(endpoint, user, password string) credential {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", endpoint, user, password))
}

type refusal struct {
	cause error
	at    time.Time
	rest  time.Duration
}

// resting returns the last refusal, unless it is time to try again.
func (l *lockout) resting(c credential, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.refused[c]; now.Sub(r.at) < r.rest {
		return r.cause
	}
	return nil
}

// note takes the server's answer to a login.
func (l *lockout) note(c credential, answer error, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.refused, func(_ credential, r refusal) bool { return now.Sub(r.at) > 2*longestRest })
	if answer == nil {
		delete(l.refused, c)
	} else if isAny(answer, loginRefusals) {
		l.refused[c] = refusal{answer, now, min(max(2*l.refused[c].rest, firstRest), longestRest)}
	}
}
