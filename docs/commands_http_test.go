package docs_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// curl does as that program would with a URL and -d, and wants a success.
func (r *reader) curl(args []string) {
	method, body := http.MethodGet, ""
	if i := slices.Index(args, "-d"); i >= 0 {
		method, body = http.MethodPost, args[i+1]
	}
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "http://127.0.0.1:") })
	if i < 0 {
		return
	}
	if status, answer := fetch(method, r.localize(args[i]), body); status/100 != 2 {
		r.t.Errorf("curl %s: %d %s", args[i], status, answer)
	}
}

// get returns a service's answer, or "" unless that is a 200. It is for polling.
func (r *reader) get(service, path string) string {
	time.Sleep(20 * time.Millisecond)
	if status, answer := fetch(http.MethodGet, "http://"+r.addresses[service]+path, ""); status == http.StatusOK {
		return answer + "\n"
	}
	return ""
}

func fetch(method, url, body string) (status int, answer string) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}
