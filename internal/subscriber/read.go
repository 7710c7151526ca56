package subscriber

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

const (
	maxNotification = listen.MaxBody
	// maxEntities is far more than fit in a broker's own limit on a request.
	maxEntities = 100_000
	// trustedLength is as much as is allocated on the word of Content-Length.
	trustedLength = 1 << 20
	// maxBrackets is encoding/json's limit on nesting. gjson's validator is faster, but has none.
	maxBrackets  = 10_000
	headerTenant = "Ngsild-Tenant"
)

var errTooMany = fmt.Errorf("the notification has over %d entities", maxEntities)

// Notification is what one request from a broker holds.
type Notification struct {
	// ID is the same in a notification that the broker repeats. It may be empty.
	ID             string
	SubscriptionID string
	// Tenant is empty if the broker names none.
	Tenant string
	// Data holds the items of "data": valid JSON, but not yet known to be entities. One
	// entity may be there several times. The strings share the request's memory.
	Data []string
}

// Read checks the secret and the size of a notification, and parses it: as Orion-LD, Scorpio
// or Stellio posts it, or in its MQTT envelope. With an error, Read has answered the
// request. Otherwise the caller does, with [Accept] or an error of its own.
func Read(w http.ResponseWriter, r *http.Request, secret string) (Notification, error) {
	n, status, err := read(w, r, secret)
	if _, busy := errors.AsType[workload.BusyError](err); busy {
		listen.FailBusy(w, err)
	} else if err != nil {
		listen.Fail(w, status, err.Error())
	}
	return n, err
}

// Accept gives the one answer that all brokers count as delivered.
func Accept(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(http.StatusOK)
}

func read(w http.ResponseWriter, r *http.Request, secret string) (Notification, int, error) {
	if secret == "" {
		if err := listen.CheckLocal(r); err != nil {
			return Notification{}, http.StatusForbidden, err
		}
	} else if subtle.ConstantTimeCompare([]byte(r.Header.Get(HeaderSecret)), []byte(secret)) != 1 {
		return Notification{}, http.StatusUnauthorized, fmt.Errorf("the notification lacks the %s of its subscription", HeaderSecret)
	}
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), trustedLength)))
	_, err := io.Copy(&body, http.MaxBytesReader(w, r.Body, maxNotification))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return Notification{}, http.StatusRequestEntityTooLarge, fmt.Errorf("the notification is over %d MiB", maxNotification>>20)
	} else if err != nil {
		return Notification{}, http.StatusBadRequest, fmt.Errorf("reading the notification: %w", err)
	}
	n, err := parse(strings.TrimPrefix(body.String(), "\uFEFF"))
	if errors.Is(err, errTooMany) {
		return Notification{}, http.StatusRequestEntityTooLarge, err
	}
	n.Tenant = cmp.Or(r.Header.Get(headerTenant), n.Tenant)
	return n, http.StatusBadRequest, cmp.Or(err, host.CheckTenant(n.Tenant))
}

func parse(text string) (Notification, error) {
	if strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets || !gjson.Valid(text) {
		if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
			return Notification{}, fmt.Errorf("the notification is not JSON: %w", err)
		}
	}
	m := membersOf(gjson.Parse(text))
	var tenant string
	if m.body.Exists() && !m.data.Exists() {
		tenant, m = tenantOf(m.metadata), membersOf(m.body)
	}
	switch {
	case !m.isObject:
		return Notification{}, errors.New("the notification must be a JSON object")
	case m.subscription == "":
		return Notification{}, errors.New(`the notification has no "subscriptionId" string`)
	case !m.data.IsArray():
		return Notification{}, errors.New(`the notification has no "data" array`)
	}
	n := Notification{ID: m.id, SubscriptionID: m.subscription, Tenant: tenant}
	for _, item := range m.data.ForEach {
		if len(n.Data) == maxEntities {
			return Notification{}, errTooMany
		}
		n.Data = append(n.Data, item.Raw)
	}
	return n, nil
}

// members are those of a notification, and of the envelope that one has on MQTT.
type members struct {
	isObject             bool
	id, subscription     string
	data, metadata, body gjson.Result
}

func membersOf(document gjson.Result) members {
	m := members{isObject: document.IsObject()}
	for name, value := range document.ForEach {
		switch name.Str {
		case "id":
			m.id = value.Str
		case "subscriptionId":
			m.subscription = value.Str
		case "data":
			m.data = value
		case "metadata":
			m.metadata = value
		case "body":
			m.body = value
		}
	}
	return m
}

// tenantOf reads an envelope's headers: an object, or from Scorpio an array of objects.
func tenantOf(metadata gjson.Result) string {
	for _, headers := range metadata.Array() { // which makes a list of one of an object
		for name, value := range headers.ForEach {
			if strings.EqualFold(name.Str, headerTenant) {
				return value.Str
			}
		}
	}
	return ""
}
