package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// maxReceiverInfo keeps a notification within 50 headers, past which Orion-LD exits.
const maxReceiverInfo = 40

// terms are what a subscriber asked for. A PATCH makes new terms, so a
// notification on its way reads the old ones without a lock.
type terms struct {
	doc     value // as GET shows it, less the state
	context string

	selectors  []selector
	watched    []string
	q          filter
	throttling float64 // seconds
	expires    time.Time

	view         view
	endpoint     *url.URL
	acceptLD     bool
	receiverInfo []value
}

// A selector is an item of a subscription's "entities".
type selector struct {
	typ, id string
	pattern *regexp.Regexp
}

// A schema says what becomes of each member of an object. Any other is an error.
type schema struct {
	what    string
	kinds   map[string]kind
	ignored []string
	missing []string // refused with 501, unless set to false
}

var (
	subscriptionSchema = schema{
		what: "subscription",
		kinds: map[string]kind{
			"id": text, "type": text, "subscriptionName": text, "description": text,
			"entities": array, "watchedAttributes": array, "q": text,
			"isActive": boolean, "expiresAt": text, "throttling": number, "notification": object,
		},
		ignored: []string{"@context", "status", "createdAt", "modifiedAt"},
		missing: []string{"geoQ", "timeInterval", "lang", "notificationTrigger", "csf", "temporalQ", "scopeQ"},
	}
	selectorSchema = schema{
		what:  "entities",
		kinds: map[string]kind{"type": text, "id": text, "idPattern": text},
	}
	notificationSchema = schema{
		what:    "notification",
		kinds:   map[string]kind{"attributes": array, "format": text, "endpoint": object},
		ignored: []string{"status", "timesSent", "timesFailed", "lastNotification", "lastSuccess", "lastFailure"},
		missing: []string{"showChanges", "sysAttrs"},
	}
	endpointSchema = schema{
		what:    "notification.endpoint",
		kinds:   map[string]kind{"uri": text, "accept": text, "receiverInfo": array},
		missing: []string{"notifierInfo"},
	}
	receiverInfoSchema = schema{
		what:  "receiverInfo",
		kinds: map[string]kind{"key": text, "value": text},
	}
)

func (s schema) check(doc value, required ...string) error {
	if err := doc.want(object, s.what); err != nil {
		return err
	}
	for _, m := range doc.members {
		name := s.what + "." + m.name
		switch k, known := s.kinds[m.name]; {
		case known && m.kind != k:
			return m.want(k, name)
		case known && k == array && len(m.items) == 0:
			return fmt.Errorf("%s is empty", name)
		case known, slices.Contains(s.ignored, m.name):
		case !slices.Contains(s.missing, m.name):
			return fmt.Errorf("%s is not a known field", name)
		case m.kind != boolean || m.isTrue():
			return unsupported(name)
		}
	}
	for _, name := range required {
		if !doc.has(name) {
			return fmt.Errorf("%s.%s is missing", s.what, name)
		}
	}
	return nil
}

var aliases = map[string]string{"@id": "id", "@type": "type", "name": "subscriptionName", "expires": "expiresAt"}

// overlay returns doc with the fields of a request's body, each under its usual name.
func overlay(doc, body value) value {
	fields := slices.Clone(body.members)
	for i, f := range fields {
		fields[i].name = cmp.Or(aliases[f.name], f.name)
	}
	return objectOf(doc.members.with(fields...)...)
}

func parseTerms(doc value, context string) (*terms, error) {
	if doc.has("timeInterval") && (doc.has("watchedAttributes") || doc.has("throttling")) {
		return nil, errors.New("timeInterval cannot go with watchedAttributes or throttling")
	}
	if err := subscriptionSchema.check(doc, "type", "notification"); err != nil {
		return nil, err
	}
	if typ := doc.get("type").text; typ != "Subscription" {
		return nil, fmt.Errorf("the type must be Subscription, not %q", typ)
	}
	t := &terms{context: context}
	n := doc.get("notification")
	err := cmp.Or(checkURI(doc.get("id"), "subscription id"), t.parseTrigger(doc), t.parseNotification(n))
	if err != nil {
		return nil, err
	}
	n.members = n.members.without(notificationSchema.ignored...)
	if !n.has("format") {
		n.members = append(n.members, member{"format", textOf("normalized")})
	}
	kept := doc.members.without(subscriptionSchema.ignored...).without("isActive")
	t.doc = objectOf(kept.with(member{"notification", n})...)
	if !t.expires.IsZero() {
		t.doc.members = t.doc.members.with(member{"expiresAt", timeOf(t.expires)})
	}
	return t, nil
}

