package testkit

import (
	"bufio"
	"bytes"
	"embed"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
)

//go:embed testdata/notifications
var notifications embed.FS

// Notifications returns requests as Orion-LD, Scorpio and Stellio send them, by a name such as
// 01-orionld-normalized. They were constructed from the brokers' source, not captured.
// The one that is a message on MQTT is posted as it is.
func Notifications(t *testing.T) map[string]*http.Request {
	t.Helper()
	const dir = "testdata/notifications"
	files, _ := notifications.ReadDir(dir) // it is embedded
	requests := map[string]*http.Request{}
	for _, file := range files {
		text, err := notifications.ReadFile(path.Join(dir, file.Name()))
		req := httptest.NewRequest(http.MethodPost, "/notify", bytes.NewReader(text))
		name, extension, _ := strings.Cut(file.Name(), ".")
		if err == nil && extension == "http" {
			req, err = http.ReadRequest(bufio.NewReader(bytes.NewReader(text)))
		}
		if err != nil {
			t.Fatalf("%s: %v", file.Name(), err)
		}
		requests[name] = req
	}
	return requests
}
