package console

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// maxLine and maxDocument bound an error's text, and an entity's or a state's.
const maxLine, maxDocument = 2 << 10, 256 << 10

// secrets hides the configuration's in what others have written: the console shows none of its
// own accord, but a function's error or an entity can quote one.
type secrets struct{ known *strings.Replacer }

// login is the user and password of any URL.
var login = regexp.MustCompile(`://[^/\s"\\]*@`)

// secretName matches the settings and query parameters that are taken to hold one.
var secretName = regexp.MustCompile(`(?i)token|secret|passw|key|code|sig|auth|^webhook$`)

func secretsOf(c config.Config) secrets {
	found := []string{c.Token, os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")}
	found = append(found, credentials(provider.Auth{Token: c.Broker.Auth.Token, TokenFile: c.Broker.Auth.TokenFile, Headers: c.Broker.Auth.Headers})...)
	urls := append([]string{c.Broker.URL, c.Bridge.URL, c.State.Redis, c.State.Elect}, c.State.Nodes...)
	for _, p := range c.Providers {
		urls = slices.AppendSeq(append(urls, p.URL, p.Status.URL, p.Load.Prometheus), maps.Values(p.URLs))
		found = slices.Concat(found, credentials(p.Auth), credentials(p.Status.Auth), credentials(p.Load.Auth))
	}
	for _, f := range c.Functions {
		for name, value := range f.Settings {
			if urls = append(urls, value); secretName.MatchString(name) {
				found = append(found, value)
			}
		}
	}
	for _, address := range urls {
		found = append(found, secretsInURL(address)...)
	}
	return secrets{secure.Hider(found...)}
}

func credentials(a provider.Auth) []string {
	read := func(path string) string {
		text, _ := secure.ReadSecret(path) // its user reports a file that it cannot read
		return text
	}
	password := cmp.Or(a.Password, read(a.PasswordFile))
	found := []string{
		a.Token, read(a.TokenFile), password, basicAuth(a.User, password),
		a.AWS.SecretAccessKey, read(a.AWS.SecretAccessKeyFile), a.AWS.SessionToken, read(a.AWS.SessionTokenFile),
	}
	for _, path := range a.HeaderFiles {
		found = append(found, read(path))
	}
	return slices.AppendSeq(found, maps.Values(a.Headers))
}

func basicAuth(user, password string) string {
	if password == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func secretsInURL(address string) (found []string) {
	_, rest, isURL := strings.Cut(address, "://") // a node may come after ADDRESS=
	u, err := url.Parse("x://" + strings.ReplaceAll(rest, "{function}", "f"))
	if !isURL || err != nil {
		return nil
	}
	for name, values := range u.Query() {
		if secretName.MatchString(name) {
			found = append(found, values...)
		}
	}
	password, _ := u.User.Password()
	return append(found, password, basicAuth(u.User.Username(), password))
}

func (s secrets) hide(text string) string {
	if strings.Contains(text, "://") {
		text = login.ReplaceAllLiteralString(text, "://"+secure.Hidden+"@")
	}
	return s.known.Replace(text)
}

// cut shortens a text, but hides first, lest half a secret be left.
func (s secrets) cut(text string, most int) string {
	if text = s.hide(text); len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

// document returns someone's JSON, indented, or else their text. The page gets it as a string, so no number is rounded.
func (s secrets) document(data []byte) string {
	// Indenting squares the depth, so what nests too deeply for its size is left as it is.
	var indented bytes.Buffer
	if depth := bytes.Count(data, []byte("[")) + bytes.Count(data, []byte("{")); depth*len(data) < 32<<20 && json.Indent(&indented, data, "", "  ") == nil {
		data = indented.Bytes()
	}
	return s.cut(string(data), maxDocument)
}

// hideInJSON hides them in each string of what encoding/json has written, but for the names of fields.
func (s secrets) hideInJSON(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for {
		open := bytes.IndexByte(data, '"')
		if open < 0 {
			return append(out, data...)
		}
		end := open + 1
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		literal, isName := data[open:end+1], bytes.HasPrefix(data[end+1:], []byte(":"))
		if !isName {
			literal = s.hideInLiteral(literal)
		}
		out, data = append(append(out, data[:open]...), literal...), data[end+1:]
	}
}

func (s secrets) hideInLiteral(literal []byte) []byte {
	text := string(literal[1 : len(literal)-1])
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal(literal, &text) // it has just been encoded
	}
	if safe := s.hide(text); safe != text {
		literal, _ = json.Marshal(safe) // strings always encode
	}
	return literal
}