// parseTrigger reads the fields that say which writes are notified.
func (t *terms) parseTrigger(doc value) (err error) {
	if !doc.has("entities") && !doc.has("watchedAttributes") {
		return errors.New("a subscription needs entities or watchedAttributes")
	}
	for _, item := range doc.get("entities").items {
		s, err := parseSelector(item)
		if err != nil {
			return err
		}
		t.selectors = append(t.selectors, s)
	}
	if t.watched, err = parseNames(doc, "watchedAttributes"); err != nil {
		return err
	}
	if t.q, err = parseQ(doc.get("q").text); err != nil {
		return err
	}
	if t.throttling = doc.get("throttling").float(); t.throttling < 0 {
		return errors.New("throttling is negative")
	}
	if doc.has("expiresAt") {
		t.expires, err = parseTime(doc.get("expiresAt"), "expiresAt")
	}
	return err
}

func parseSelector(item value) (selector, error) {
	pattern, err := parseIDPattern(item.get("idPattern").text)
	err = cmp.Or(selectorSchema.check(item, "type"), checkName(item.get("type"), "entities.type"), err)
	if item.has("id") {
		err = cmp.Or(err, checkURI(item.get("id"), "entities.id"))
	}
	return selector{typ: item.get("type").text, id: item.get("id").text, pattern: pattern}, err
}

func parseNames(doc value, field string) (names []string, _ error) {
	for _, item := range doc.get(field).items {
		if err := checkName(item, "a name in "+field); err != nil {
			return nil, err
		}
		names = append(names, item.text)
	}
	return names, nil
}

func (t *terms) parseNotification(n value) (err error) {
	if err = notificationSchema.check(n, "endpoint"); err != nil {
		return err
	}
	name := cmp.Or(n.get("format").text, "normalized")
	if t.view.format = formats[name]; t.view.format == "" {
		return fmt.Errorf("notification.format must be normalized, keyValues or concise, not %q", name)
	}
	if t.view.attrs, err = parseNames(n, "attributes"); err != nil {
		return err
	}
	return t.parseEndpoint(n.get("endpoint"))
}

func (t *terms) parseEndpoint(e value) (err error) {
	if err = endpointSchema.check(e, "uri"); err != nil {
		return err
	}
	switch t.endpoint, err = url.Parse(e.get("uri").text); {
	case err != nil:
		return fmt.Errorf("notification.endpoint.uri: %w", err)
	case t.endpoint.Scheme == "mqtt", t.endpoint.Scheme == "mqtts":
		return unsupported("MQTT notifications")
	case t.endpoint.Scheme != "http" && t.endpoint.Scheme != "https", t.endpoint.Hostname() == "":
		return fmt.Errorf("notification.endpoint.uri %q is not an http or https URL", t.endpoint.Redacted())
	}
	switch accept := e.get("accept").text; accept {
	case "", mediaJSON, mediaLD:
		t.acceptLD = accept == mediaLD
	case mediaGeo:
		return unsupported(mediaGeo)
	default:
		return fmt.Errorf("notification.endpoint.accept must be %s or %s, not %q", mediaJSON, mediaLD, accept)
	}
	if t.receiverInfo = e.get("receiverInfo").items; len(t.receiverInfo) > maxReceiverInfo {
		return fmt.Errorf("receiverInfo has more than %d items", maxReceiverInfo)
	}
	for _, item := range t.receiverInfo {
		if err := receiverInfoSchema.check(item, "key", "value"); err != nil {
			return err
		}
		key := item.get("key").text
		_, badKey := firstOutside(key, "!#$%&'*+-.^_`|~")
		if key == "" || badKey || strings.ContainsFunc(item.get("value").text, unicode.IsControl) {
			return fmt.Errorf("the receiverInfo item %q is not a valid HTTP header", key)
		}
	}
	return nil
}
