package uaserver

import (
	"crypto/rand"
	"maps"
	"time"

	"github.com/gopcua/opcua/ua"
)

const maxSessions = 256

// session is guarded by the server's lock.
type session struct {
	token      string
	connection *connection // nil while its client is away
	left       time.Time
	publishes  []publishRequest
}

func nonce() []byte {
	b := make([]byte, 32)
	_, _ = rand.Read(b) // it never fails
	return b
}

func (c *connection) createSession(req *ua.CreateSessionRequest) ua.Response {
	s := c.server
	s.expireSessions()
	if len(s.sessions) >= maxSessions {
		return fault(req, ua.StatusBadTooManySessions)
	}
	token := ua.NewByteStringNodeID(1, nonce())
	s.sessions[token.String()] = &session{token: token.String(), connection: c}
	s.lastID++
	return &ua.CreateSessionResponse{
		ResponseHeader: responseHeader(req, ua.StatusOK), SessionID: ua.NewNumericNodeID(1, s.lastID), AuthenticationToken: token,
		RevisedSessionTimeout: float64(lifetime.Milliseconds()), ServerNonce: nonce(),
		ServerEndpoints: c.endpoints(), ServerSignature: &ua.SignatureData{},
	}
}

func (s *Server) expireSessions() {
	maps.DeleteFunc(s.sessions, func(_ string, old *session) bool { return old.connection == nil && time.Since(old.left) > lifetime })
}

// attach moves the session to a connection, or to none. Requests of the last one are not answered.
func (s *session) attach(c *connection) {
	if s.connection != c {
		s.connection, s.left, s.publishes = c, time.Now(), nil
	}
}

func (c *connection) leave() {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		if session.connection == c {
			session.attach(nil)
		}
	}
	s.changed.Broadcast()
}

func (s *Server) closeSession(session *session, withSubscriptions bool) {
	session.attach(nil)
	delete(s.sessions, session.token)
	for _, sub := range s.subscriptions {
		if withSubscriptions && sub.session == session {
			s.end(sub)
		}
	}
}

// Held counts what the server keeps for clients, connected or not.
func (s *Server) Held() (sessions, subscriptions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expireSessions()
	return len(s.sessions), len(s.subscriptions)
}
