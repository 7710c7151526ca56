package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const entitiesInPage = 50

// ask reads the broker's answer to a GET. A tenant that nothing has written to gives the zero value.
func ask[T any](r request, path string) (answer T, _ error) {
	body, err := r.site.broker.Do(r.Context(), http.MethodGet, path, nil)
	if err != nil {
		return answer, unlessMissing(err)
	} else if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("reading the broker's answer: %w", err)
	}
	return answer, nil
}

// entityTypes asks a broker that cannot list them, as the embedded one, for its first entities instead.
func entityTypes(r request) ([]string, error) {
	const most = 1000
	listed, err := ask[struct{ TypeList []string }](r, "/types")
	types := append([]string{}, listed.TypeList...)
	if _, refused := errors.AsType[*ngsild.Error](err); refused {
		var first []struct{ Type string }
		first, err = ask[[]struct{ Type string }](r, "/entities?local=true&limit="+strconv.Itoa(most))
		for _, e := range first {
			types = append(types, e.Type)
		}
	}
	slices.Sort(types)
	types = slices.Compact(types)
	return types[:min(len(types), most)], err
}

type entityPage struct {
	Entities []entityRow `json:"entities"`
	// Next is the offset of the next page, or 0.
	Next int `json:"next"`
}

type entityRow struct {
	ID         string    `json:"id"`
	Type       string    `json:"type"`
	ObservedAt time.Time `json:"observedAt,omitzero"`
}

func entities(r request) (entityPage, error) {
	offset, _ := strconv.Atoi(r.param("offset")) // the first page, if it is no number
	offset = max(offset, 0)
	query := url.Values{"type": {r.param("type")}, "limit": {strconv.Itoa(entitiesInPage + 1)}, "offset": {strconv.Itoa(offset)}}
	if text := r.param("find"); text != "" {
		query.Set("idPattern", ".*"+regexp.QuoteMeta(text)+".*")
	}
	found, err := ask[[]ngsild.Entity](r, "/entities?"+query.Encode())
	page := entityPage{Entities: []entityRow{}}
	if len(found) > entitiesInPage {
		found, page.Next = found[:entitiesInPage], offset+entitiesInPage
	}
	for _, e := range found {
		page.Entities = append(page.Entities, entityRow{e.ID, e.Type, e.ObservedAt()})
	}
	return page, err
}

type entityReport struct {
	entityRow
	Attributes []attributeRow `json:"attributes"`
	JSON       string         `json:"json"`
}

type attributeRow struct {
	Name  string      `json:"name"`
	Kind  ngsild.Kind `json:"kind"`
	Value string      `json:"value"`
	Unit  string      `json:"unit,omitempty"`
}

func entity(r request) (entityReport, error) {
	const mostAttributes, longestValue = 500, 300
	id := r.param("id")
	if err := ngsild.CheckID(id); err != nil {
		return entityReport{}, refuse(http.StatusBadRequest, "%v", err)
	}
	body, err := r.site.broker.Do(r.Context(), http.MethodGet, "/entities/"+url.PathEscape(id), nil)
	var e ngsild.Entity
	if err == nil {
		err = json.Unmarshal(body, &e)
	}
	report := entityReport{entityRow{e.ID, e.Type, e.ObservedAt()}, []attributeRow{}, r.site.secrets.document(body)}
	names := slices.Sorted(maps.Keys(e.Attributes))
	for _, name := range names[:min(len(names), mostAttributes)] {
		a := e.Attributes[name]
		report.Attributes = append(report.Attributes, attributeRow{name, a.Kind, r.site.secrets.cut(describe(a.Value), longestValue), a.UnitCode})
	}
	return report, err
}

// describe returns a string's text, a window's summary, and any other value's JSON.
func describe(value json.RawMessage) string {
	text := string(value)
	var w ngsild.Window
	if json.Unmarshal(value, &text) == nil || json.Unmarshal(value, &w) != nil || w.Slots == 0 {
		return text
	}
	last := "none that is good"
	if s := w.Last(); s.Usable() {
		last = strconv.FormatFloat(s.Value, 'g', -1, 64)
	} else if s.JSON != "" {
		last = s.JSON
	}
	return fmt.Sprintf("window %d, with %d samples; last value %s", w.Seq, len(w.Samples), last)
}
