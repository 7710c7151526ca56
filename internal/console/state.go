package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipit-fn/pipit/runtime/skylark"
)

// A search ends once it has found maxStates, or has gone through about maxScans thousand keys.
const maxStates, maxScans = 500, 100

// entityKey is the layout in docs/formats.md. The console reads no key that is not state.
var entityKey = regexp.MustCompile(`^pipit:v1:\{([^/]+)/([^/]*)/(.+)\}:state$`)

type stateList struct {
	States []stateRow `json:"states"`
	// More says that the search did not reach the end.
	More bool `json:"more"`
}

// stateRow is a function's state for an entity, or else the output of a step of Run.
type stateRow struct {
	Key      string `json:"key"`
	Function string `json:"function"`
	Tenant   string `json:"tenant,omitempty"`
	Entity   string `json:"entity,omitempty"`
	Run      string `json:"run,omitempty"`
}

func (s *site) stateAt(key string) (stateRow, bool) {
	if m := entityKey.FindStringSubmatch(key); m != nil {
		tenant, _ := url.PathUnescape(m[2]) // we escaped them
		entity, _ := url.PathUnescape(m[3])
		return stateRow{Key: key, Function: m[1], Tenant: tenant, Entity: entity}, true
	}
	parsed, err := skylark.ParseKey(key)
	if err != nil {
		return stateRow{}, false
	}
	row := stateRow{Key: key, Function: parsed.Function, Run: parsed.Chain}
	for _, w := range s.Workflows {
		if i := slices.IndexFunc(w.Steps, func(step string) bool { return skylark.FunctionID(step) == parsed.Function }); i >= 0 {
			row.Function = w.Steps[i]
		}
	}
	return row, true
}

func states(r request) (stateList, error) {
	list, find := stateList{States: []stateRow{}, More: true}, strings.ToLower(r.param("find"))
	if r.site.redis == nil {
		return list, unconfigured("state.redis")
	}
	var cursor uint64
	for scans := 0; list.More && scans < maxScans && len(list.States) < maxStates; scans++ {
		keys, next, err := r.site.redis.Scan(r.Context(), cursor, "", 1000).Result()
		if err != nil {
			return list, fmt.Errorf("reading Redis: %w", err)
		}
		for _, key := range keys {
			if row, ok := r.site.stateAt(key); ok && strings.Contains(strings.ToLower(row.Function+" "+row.Entity+row.Run), find) {
				list.States = append(list.States, row)
			}
		}
		cursor, list.More = next, next != 0
	}
	slices.SortFunc(list.States, func(a, b stateRow) int {
		return cmp.Or(strings.Compare(a.Entity, b.Entity), strings.Compare(a.Key, b.Key))
	})
	if list.States = slices.Compact(list.States); len(list.States) > maxStates { // a scan may repeat a key
		list.States, list.More = list.States[:maxStates], true
	}
	return list, nil
}

type stateReport struct {
	stateRow
	// Commits and Value are those of an entity's state. Value is left out if it is too large.
	Commits int64  `json:"commits,omitempty"`
	Value   string `json:"value,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
	// Members counts a bundle's, and ExpiresMs is the time that a step's output has left.
	Members   int64 `json:"members,omitempty"`
	ExpiresMs int64 `json:"expiresMs,omitempty"`
}

func state(r request) (stateReport, error) {
	ctx, key, client := r.Context(), r.param("key"), r.site.redis
	row, ok := r.site.stateAt(key)
	report := stateReport{stateRow: row}
	if client == nil {
		return report, unconfigured("state.redis")
	} else if !ok {
		return report, refuse(http.StatusBadRequest, "%.200q is not the key of a state", key)
	}
	kind, err := client.Type(ctx, key).Result()
	switch {
	case err != nil:
	case kind == "none":
		return report, refuse(http.StatusNotFound, "this state has been deleted, or has expired")
	case row.Run == "":
		err = report.readValue(r)
	case kind == "hash":
		report.Members, err = client.HLen(ctx, key).Result()
	default:
		report.Bytes, err = client.StrLen(ctx, key).Result()
	}
	if err != nil {
		return report, fmt.Errorf("reading Redis: %w", err)
	}
	report.ExpiresMs = max(0, client.PTTL(ctx, key).Val().Milliseconds())
	return report, nil
}

func (s *stateReport) readValue(r request) (err error) {
	if s.Bytes, err = r.site.redis.HStrLen(r.Context(), s.Key, "value").Result(); err != nil || s.Bytes > 4*maxDocument {
		return err
	}
	fields, err := r.site.redis.HGetAll(r.Context(), s.Key).Result()
	s.Commits, _ = strconv.ParseInt(fields["version"], 10, 64) // 0 if it has gone meanwhile
	s.Value = r.site.secrets.document([]byte(fields["value"]))
	return err
}
