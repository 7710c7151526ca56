package secure

import (
	"bytes"
	"strings"
)

// shortestSecret keeps a header such as "X-Version: 2" from garbling a text.
const shortestSecret = 6

// Redact takes headers' values out of a server's answer, which may quote the credentials that
// it refuses. Of a value such as "Bearer TOKEN", the last word is taken out.
func Redact(answer []byte, values ...string) []byte {
	for _, value := range values {
		if secret := value[strings.LastIndexByte(value, ' ')+1:]; len(secret) >= shortestSecret {
			answer = bytes.ReplaceAll(answer, []byte(secret), []byte("(secret)"))
		}
	}
	return answer
}
