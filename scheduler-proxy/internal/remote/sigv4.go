package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

var (
	regionPattern = regexp.MustCompile(`^[a-z0-9-]+$`)
	functionURL   = regexp.MustCompile(`\.lambda-url\.([a-z0-9-]+)\.on\.aws:\d+$`)
	slashes       = regexp.MustCompile(`//+`)
)

// AWS has calls signed with Signature Version 4, if any of it is set. Without
// keys here, they are AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.
type AWS struct {
	// Sign turns signing on when nothing else needs setting.
	Sign bool `yaml:"sign"`
	// Region is by default the one in the function's URL, or else AWS_REGION or AWS_DEFAULT_REGION.
	Region              string `yaml:"region"`
	AccessKeyID         string `yaml:"accessKeyId"`
	AccessKeyIDFile     string `yaml:"accessKeyIdFile"`
	SecretAccessKey     string `yaml:"secretAccessKey"`
	SecretAccessKeyFile string `yaml:"secretAccessKeyFile"`
	SessionToken        string `yaml:"sessionToken"`
	SessionTokenFile    string `yaml:"sessionTokenFile"`
}

func (a AWS) signs() bool { return a != AWS{} }

func (a AWS) secrets() (id, key, token secret) {
	return secret{"auth.aws.accessKeyId", a.AccessKeyID, a.AccessKeyIDFile},
		secret{"auth.aws.secretAccessKey", a.SecretAccessKey, a.SecretAccessKeyFile},
		secret{"auth.aws.sessionToken", a.SessionToken, a.SessionTokenFile}
}

func (a AWS) validate() error {
	id, key, token := a.secrets()
	if id.given() != key.given() || token.given() && !id.given() {
		return errors.New("auth.aws needs both accessKeyId and secretAccessKey, or no keys at all to read them from the environment")
	}
	if a.Region != "" && !regionPattern.MatchString(a.Region) {
		return errors.New("auth.aws.region must look like eu-central-1")
	}
	return cmp.Or(id.validate(), key.validate(), token.validate())
}

func (a AWS) regionOf(address string) (string, error) {
	inURL := ""
	if match := functionURL.FindStringSubmatch(address); match != nil {
		inURL = match[1]
	}
	region := cmp.Or(a.Region, inURL, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if !regionPattern.MatchString(region) {
		return "", errors.New("signing needs a region, such as eu-central-1; set auth.aws.region or AWS_REGION")
	}
	return region, nil
}

// signer has one set of keys. The SDK caches what it derives from them by their
// id alone, so keys that are read again get a new one.
type signer struct {
	keys aws.Credentials
	sdk  *v4.Signer
}

func (a AWS) read() (*signer, error) {
	if !a.signs() {
		return nil, nil
	}
	id, key, token := a.secrets()
	if !id.given() {
		variable := func(name string) secret { return secret{key: name, value: os.Getenv(name)} }
		id, key, token = variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")
		if !id.given() || !key.given() {
			return nil, errors.New("signing needs keys; set them under auth.aws, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
	}
	s := &signer{sdk: v4.NewSigner()}
	var idErr, keyErr, tokenErr error
	s.keys.AccessKeyID, idErr = id.read()
	s.keys.SecretAccessKey, keyErr = key.read()
	s.keys.SessionToken, tokenErr = token.read()
	return s, cmp.Or(id.validate(), token.validate(), idErr, keyErr, tokenErr)
}

// sign returns the request's target, spelt so that AWS and the SDK canonicalise
// it alike, and the headers that go with it.
func (s *signer) sign(e *endpoint, r *Request, now time.Time) (target string, headers []header, err error) {
	query, err := strictQuery(string(r.query))
	if err != nil {
		return "", nil, err
	}
	// AWS merges slashes before it checks the signature, and the SDK does not.
	target = slashes.ReplaceAllString(cmp.Or(e.prefix.fill(r.function)+string(r.path), "/"), "/")
	host := e.hostname.fill(r.function)
	sum := sha256.Sum256(r.Body)
	hash := hex.EncodeToString(sum[:])
	req := &http.Request{
		Method: string(r.method), Host: host, ContentLength: int64(len(r.Body)),
		// Without a scheme, the SDK signs the host as it is sent, even with a default port.
		URL:    &url.URL{Opaque: "//" + host + target, RawQuery: query},
		Header: http.Header{"X-Amz-Content-Sha256": {hash}},
	}
	for line := range bytes.Lines(r.headers) {
		if name, value, _ := strings.Cut(string(line), ":"); strings.EqualFold(name, "Content-Type") {
			req.Header.Add(name, strings.TrimSpace(value))
		}
	}
	if err := s.sdk.SignHTTP(context.Background(), s.keys, req, hash, "lambda", e.region, now); err != nil {
		return "", nil, fmt.Errorf("the call cannot be signed: %w", err)
	}
	req.Header.Del("Content-Type") // it is sent with the caller's other headers
	for name, values := range req.Header {
		headers = append(headers, header{name, values[0]})
	}
	if query != "" {
		target += "?" + query
	}
	return target, headers, nil
}

// strictQuery escapes all that SigV4 does, and keeps the order. The SDK would
// leave a pair with a semicolon or a stray percent sign out of the signature.
func strictQuery(query string) (string, error) {
	var pairs []string
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		if name = strictEscape(name); strings.HasPrefix(strings.ToLower(name), "x-amz-") {
			return "", errors.New("a signed call cannot have X-Amz- parameters in its query")
		}
		pairs = append(pairs, name+"="+strictEscape(value))
	}
	return strings.Join(pairs, "&"), nil
}

func strictEscape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		text = plain
	}
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
