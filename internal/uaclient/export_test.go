package uaclient

import "time"

// WithKeyLifetime has the channel's keys renewed often.
func (s Server) WithKeyLifetime(d time.Duration) Server {
	s.keyLifetime = d
	return s
}
