package testkit

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// Post sends a body, with pairs of a header's name and value. It returns the status
// and the body of the answer, or else the error's text.
func Post(url, body string, header ...string) (string, http.Header) {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err.Error(), nil
	}
	req.Close = true
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req) // which follows no redirect
	if err != nil {
		return err.Error(), nil
	}
	defer func() { _ = resp.Body.Close() }()
	answer, _ := io.ReadAll(resp.Body)
	return fmt.Sprintf("%d %s", resp.StatusCode, answer), resp.Header
}

// Expect fails the test unless the answer to [Post] starts with want.
func Expect(t *testing.T, want, url, body string, header ...string) http.Header {
	t.Helper()
	got, answered := Post(url, body, header...)
	if !strings.HasPrefix(got, want) {
		t.Errorf("%s with %.200s:\ngot  %.300s\nwant %.300s", url, body, got, want)
	}
	return answered
}

// AwaitAnswer waits until the answer to [Post] starts with want.
func AwaitAnswer(t *testing.T, want, url, body string) {
	t.Helper()
	Await(t, want+" from "+url, func() bool { got, _ := Post(url, body); return strings.HasPrefix(got, want) })
}
