package uaclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/channel"
)

// connect opens a channel as configured. The session on it is still to be created or taken up.
func connect(ctx context.Context, server Server) (s *Session, err error) {
	if err := server.Validate(); err != nil {
		return nil, err
	}
	s = &Session{server: server, variables: map[string]variable{}, methods: map[[2]string]method{}}
	mode := server.Security.mode()
	if mode != ua.MessageSecurityModeNone {
		if s.own, err = server.identity(); err != nil {
			return nil, err
		}
	}
	config := channel.Config{
		Endpoint: server.Endpoint, Mode: ua.MessageSecurityModeNone, Policy: ua.SecurityPolicyURINone,
		Silence: server.Security.timeout(), Lifetime: cmp.Or(server.keyLifetime, time.Hour),
	}
	if s.channel, err = channel.Open(ctx, config); err != nil {
		return nil, err
	}
	offered, err := ask[ua.GetEndpointsResponse](ctx, s, &ua.GetEndpointsRequest{EndpointURL: server.Endpoint})
	if err == nil {
		s.endpoint, err = server.Security.choose(offered.Endpoints)
	}
	if err == nil && mode == ua.MessageSecurityModeNone {
		return s, nil
	}
	if s.channel.Close(); err != nil {
		return nil, err
	}
	if s.peer, err = server.trusted(s.endpoint.ServerCertificate); err != nil {
		return nil, err
	}
	config.Mode, config.Policy = mode, s.endpoint.SecurityPolicyURI
	config.Certificate, config.Key, config.ServerCertificate, config.ServerKey = s.own.der, s.own.key, s.peer.der, s.peer.key
	if s.channel, err = channel.Open(ctx, config); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// certificateRefusals are how servers turn a client's certificate down. Some only hang up.
var certificateRefusals = []error{
	ua.StatusBadSecurityChecksFailed, ua.StatusBadCertificateUntrusted, ua.StatusBadCertificateInvalid, ua.StatusBadCertificateTimeInvalid,
	ua.StatusBadCertificateURIInvalid, ua.StatusBadCertificateUseNotAllowed, ua.StatusBadCertificateChainIncomplete,
	ua.StatusBadCertificateRevoked, ua.StatusBadCertificateRevocationUnknown, channel.ErrHungUp,
}

func isAny(err error, causes []error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

func (s *Session) explain(err error) error {
	if s.own.path != "" && isAny(err, certificateRefusals) {
		return fmt.Errorf("%w; see that the machine's trust list holds the client certificate %s", err, s.own.path)
	}
	return err
}

// choose returns the endpoint with the configured mode and the best policy that is allowed.
func (s Security) choose(offered []*ua.EndpointDescription) (*ua.EndpointDescription, error) {
	allowed := soundPolicies
	if s.mode() == ua.MessageSecurityModeNone {
		allowed = []string{ua.SecurityPolicyURINone}
	} else if s.policy() != "" {
		allowed = []string{s.policy()}
	}
	var others []string
	for _, policy := range allowed {
		for _, e := range offered {
			if !strings.HasSuffix(e.TransportProfileURI, "/uatcp-uasc-uabinary") && e.TransportProfileURI != "" || int64(e.SecurityMode) >= int64(len(modeNames)) {
				continue
			} else if e.SecurityMode == s.mode() && e.SecurityPolicyURI == policy {
				return e, nil
			}
			others = append(others, fmt.Sprintf("{mode: %s, policy: %.40s}", modeNames[e.SecurityMode], policyName(e.SecurityPolicyURI)))
		}
	}
	slices.Sort(others)
	return nil, fmt.Errorf("the server does not offer the mode %s with the policy %s; set security to one of %.1000q",
		modeNames[s.mode()], policyNames(allowed), strings.Join(slices.Compact(others), " "))
}
