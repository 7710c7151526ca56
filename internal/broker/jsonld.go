package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const (
	mediaJSON   = "application/json"
	mediaLD     = "application/ld+json"
	mediaGeo    = "application/geo+json"
	coreContext = "https://uri.etsi.org/ngsi-ld/v1/ngsi-ld-core-context-v1.6.jsonld"
)

// jsonld is what a request's headers say about its @context.
type jsonld struct {
	link     string // the URL in the Link header, if any
	sendsLD  bool   // the body must carry its @context
	acceptLD bool   // the response must
}

func negotiate(h http.Header, hasBody bool) (j jsonld, err error) {
	if hasBody {
		media := mediaType(h.Get("Content-Type"))
		if media != mediaJSON && media != mediaLD {
			return j, wrongMediaType.errorf("Content-Type must be %s or %s, not %q", mediaJSON, mediaLD, media)
		}
		j.sendsLD = media == mediaLD
	}
	if link := h.Get("Link"); link != "" {
		if j.sendsLD {
			return j, errors.New("a Link header cannot go with Content-Type " + mediaLD)
		}
		rest, opened := strings.CutPrefix(link, "<")
		target, _, closed := strings.Cut(rest, ">")
		if !opened || !closed || target == "" {
			return j, fmt.Errorf("the Link header %q does not start with <URL>", link)
		}
		j.link = target
	}
	j.acceptLD, err = acceptsLD(cmp.Or(h.Get("Accept"), "*/*"))
	return j, err
}

// acceptsLD goes by the first type in an Accept header that can be served.
func acceptsLD(accept string) (bool, error) {
	for offer := range strings.SplitSeq(accept, ",") {
		switch mediaType(offer) {
		case mediaLD:
			return true, nil
		case mediaJSON, "application/*", "*/*":
			return false, nil
		}
	}
	if strings.Contains(accept, mediaGeo) {
		return false, unsupported(mediaGeo)
	}
	return false, notAcceptable.errorf("Accept %q allows neither %s nor %s", accept, mediaJSON, mediaLD)
}

func mediaType(header string) string {
	media, _, _ := strings.Cut(header, ";")
	return strings.TrimSpace(media)
}

// check reports whether doc has an @context exactly when its Content-Type says so.
func (j jsonld) check(doc value) error {
	switch context := doc.get("@context"); {
	case !j.sendsLD && context.kind != absent:
		return errors.New("an @context in the body needs Content-Type " + mediaLD)
	case j.sendsLD && context.kind != text && context.kind != array && context.kind != object:
		return fmt.Errorf("with Content-Type %s the body needs an @context, but it is %s", mediaLD, context.kind)
	}
	return nil
}

// contextOf returns the URL that stands for doc's context. A context that is not
// one URL has no address here, and the core context takes its place.
func (j jsonld) contextOf(doc value) string {
	context := doc.get("@context")
	if len(context.items) == 1 {
		context = context.items[0]
	}
	return cmp.Or(context.text, j.link, coreContext)
}

// found answers a read with a document, or with an array of them made for this reply.
func (j jsonld) found(body value) reply {
	rep := reply{status: http.StatusOK, header: http.Header{}, body: body}
	attachContext(cmp.Or(j.link, coreContext), j.acceptLD, rep.header, &rep.body)
	return rep
}

// attachContext names the context of an outgoing body: in each document for
// JSON-LD, and otherwise in a header.
func attachContext(context string, asLD bool, h http.Header, body *value) {
	if !asLD {
		h.Set("Content-Type", mediaJSON)
		h.Set("Link", "<"+context+`>; rel="http://www.w3.org/ns/json-ld#context"; type="`+mediaLD+`"`)
		return
	}
	h.Set("Content-Type", mediaLD)
	m := member{"@context", textOf(context)}
	if body.kind == object {
		body.members = body.members.with(m)
	}
	for i, doc := range body.items {
		body.items[i].members = doc.members.with(m)
	}
}
