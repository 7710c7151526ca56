package secure

import (
	"bytes"
	"encoding/json"
	"strings"
)

// shortestSecret keeps a header such as "X-Version: 2" from garbling a text.
const shortestSecret = 6

var hidden = []byte("[hidden]")

// Redact takes headers' values out of a server's answer, which may quote the credentials that
// it refuses. It may quote one such as "Bearer TOKEN" without the first word.
func Redact(answer []byte, values ...string) []byte {
	for _, value := range values {
		_, rest, _ := strings.Cut(value, " ")
		for _, secret := range []string{value, rest} {
			if len(secret) >= shortestSecret {
				inJSON, _ := json.Marshal(secret) // a string always encodes
				answer = bytes.ReplaceAll(answer, []byte(secret), hidden)
				answer = bytes.ReplaceAll(answer, inJSON[1:len(inJSON)-1], hidden)
			}
		}
	}
	return answer
}
