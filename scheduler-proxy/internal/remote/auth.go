package remote

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// Auth is the credentials for one server. A secret's file is read again every few seconds, so it may rotate.
type Auth struct {
	// Token is sent as a bearer token.
	Token     string `yaml:"token"`
	TokenFile string `yaml:"tokenFile"`
	// User and Password are sent as basic auth.
	User         string `yaml:"user"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"passwordFile"`
	// Headers replace the caller's of the same names. HeaderFiles names a file for each value.
	Headers     map[string]string `yaml:"headers"`
	HeaderFiles map[string]string `yaml:"headerFiles"`
	AWS         AWS               `yaml:"aws"`
}

// credentials is an [Auth] with its files read.
type credentials struct {
	headers []header
	signer  *signer // nil unless calls are signed
}

type header struct{ name, value string }

// secret is given in place or as a file.
type secret struct{ key, value, file string }

func (s secret) given() bool { return s.value != "" || s.file != "" }

func (s secret) validate() error {
	if s.value != "" && s.file != "" {
		return fmt.Errorf("%s is given both in place and as a file; keep one", s.key)
	}
	if hasControl(strings.TrimSpace(s.value)) {
		return fmt.Errorf("%s must be on one line", s.key)
	}
	return nil
}

func (s secret) read() (string, error) {
	if s.file == "" {
		return strings.TrimSpace(s.value), nil
	}
	text, err := secure.ReadSecret(s.file)
	if err != nil {
		return "", fmt.Errorf("the file for %s cannot be read: %w", s.key, err)
	}
	return text, nil
}

func (a Auth) token() secret    { return secret{"auth.token", a.Token, a.TokenFile} }
func (a Auth) password() secret { return secret{"auth.password", a.Password, a.PasswordFile} }

func (a Auth) header(name string) secret {
	return secret{"auth.headers." + name, a.Headers[name], a.HeaderFiles[name]}
}

func (a Auth) headerNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Headers)), maps.Keys(a.HeaderFiles))
	slices.Sort(names)
	return slices.Compact(names)
}

func (a Auth) given() bool {
	return a.token().given() || a.User != "" || a.password().given() || len(a.headerNames()) > 0 || a.AWS.signs()
}

// validate is told whether a URL has a login, which takes the Authorization header.
func (a Auth) validate(login bool) error {
	uses := []bool{login, a.token().given(), a.User != "", a.AWS.signs()}
	seen := map[string]bool{}
	for _, name := range a.headerNames() {
		lower := strings.ToLower(name)
		switch {
		case !isToken([]byte(name)):
			return errors.New("auth.headers has a key that cannot name a header; write each as Name: value")
		case ofConnection([]byte(lower)) || lower == "content-length" || strings.EqualFold(name, host.HeaderTimeout) || strings.EqualFold(name, nuclioTarget),
			a.AWS.signs() && (strings.HasPrefix(lower, "x-amz-") || lower == "content-type"):
			return fmt.Errorf("auth.headers cannot set %s, which is set for each call", name)
		case seen[lower]:
			return fmt.Errorf("auth.headers has %s twice; keep one", name)
		case !a.header(name).given():
			return fmt.Errorf("auth.headers.%s is empty; give it a value, or remove it", name)
		}
		if err := a.header(name).validate(); err != nil {
			return err
		}
		seen[lower] = true
	}
	uses = slices.DeleteFunc(append(uses, seen["authorization"]), func(used bool) bool { return !used })
	switch {
	case len(uses) > 1:
		return errors.New("there is one Authorization header; keep one of a login in the URL, auth.token, auth.user, auth.aws and auth.headers.Authorization")
	case a.User == "" && a.password().given():
		return errors.New("auth.password needs auth.user")
	case strings.Contains(a.User, ":"):
		return errors.New("auth.user cannot hold a colon; put the password in auth.password")
	}
	return cmp.Or(a.token().validate(), a.password().validate(), a.AWS.validate())
}

func (a Auth) open() (*secure.Rotating[credentials], error) { return secure.NewRotating(a.read) }

func (a Auth) read() (*credentials, error) {
	token, tokenErr := a.token().read()
	password, passwordErr := a.password().read()
	signer, signerErr := a.AWS.read()
	if err := cmp.Or(tokenErr, passwordErr, signerErr); err != nil {
		return nil, err
	}
	c := &credentials{signer: signer}
	if token != "" {
		c.headers = append(c.headers, header{"Authorization", "Bearer " + token})
	} else if a.User != "" {
		c.headers = append(c.headers, header{"Authorization", basic(a.User, password)})
	}
	for _, name := range a.headerNames() {
		value, err := a.header(name).read()
		if err != nil {
			return nil, err
		}
		c.headers = append(c.headers, header{name, value})
	}
	return c, nil
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}
