// Package uaclient reads from, writes to and browses an OPC UA server.
//
// Nothing here connects again by itself. A caller that sees an error dials anew,
// and a [Subscription] is taken up from its bookmark.
package uaclient

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// Server says where a server is and how to log in.
type Server struct {
	Endpoint string
	Security Security
	// Data is the folder for the client certificate that is made on first use.
	Data string
	// Logger, if set, is told where that is.
	Logger *slog.Logger

	// Tests shorten these.
	keyLifetime time.Duration
	browsePage  uint32
}

// Security says how the connection is protected, and who logs in.
type Security struct {
	// Mode is none, sign or signAndEncrypt. The default is the last if a policy, a login or a certificate is given, and else none.
	Mode string `yaml:"mode"`
	// Policy is the strongest that the server offers, unless one is named.
	Policy string `yaml:"policy"`
	// ServerFingerprint pins the server's certificate. Trust is a file that holds it, or its authority's.
	ServerFingerprint string `yaml:"serverFingerprint"`
	Trust             string `yaml:"trust"`
	// Certificate and Key are files that take the place of those made on first use.
	Certificate string `yaml:"certificate"`
	Key         string `yaml:"key"`

	Username     string `yaml:"username"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"passwordFile"`
	// UnprotectedPassword lets it travel in clear, under a deprecated policy, or to a server that is not verified.
	UnprotectedPassword bool `yaml:"unprotectedPassword"`
	// UserCertificate and UserKey are the files of a login by certificate.
	UserCertificate string `yaml:"userCertificate"`
	UserKey         string `yaml:"userKey"`

	// Timeout is how long the server may be silent before it counts as gone. The default is 4s.
	Timeout time.Duration `yaml:"timeout"`
}

// CheckNode reports what is wrong with a node id.
func CheckNode(text string) error {
	_, err := wire.ParseNode(text)
	return err
}

// Validate reports the first thing wrong. It touches neither disk nor network.
func (s Server) Validate() error {
	endpoint, err := url.Parse(s.Endpoint)
	switch {
	case err != nil || endpoint.Scheme != "opc.tcp" || endpoint.Hostname() == "":
		return errors.New("endpoint must look like opc.tcp://127.0.0.1:4840")
	case endpoint.User != nil:
		return errors.New("endpoint holds a login; give that as security's username and password")
	}
	return s.Security.Validate()
}

// Validate refuses what is incomplete, and what would seem to protect but does not.
func (s Security) Validate() error {
	mode, hasPassword := s.mode(), s.Password != "" || s.PasswordFile != ""
	switch {
	case mode == ua.MessageSecurityModeInvalid:
		return fmt.Errorf("the security mode %q is not none, sign or signAndEncrypt", s.Mode)
	case s.Policy != "" && s.policy() == "" && !strings.EqualFold(s.Policy, "none"):
		return fmt.Errorf("the security policy %q is not one of %s", s.Policy, policyNames(policies))
	case s.Policy != "" && (s.policy() == "") != (mode == ua.MessageSecurityModeNone):
		return fmt.Errorf("the security policy %s does not go with the mode %s", s.Policy, modeNames[mode])
	case (s.Certificate == "") != (s.Key == ""):
		return errors.New("certificate and key go together")
	case (s.UserCertificate == "") != (s.UserKey == ""):
		return errors.New("userCertificate and userKey go together")
	case s.Password != "" && s.PasswordFile != "":
		return errors.New("give password or passwordFile, not both")
	case (s.Username != "") != hasPassword:
		return errors.New("username goes with password or passwordFile")
	case s.Username != "" && s.UserCertificate != "":
		return errors.New("log in with username or with userCertificate, not both")
	case mode == ua.MessageSecurityModeNone && (s.Certificate != "" || s.verifies() && !hasPassword):
		return errors.New("the mode none checks no certificate; use sign or signAndEncrypt")
	case s.ServerFingerprint != "" && s.pin() == nil:
		return errors.New("serverFingerprint must be the certificate's SHA-256 or SHA-1 in hexadecimal; leave it out, and the error on connecting shows it")
	case s.Timeout != 0 && (s.Timeout < 100*time.Millisecond || s.Timeout > time.Minute):
		return fmt.Errorf("timeout is %s; want 100ms to 1m", s.Timeout)
	}
	return nil
}

func (s Security) timeout() time.Duration { return cmp.Or(s.Timeout, 4*time.Second) }

var modeNames = []string{ua.MessageSecurityModeNone: "none", ua.MessageSecurityModeSign: "sign", ua.MessageSecurityModeSignAndEncrypt: "signAndEncrypt"}

func (s Security) mode() ua.MessageSecurityMode {
	switch {
	case s.Mode != "":
		return ua.MessageSecurityMode(max(slices.IndexFunc(modeNames, func(name string) bool { return strings.EqualFold(name, s.Mode) }), 0))
	case s.policy() != "" || s.verifies() || s.Certificate+s.Username+s.UserCertificate != "":
		return ua.MessageSecurityModeSignAndEncrypt
	}
	return ua.MessageSecurityModeNone
}

// policies are the strongest first. The first three are not deprecated.
var (
	policies = []string{
		ua.SecurityPolicyURIAes256Sha256RsaPss, ua.SecurityPolicyURIAes128Sha256RsaOaep, ua.SecurityPolicyURIBasic256Sha256,
		ua.SecurityPolicyURIBasic256, ua.SecurityPolicyURIBasic128Rsa15,
	}
	soundPolicies = policies[:3]
)

func policyName(uri string) string { return strings.TrimPrefix(uri, ua.SecurityPolicyURIPrefix) }

func policyNames(uris []string) string { return strings.Join(each(uris, policyName), ", ") }

// policy returns the URI of the named one, or "". Tools differ in its underscores.
func (s Security) policy() string {
	plain := func(policy string) string { return strings.ReplaceAll(policyName(policy), "_", "") }
	for _, uri := range policies {
		if strings.EqualFold(plain(uri), plain(s.Policy)) {
			return uri
		}
	}
	return ""
}

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
