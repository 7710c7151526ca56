package secure

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Hidden stands in a secret's place.
const Hidden = "[hidden]"

// shortestSecret keeps a value such as "2" or "edge" from garbling a text, which would also give it away.
const shortestSecret = 6

// Hider replaces secrets, as they are and as JSON, Go or a URL quotes them. A server may quote a
// value such as "Bearer TOKEN" without its first word, or only its last.
func Hider(secrets ...string) *strings.Replacer {
	var forms []string
	for _, value := range secrets {
		value = strings.TrimSpace(value)
		_, rest, _ := strings.Cut(value, " ")
		for _, secret := range []string{value, rest, value[strings.LastIndexByte(value, ' ')+1:]} {
			if len(secret) >= shortestSecret {
				inJSON, _ := json.Marshal(secret) // a string always encodes
				inGo := strconv.Quote(secret)     // as is JSON that leaves < and & alone
				forms = append(forms, secret, url.QueryEscape(secret), string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1])
			}
		}
	}
	slices.SortStableFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may begin another
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, Hidden)
	}
	return strings.NewReplacer(pairs...)
}

// Redact takes secrets out of a server's answer, which may quote the credentials that it refuses.
func Redact(answer []byte, secrets ...string) []byte {
	return []byte(Hider(secrets...).Replace(string(answer)))
}
