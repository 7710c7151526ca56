package uaclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uapolicy"

	"github.com/pipit-fn/pipit/internal/textfile"
)

const nonceBytes = 32

func (s *Session) secured() bool { return s.endpoint.SecurityMode != ua.MessageSecurityModeNone }

// create makes a session that outlives its connection by timeout, and logs in.
func (s *Session) create(ctx context.Context, timeout time.Duration) error {
	nonce := make([]byte, nonceBytes)
	_, _ = rand.Read(nonce) // it never fails
	s.token = nil
	created, err := ask[ua.CreateSessionResponse](ctx, s, &ua.CreateSessionRequest{
		ClientDescription: &ua.ApplicationDescription{
			ApplicationURI: s.own.uri(), ProductURI: "urn:pipit", ApplicationName: ua.NewLocalizedText(applicationName), ApplicationType: ua.ApplicationTypeClient,
		},
		EndpointURL: s.server.Endpoint, SessionName: applicationName + " " + rand.Text()[:8], ClientNonce: nonce, ClientCertificate: s.own.der,
		RequestedSessionTimeout: milliseconds(timeout),
	})
	if err != nil {
		return fmt.Errorf("creating a session: %w", s.explain(err))
	}
	s.token, s.nonce = created.AuthenticationToken, created.ServerNonce
	if s.secured() {
		err = s.verify(created, nonce)
	}
	if err == nil {
		err = s.activate(ctx)
	}
	return err
}

// verify checks the server's signature, and that the endpoints which it gave without protection were all that it has.
func (s *Session) verify(created ua.CreateSessionResponse, nonce []byte) error {
	keys, err := uapolicy.Asymmetric(s.endpoint.SecurityPolicyURI, nil, s.peer.key)
	if err != nil || keys.VerifySignature(slices.Concat(s.own.der, nonce), created.ServerSignature.Signature) != nil {
		return errors.New("the session is not signed by the holder of the server's certificate")
	}
	if len(created.ServerEndpoints) == 0 {
		return nil
	}
	if best, err := s.server.Security.choose(created.ServerEndpoints); err != nil || best.SecurityPolicyURI != s.endpoint.SecurityPolicyURI {
		return errors.New("the server's list of security policies was changed on its way; if a router does that, name the policy")
	}
	return nil
}

var loginRefusals = []error{ua.StatusBadUserAccessDenied, ua.StatusBadIdentityTokenRejected}

// activate logs in, which also binds the session to this channel.
func (s *Session) activate(ctx context.Context) (err error) {
	req := &ua.ActivateSessionRequest{ClientSignature: &ua.SignatureData{}, UserTokenSignature: &ua.SignatureData{}}
	if s.secured() {
		if req.ClientSignature, err = s.sign(s.endpoint.SecurityPolicyURI, s.own); err != nil {
			return err
		}
	}
	var password *credential
	who, remedy := "anonymously", "give a username or a userCertificate"
	switch security := s.server.Security; {
	case security.Username != "":
		who, remedy = fmt.Sprintf("as %q", security.Username), "check the username and password"
		password, err = s.withPassword(req)
	case security.UserCertificate != "":
		who, remedy, err = "with "+security.UserCertificate, "see that the machine has a user with this certificate", s.withCertificate(req)
	default:
		var login ua.UserTokenPolicy
		login, err = s.login(ua.UserTokenTypeAnonymous)
		req.UserIdentityToken = ua.NewExtensionObject(&ua.AnonymousIdentityToken{PolicyID: login.PolicyID})
	}
	var activated ua.ActivateSessionResponse
	if err == nil {
		if activated, err = ask[ua.ActivateSessionResponse](ctx, s, req); password != nil {
			refusedPasswords.note(*password, err, time.Now())
		}
	}
	if isAny(err, loginRefusals) {
		return fmt.Errorf("logging in %s: %w; %s", who, err, remedy)
	} else if err != nil {
		return fmt.Errorf("logging in %s: %w", who, s.explain(err))
	}
	s.nonce = activated.ServerNonce
	return nil
}

