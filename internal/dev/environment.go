package dev

import (
	"encoding/json"

	"github.com/pipit-fn/pipit/runtime/host/faasenv"
)

// functionEnv gives a function the stack's broker and Redis, and the configured settings.
func (s *stack) functionEnv() []string {
	files, auth := s.Config.State.TLS, s.Config.Broker.Auth
	headers, _ := json.Marshal(auth.Headers) // strings always encode
	env := []string{
		"PIPIT_BROKER_URL=" + s.Config.Broker.URL, "PIPIT_BROKER_URL_FILE=", "PIPIT_BROKER_CONTEXT=" + s.Config.Broker.Context,
		"PIPIT_BROKER_TOKEN=" + auth.Token, "PIPIT_BROKER_TOKEN_FILE=" + auth.TokenFile, "PIPIT_TLS_CA=" + s.Config.TLS.CAFile,
		"PIPIT_BROKER_HEADERS=" + string(headers), "PIPIT_BROKER_HEADERS_FILE=",
		"PIPIT_STATE_REDIS=" + s.Config.State.Redis, "PIPIT_STATE_REDIS_FILE=",
		"PIPIT_STATE_TLS_CA=" + files.CA, "PIPIT_STATE_TLS_CERT=" + files.Cert, "PIPIT_STATE_TLS_KEY=" + files.Key,
		"PIPIT_STATE_LOCAL=", "PIPIT_STATE_LOCAL_FILE=", "PIPIT_STATE_ADDRESS=", "PIPIT_STATE_ELECT=", "LOCAL_NODE_HOST=",
		"PIPIT_DEV=1",
	}
	for _, f := range s.Config.Functions {
		for name, value := range f.Settings {
			env = append(env, faasenv.Variable(f.Name, name)+"="+value)
		}
	}
	return env
}
