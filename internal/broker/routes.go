package broker

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const basePath = "/ngsi-ld/v1"

// An operation is what one method does on one path.
type operation struct {
	serve       func(*request) (reply, error)
	body        kind     // absent if it takes none
	params      []string // the URL parameters it takes
	options     []string // what the "options" parameter may list
	makesTenant bool
}

// A resource maps methods to operations. One with no serve function is in
// Orion-LD but not here.
type resource map[string]operation

func (b *Broker) routes() *http.ServeMux {
	views := slices.Sorted(maps.Keys(formats))
	resources := map[string]resource{
		"/entities": {
			http.MethodPost: {serve: b.createEntity, body: object, makesTenant: true},
			http.MethodGet: {serve: b.listEntities, options: views, params: []string{
				"type", "id", "idPattern", "attrs", "q", "local", "limit", "offset", "count",
			}},
			http.MethodDelete: {},
		},
		"/entities/{id}": {
			http.MethodGet:    {serve: b.getEntity, options: views, params: []string{"attrs"}},
			http.MethodDelete: {serve: b.deleteEntity},
			http.MethodPatch:  {},
			http.MethodPut:    {},
		},
		"/entities/{id}/attrs": {
			http.MethodPost:  {serve: b.writeAttributes, body: object},
			http.MethodPatch: {serve: b.writeAttributes, body: object},
		},
		"/entityOperations/upsert": {
			http.MethodPost: {serve: b.upsert, body: array, options: []string{"update", "replace"}, makesTenant: true},
		},
		"/subscriptions": {
			http.MethodPost: {serve: b.createSubscription, body: object, makesTenant: true},
			http.MethodGet:  {serve: b.listSubscriptions, params: []string{"limit", "offset", "count"}},
		},
		"/subscriptions/{id}": {
			http.MethodGet:    {serve: b.getSubscription},
			http.MethodPatch:  {serve: b.patchSubscription, body: object},
			http.MethodDelete: {serve: b.deleteSubscription},
		},
	}
	mux := http.NewServeMux()
	for pattern, res := range resources {
		handler := func(w http.ResponseWriter, r *http.Request) { b.serve(w, r, res) }
		mux.HandleFunc(basePath+pattern, handler)
		mux.HandleFunc(basePath+pattern+"/{$}", handler)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { refuse(w, unrouted(r)) })
	return mux
}

// missingServices are the first steps of the paths that only Orion-LD serves in full.
var missingServices = []string{
	"attributes", "csourceRegistrations", "csourceSubscriptions", "entities",
	"entityMaps", "entityOperations", "jsonldContexts", "temporal", "types",
}

func unrouted(r *http.Request) error {
	rest, _ := strings.CutPrefix(r.URL.Path, basePath+"/")
	if service, _, _ := strings.Cut(rest, "/"); slices.Contains(missingServices, service) {
		return unsupported(r.Method + " " + r.URL.Path)
	}
	return notFound.errorf("there is no service at %s", r.URL.Path)
}

// ServeHTTP answers an NGSI-LD request. After a write it returns only when the
// subscribers have answered, although the writer has its response before then.
func (b *Broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.URL.EscapedPath(), "//") { // The mux would redirect.
		refuse(w, badRequest.errorf("the path %s has a double slash", r.URL.EscapedPath()))
		return
	}
	b.mux.ServeHTTP(w, r)
}

func (b *Broker) serve(w http.ResponseWriter, r *http.Request, res resource) {
	op, ok := res[r.Method]
	if !ok {
		allowed := strings.Join(slices.Sorted(maps.Keys(res)), ", ")
		w.Header().Set("Allow", allowed)
		refuse(w, wrongMethod.errorf("%s takes %s, not %s", r.URL.Path, allowed, r.Method))
		return
	}
	if op.serve == nil {
		refuse(w, unrouted(r))
		return
	}
	req, err := b.readRequest(w, r, op)
	if err != nil {
		refuse(w, err)
		return
	}
	rep, err := op.serve(req)
	if err != nil {
		refuse(w, err)
		return
	}
	rep.write(w)
	if len(rep.notifications) > 0 {
		// The write has happened, so it is notified even if the writer has gone.
		_ = http.NewResponseController(w).Flush()
		b.notify(req, rep.notifications)
	}
}

// A reply is a response, and the notifications that are due once it is sent.
type reply struct {
	status        int
	header        http.Header
	body          value
	notifications []notification
}

func created(collection, id string) reply {
	return reply{status: http.StatusCreated, header: http.Header{"Location": {basePath + collection + id}}}
}

func refuse(w http.ResponseWriter, err error) {
	status, body := describe(err)
	reply{status: status, body: body}.write(w)
}

// write states the body's length. A chunked response would not end until the
// handler returned, which is after the notifications.
func (rep reply) write(w http.ResponseWriter) {
	h := w.Header()
	body := rep.body.appendTo(nil)
	if len(body) > 0 {
		h.Set("Content-Type", mediaJSON)
	}
	if rep.status != http.StatusNoContent {
		h.Set("Content-Length", strconv.Itoa(len(body)))
	}
	maps.Copy(h, rep.header)
	w.WriteHeader(rep.status)
	_, _ = w.Write(body) // A client that has hung up cannot be told.
}