// login returns the server's best way to log in of a kind, with its policy filled in.
func (s *Session) login(kind ua.UserTokenType) (ua.UserTokenPolicy, error) {
	var kinds []string
	for _, policy := range slices.Concat(policies, []string{ua.SecurityPolicyURINone}) {
		for _, login := range s.endpoint.UserIdentityTokens {
			own := cmp.Or(login.SecurityPolicyURI, s.endpoint.SecurityPolicyURI)
			if login.TokenType == kind && (own == policy || kind == ua.UserTokenTypeAnonymous) {
				return ua.UserTokenPolicy{PolicyID: login.PolicyID, SecurityPolicyURI: own}, nil
			}
			kinds = append(kinds, strings.ToLower(strings.TrimPrefix(login.TokenType.String(), "UserTokenType")))
		}
	}
	slices.Sort(kinds)
	return ua.UserTokenPolicy{}, fmt.Errorf("in this mode the server takes only these logins: %s", strings.Join(slices.Compact(kinds), ", "))
}

// sign proves that we hold a key, to this server and for this once.
func (s *Session) sign(policy string, as identity) (*ua.SignatureData, error) {
	keys, err := uapolicy.Asymmetric(policy, as.key, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", as.path, err)
	}
	signature, err := keys.Signature(slices.Concat(s.peer.der, s.nonce))
	return &ua.SignatureData{Algorithm: keys.SignatureURI(), Signature: signature}, err
}

func (s *Session) withCertificate(req *ua.ActivateSessionRequest) error {
	login, err := s.login(ua.UserTokenTypeCertificate)
	if err != nil {
		return err
	}
	user, err := readIdentity(s.server.Security.UserCertificate, s.server.Security.UserKey)
	if err != nil {
		return err
	}
	if !s.secured() { // the signature is of use to that certificate's holder alone
		if s.peer, err = readCertificate(s.endpoint.ServerCertificate); err != nil {
			return fmt.Errorf("the server's certificate: %w", err)
		}
	}
	req.UserIdentityToken = ua.NewExtensionObject(&ua.X509IdentityToken{PolicyID: login.PolicyID, CertificateData: user.der})
	req.UserTokenSignature, err = s.sign(login.SecurityPolicyURI, user)
	return err
}

func (s *Session) withPassword(req *ua.ActivateSessionRequest) (*credential, error) {
	security := s.server.Security
	login, err := s.login(ua.UserTokenTypeUserName)
	if err != nil {
		return nil, err
	}
	policy := login.SecurityPolicyURI
	protected := s.endpoint.SecurityMode == ua.MessageSecurityModeSignAndEncrypt || slices.Contains(soundPolicies, policy) || policy == security.policy()
	if !protected && !security.UnprotectedPassword {
		return nil, fmt.Errorf("the server would protect the password only by the policy %s; use the mode signAndEncrypt, or accept that with unprotectedPassword: true", policyName(policy))
	}
	if security.PasswordFile != "" {
		text, err := textfile.Read(security.PasswordFile)
		if err != nil {
			return nil, err
		}
		security.Password = strings.TrimRight(text, "\r\n")
	}
	token := &ua.UserNameIdentityToken{PolicyID: login.PolicyID, UserName: security.Username, Password: []byte(security.Password)}
	if policy != ua.SecurityPolicyURINone {
		err = s.encrypt(token, policy)
	}
	req.UserIdentityToken = ua.NewExtensionObject(token)
	sent := credentialOf(s.server.Endpoint, security.Username, security.Password)
	return &sent, cmp.Or(err, refusedPasswords.resting(sent, time.Now()))
}

func (s *Session) encrypt(token *ua.UserNameIdentityToken, policy string) (err error) {
	if security := s.server.Security; !s.secured() {
		s.peer, err = s.server.trusted(s.endpoint.ServerCertificate)
		if _, untrusted := errors.AsType[*UntrustedError](err); err != nil && (!untrusted || security.verifies() || !security.UnprotectedPassword) {
			return err
		}
	}
	keys, err := uapolicy.Asymmetric(policy, nil, s.peer.key)
	if err != nil {
		return err
	}
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(token.Password)+len(s.nonce)))
	token.EncryptionAlgorithm = keys.EncryptionURI()
	token.Password, err = keys.Encrypt(slices.Concat(length, token.Password, s.nonce))
	return err
}
