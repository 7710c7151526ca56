package faastest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// broker is a map of entities behind the few routes that a handler uses.
type broker struct {
	mu       sync.Mutex
	entities map[string]ngsild.Entity
	commands []ngsild.Command
}

func (b *broker) client() (*ngsild.Client, error) {
	return ngsild.NewClient("http://broker.test", &http.Client{Transport: b})
}

func (b *broker) RoundTrip(r *http.Request) (*http.Response, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := httptest.NewRecorder()
	path := strings.TrimPrefix(r.URL.Path, "/ngsi-ld/v1")
	var err error
	switch id, isOne := strings.CutPrefix(path, "/entities/"); {
	case path == "/entityOperations/upsert":
		err = b.upsert(r)
	case isOne && b.entities[id].ID == "":
		http.Error(w, "no entity "+id, http.StatusNotFound)
	case isOne:
		err = json.NewEncoder(w).Encode(b.entities[id])
	case path == "/entities" && !r.URL.Query().Has("q"):
		err = json.NewEncoder(w).Encode(b.list(r))
	default:
		http.Error(w, "faastest's broker has no filters or subscriptions", http.StatusNotImplemented)
	}
	return w.Result(), err
}

func (b *broker) upsert(r *http.Request) error {
	var batch []ngsild.Entity
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		return err
	}
	for _, e := range batch {
		if err := b.noteCommands(e); err != nil {
			return err
		}
		if stored, ok := b.entities[e.ID]; ok && r.URL.Query().Get("options") == "update" {
			maps.Copy(stored.Attributes, e.Attributes)
		} else {
			b.entities[e.ID] = e
		}
	}
	return nil
}

func (b *broker) list(r *http.Request) []ngsild.Entity {
	query := r.URL.Query()
	matches := []ngsild.Entity{}
	for _, id := range slices.Sorted(maps.Keys(b.entities)) {
		if e := b.entities[id]; e.Type == query.Get("type") {
			matches = append(matches, e)
		}
	}
	offset, _ := strconv.Atoi(query.Get("offset")) // the client always sends both
	limit, _ := strconv.Atoi(query.Get("limit"))
	return matches[min(offset, len(matches)):min(offset+limit, len(matches))]
}
