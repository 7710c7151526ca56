package gateway

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/internal/history"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/spool"
)

// pageBytes is where an answer with windows ends.
const pageBytes = 4 << 20

// epochs lists an entity's, or all by entity.
func (f *forwarder) epochs(entity string) (all []epoch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	entities := []string{entity}
	if entity == "" {
		entities = slices.Sorted(maps.Keys(f.outlets))
	}
	for _, entity := range entities {
		all = append(all, cmp.Or(f.outlets[entity], new(outlet)).epochs...)
	}
	return all
}

func (g *Gateway) serveEpochs(w http.ResponseWriter, _ *http.Request) {
	rows := []history.Epoch{}
	for _, e := range g.forwarder.epochs("") {
		s := g.spool.Stream(e.stream)
		rows = append(rows, history.Epoch{
			ID: e.entity, Type: e.kind, Tenant: g.config.Broker.Tenant(), Epoch: e.name,
			Age: max(time.Since(e.began).Seconds(), 0), First: min(s.First, s.Done+1), Last: s.Done,
		})
	}
	listen.Answer(w, http.StatusOK, rows)
}

func (g *Gateway) serveWindows(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	from, fromErr := strconv.ParseUint(query.Get("from"), 10, 64)
	to, toErr := strconv.ParseUint(query.Get("to"), 10, 64)
	if fromErr != nil || toErr != nil || query.Get("entity") == "" {
		listen.Fail(w, http.StatusBadRequest, "give entity and epoch, and the sequence numbers from and to")
		return
	}
	epochs := g.forwarder.epochs(query.Get("entity"))
	i := slices.IndexFunc(epochs, func(e epoch) bool { return e.name == query.Get("epoch") })
	if i < 0 {
		listen.Fail(w, http.StatusNotFound, "the gateway knows no such epoch of that entity; /entities lists them")
		return
	}
	page, s := []byte{'['}, g.spool.Stream(epochs[i].stream)
	for seq := max(from, s.First); seq <= min(to, s.Last) && len(page) < pageBytes; seq++ {
		entity, err := g.spool.Read(s.Name, seq)
		if errors.Is(err, spool.ErrGone) {
			continue
		} else if err != nil {
			listen.Fail(w, http.StatusServiceUnavailable, err.Error())
			return
		}
		if len(page) > 1 {
			page = append(page, ',')
		}
		page = append(page, entity...)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(page, ']')) // fails only if the caller has gone
}
