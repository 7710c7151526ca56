package remote

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
)

var signatureHeader = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)$`)

func uriEncode(text, spared string) (encoded string) {
	for _, b := range []byte(text) {
		if strings.IndexByte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"+spared, b) >= 0 {
			encoded += string(b)
		} else {
			encoded += fmt.Sprintf("%%%02X", b)
		}
	}
	return encoded
}

// signature follows Signature Version 4 as AWS specifies it, and shares no code with the SDK.
func signature(r *http.Request, payload []byte, signed, scope, secretKey string) string {
	path, query, _ := strings.Cut(r.RequestURI, "?")
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	var pairs []string
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			name, _ = url.PathUnescape(name)
			value, _ = url.PathUnescape(value)
			pairs = append(pairs, uriEncode(name, "")+"\x00"+uriEncode(value, "")) // sorts by name, then by value
		}
	}
	slices.Sort(pairs)
	canonical := []string{r.Method, uriEncode(path, "/"), strings.ReplaceAll(strings.Join(pairs, "&"), "\x00", "=")}
	r.Header.Set("Host", r.Host)
	for name := range strings.SplitSeq(signed, ";") {
		canonical = append(canonical, name+":"+strings.Join(strings.Fields(strings.Join(r.Header.Values(name), ",")), " "))
	}
	canonical = append(canonical, "", signed, fmt.Sprintf("%x", sha256.Sum256(payload)))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(strings.Join(canonical, "\n"))))
	key := []byte("AWS4" + secretKey)
	for _, text := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key)
}

// verifying answers a well signed call with its key's id, its scope after the date, its token and its target.
func verifying(secretKey string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		payload, _ := io.ReadAll(r.Body)
		m := signatureHeader.FindStringSubmatch(r.Header.Get("Authorization"))
		good := m != nil && m[4] == signature(r, payload, m[3], m[2], secretKey) && m[2][:8] == r.Header.Get("X-Amz-Date")[:8]
		for name := range r.Header {
			if name = strings.ToLower(name); name == "host" || name == "content-type" || strings.HasPrefix(name, "x-amz-") {
				good = good && slices.Contains(strings.Split(m[3], ";"), name)
			}
		}
		if !good {
			w.Header().Set("X-Amzn-Errortype", "InvalidSignatureException")
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprint(w, m[1], m[2][8:], r.Header["X-Amz-Security-Token"], r.RequestURI)
	}
}

func TestSignatures(t *testing.T) {
	url := upstream(t, verifying("hush"))
	auth := Auth{AWS: AWS{Region: "eu-north-1", AccessKeyID: "ID", SecretAccessKey: "hush", SessionToken: "a+b/c="}}
	for _, host := range []string{"", "{function}.example:80", "{function}.example:443"} {
		c := open(t, Config{Kind: Lambda, URL: url, Host: host, Auth: auth})
		for target, sent := range map[string]string{
			"":                     "/",
			"/a b/é/100%/x:y@z+*/": "/a%20b/%C3%A9/100%25/x:y@z+%2A/",
			"//a///b":              "/a/b",
			"?b=2&a-b=3&a=z&a=y":   "/?b=2&a-b=3&a=z&a=y",
			"?flag&&q=a+b%2bc=~*":  "/?flag=&q=a%20b%2Bc%3D~%2A",
			"?q=a>1;b<2&p=5%&é=/":  "/?q=a%3E1%3Bb%3C2&p=5%25&%C3%A9=%2F",
		} {
			for _, payload := range []string{"", "{}", strings.Repeat("x", 2*maxInline)} {
				r := request(t, "POST f"+target, payload, "content-type", "text/plain;  charset=utf-8", "X-Amz-Date", "20000101T000000Z", "Authorization", "mine")
				if got, want := body(t, c, r), "ID/eu-north-1/lambda/aws4_request[a+b/c=]"+sent; got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		}
		result, _ := call(c, request(t, "GET f?x-amz-Signature=1", ""))
		wantFlags(t, result, "err failed notRun unfit")
	}
}

func TestKeysRotate(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "key", "old")
	c := open(t, Config{Kind: Lambda, URL: upstream(t, verifying("new")), Auth: Auth{AWS: AWS{Region: "r", AccessKeyID: "ID", SecretAccessKeyFile: filepath.Join(dir, "key")}}})
	result, _ := call(c, request(t, "GET f", ""))
	wantFlags(t, result, "failed notRun")
	testkit.Write(t, dir, "key", "new")
	c.auth.Reread()
	body(t, c, request(t, "GET f", ""))
}

func TestKeysAndRegionFromTheEnvironment(t *testing.T) {
	config := Config{Name: "p", Kind: Lambda, URL: upstream(t, verifying("hush")), Auth: Auth{AWS: AWS{Sign: true}}}
	_, err := Open(config)
	testkit.WantError(t, err, "AWS_REGION")
	t.Setenv("AWS_DEFAULT_REGION", "us-west-2")
	_, err = Open(config)
	testkit.WantError(t, err, "AWS_ACCESS_KEY_ID")
	t.Setenv("AWS_ACCESS_KEY_ID", "ID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	t.Setenv("AWS_SESSION_TOKEN", "token")
	if got := body(t, open(t, config), request(t, "GET f", "")); got != "ID/us-west-2/lambda/aws4_request[token]/" {
		t.Errorf("got %s", got)
	}
	if region, err := config.Auth.AWS.regionOf("abc.lambda-url.eu-west-3.on.aws:443"); region != "eu-west-3" {
		t.Errorf("got %s, %v", region, err)
	}
}
