package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxBodyBytes    = 1 << 20
	defaultPageSize = 20
	maxPageSize     = 1000
)

// A request has passed the checks that all operations share.
type request struct {
	*http.Request
	arrived    time.Time
	id         string // from the path, if it has one
	params     params
	body       value
	jsonld     jsonld
	tenantName string
	tenant     *tenant
}

func (b *Broker) readRequest(w http.ResponseWriter, r *http.Request, op operation) (_ *request, err error) {
	req := &request{Request: r, arrived: b.now(), id: r.PathValue("id")}
	if req.id != "" {
		if err = checkURI(textOf(req.id), "id"); err != nil {
			return nil, err
		}
	}
	if req.params, err = parseParams(r.URL.RawQuery, op); err != nil {
		return nil, err
	}
	if req.tenantName, err = parseTenantName(r.Header); err != nil {
		return nil, err
	}
	if req.jsonld, err = negotiate(r.Header, op.body != absent); err != nil {
		return nil, err
	}
	if op.body != absent {
		if req.body, err = readBody(w, r, op.body); err != nil {
			return nil, err
		}
	}
	if op.body == object { // The entities of a batch pass or fail one by one.
		if err = req.jsonld.check(req.body); err != nil {
			return nil, err
		}
	}
	req.tenant, err = b.tenant(req.tenantName, op.makesTenant)
	return req, err
}

func readBody(w http.ResponseWriter, r *http.Request, want kind) (value, error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return value{}, tooLarge.errorf("the body is over the limit of %d bytes", maxBodyBytes)
	}
	if err != nil {
		return value{}, invalidRequest.errorf("reading the body: %v", err)
	}
	body, err := parseJSON(data)
	if err != nil {
		return value{}, invalidRequest.errorf("parsing the body: %v", err)
	}
	if body.kind == want && len(body.members)+len(body.items) == 0 {
		return value{}, fmt.Errorf("the body is %s with nothing in it", want)
	}
	return body, body.want(want, "the body")
}

// The URL parameters and options that Orion-LD has and this broker lacks.
var (
	missingParams = []string{
		"coordinates", "csf", "datasetId", "entityMap", "format", "geometry", "geometryProperty",
		"geoproperty", "georel", "lang", "omit", "orderBy", "pick", "prettyPrint", "scopeQ", "spaces",
	}
	missingOptions = []string{"count", "fromDb", "noOverwrite", "sysAttrs"}
)

// params holds a request's URL parameters, none of them empty.
type params map[string]string

// parseParams does not use url.ParseQuery, which refuses the bare semicolon of a q.
func parseParams(rawQuery string, op operation) (params, error) {
	if rawQuery == "" {
		return nil, nil
	}
	p := params{}
	for pair := range strings.SplitSeq(rawQuery, "&") {
		name, escaped, _ := strings.Cut(pair, "=")
		v, err := url.QueryUnescape(escaped)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the URL parameter %q: %w", name, err)
		case v == "":
			return nil, fmt.Errorf("the URL parameter %q is empty", name)
		case p[name] != "":
			return nil, fmt.Errorf("the URL parameter %q is given twice", name)
		case name != "options":
			if err := checkKnown("URL parameter", name, op.params, missingParams); err != nil {
				return nil, err
			}
		}
		p[name] = v
	}
	for _, option := range p.list("options") {
		if err := checkKnown("option", option, op.options, missingOptions); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func checkKnown(what, name string, served, missing []string) error {
	switch {
	case slices.Contains(served, name):
		return nil
	case slices.Contains(missing, name):
		return unsupported(fmt.Sprintf("the %s %q", what, name))
	default:
		return fmt.Errorf("this operation has no %s %q", what, name)
	}
}

func (p params) list(name string) []string {
	if p[name] == "" {
		return nil
	}
	return strings.Split(p[name], ",")
}

func (p params) flag(name string) (bool, error) {
	if v := p[name]; v != "" && v != "true" && v != "false" {
		return false, fmt.Errorf("%s must be true or false, not %q", name, v)
	}
	return p[name] == "true", nil
}

func (p params) natural(name string, fallback int) (int, error) {
	if p[name] == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(p[name])
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s must be an integer from 0 up, not %q", name, p[name])
	}
	return n, nil
}

// page answers r with the part of results that its limit and offset select.
func page[T any](r *request, results []T, render func(T) value) (reply, error) {
	limit, limitErr := r.params.natural("limit", defaultPageSize)
	offset, offsetErr := r.params.natural("offset", 0)
	count, countErr := r.params.flag("count")
	switch err := cmp.Or(limitErr, offsetErr, countErr); {
	case err != nil:
		return reply{}, err
	case limit > maxPageSize:
		return reply{}, fmt.Errorf("limit %d is over the maximum of %d", limit, maxPageSize)
	case limit == 0 && !count:
		return reply{}, errors.New("limit=0 needs count=true")
	}
	rest := results[min(offset, len(results)):]
	rep := r.jsonld.found(arrayOf(rest[:min(limit, len(rest))], render))
	if count {
		rep.header.Set("NGSILD-Results-Count", strconv.Itoa(len(results)))
	}
	return rep, nil
}
