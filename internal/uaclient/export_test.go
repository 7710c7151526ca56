package uaclient

import "time"

// WithKeyLifetime has the channel's keys renewed often.
func (s Server) WithKeyLifetime(d time.Duration) Server {
	s.keyLifetime = d
	return s
}

// WithBrowsePage asks for so many of a node's references at a time.
func (s Server) WithBrowsePage(references uint32) Server {
	s.browsePage = references
	return s
}

// Trusted says why the server's certificate would be refused.
func (s Server) Trusted(chain []byte) error {
	_, err := s.trusted(chain)
	return err
}

// ExpectKeepAlives has the client expect them at another interval than the server was told.
func (s *Subscription) ExpectKeepAlives(every time.Duration) { s.keepAlive = every }
