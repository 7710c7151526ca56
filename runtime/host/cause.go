package host

import "encoding/json"

// Cause returns the cause in the body of a failed [Response]. It is "" for any other
// body, such as a platform's own answer.
func Cause(body []byte) string {
	var failure struct{ Error string }
	_ = json.Unmarshal(body, &failure)
	return failure.Error
}
