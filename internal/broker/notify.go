package broker

import (
	"bytes"
	"io"
	"net/http"
)

// A notification is what one subscription is owed for one write request.
type notification struct {
	subscription *subscription
	terms        *terms // as they were at the write
	entities     []entity
}

// notify sends every notification before it waits for any answer, so a
// subscriber that is slow to answer does not keep the news from the others. It
// ignores the write's context, which ends if the writer hangs up.
func (b *Broker) notify(write *request, due []notification) {
	deliveries := make([]*delivery, len(due))
	for i, n := range due {
		var err error
		if deliveries[i], err = send(n.request(write), b.opts.NotifyTimeout); err != nil {
			b.record(write, n.subscription, err)
		}
	}
	for i, d := range deliveries {
		if d != nil {
			b.record(write, due[i].subscription, d.await())
		}
	}
}

func (b *Broker) record(write *request, s *subscription, err error) {
	b.mu.Lock()
	nowPaused := s.record(b.now(), err)
	b.mu.Unlock()
	if err == nil {
		return
	}
	log := b.opts.Logger.With("subscription", s.id, "tenant", write.tenantName)
	log.Warn("notification failed and will not be retried", "error", err)
	if nowPaused {
		log.Warn("subscription paused after repeated failures; set isActive to revive it")
	}
}

func (n notification) request(write *request) *http.Request {
	header := n.header(write)
	doc := objectOf(
		member{"id", textOf(newID("Notification"))},
		member{"type", textOf("Notification")},
		member{"subscriptionId", textOf(n.subscription.id)},
		member{"notifiedAt", timeOf(write.arrived)},
		member{"data", arrayOf(n.entities, n.terms.view.render)},
	)
	attachContext(n.terms.context, n.terms.acceptLD, header, &doc)
	body := doc.appendTo(nil)

	target := *n.terms.endpoint
	if target.Scheme == "http" {
		// Orion-LD adds its "?" even after another, which spoils the last parameter.
		if target.RawQuery != "" || target.ForceQuery {
			target.RawQuery += "?"
		}
		target.RawQuery += "subscriptionId=" + n.subscription.id
	}
	return &http.Request{
		Method:        http.MethodPost,
		URL:           &target,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
	}
}

func (n notification) header(write *request) http.Header {
	h := http.Header{
		"User-Agent":              {"orionld/post-v1.7.0"},
		"Accept":                  {mediaJSON},
		"Ngsild-Attribute-Format": {string(n.terms.view.format)},
	}
	add := func(key, v string) {
		if v != "" {
			h.Add(key, v)
		}
	}
	add("Ngsild-Tenant", write.tenantName)
	// Every subscriber gets the writer's credentials, ahead of any of its own.
	add("Authorization", write.Header.Get("Authorization"))
	add("X-Auth-Token", write.Header.Get("X-Auth-Token"))
	for _, item := range n.terms.receiverInfo {
		key, v := item.get("key").text, item.get("value").text
		if v == "urn:ngsi-ld:request" {
			v = write.Header.Get(key)
		}
		add(key, v)
	}
	return h
}
