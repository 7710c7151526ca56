package testkit

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

// Notifications returns requests as Orion-LD, Scorpio and Stellio send them, by a name such as
// 01-orionld-normalized. They were constructed from the brokers' source, not captured. The one
// that is a message on MQTT is posted as it is. root is the path to the repository's.
func Notifications(t *testing.T, root string) map[string]*http.Request {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(root, "runtime/ngsild/testdata/notifications/*"))
	if len(files) != 10 {
		t.Fatalf("found %d notifications", len(files))
	}
	requests := map[string]*http.Request{}
	for _, file := range files {
		text := strings.NewReader(Read(t, file))
		name, extension, _ := strings.Cut(filepath.Base(file), ".")
		if extension != "http" {
			requests[name] = httptest.NewRequest(http.MethodPost, "/notify", text)
			continue
		}
		var err error
		if requests[name], err = http.ReadRequest(bufio.NewReader(text)); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
	return requests
}
