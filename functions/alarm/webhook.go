package alarm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Notice is the body of a call to the webhook.
type Notice struct {
	Event Event `json:"event"`
	// Text is one line for a chat room. It has none of an operator's words.
	Text   string    `json:"text,omitempty"`
	Tenant string    `json:"tenant,omitempty"`
	Time   time.Time `json:"time"`
	// Stamp numbers the alarm's changes. It also makes the Idempotency-Key.
	Stamp ngsild.Stamp `json:"stamp"`
	Alarm Alarm        `json:"alarm"`
}

// errRefused marks an answer that a repeat would get too.
var errRefused = errors.New("it refused the notice")

type webhook struct {
	address, token string
	timeout        time.Duration
	client         *http.Client
}

// newWebhook returns nil if none is set. No error quotes the address, which often is a secret.
func newWebhook(ctx context.Context) (*webhook, error) {
	address, addressErr := faas.Secret(ctx, "webhook")
	token, tokenErr := faas.Secret(ctx, "webhookToken")
	timeout, timeoutErr := duration(ctx, "webhookTimeout", 3*time.Second)
	if err := errors.Join(addressErr, tokenErr, timeoutErr); err != nil {
		return nil, err
	}
	switch u, err := url.Parse(address); {
	case address == "" && token == "":
		return nil, nil
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("webhook must look like https://alerts.example/pipit")
	}
	return &webhook{address, token, timeout, &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // it would turn into a GET
	}}, nil
}

// plain keeps a chat room from reading an id as a mention or a link.
var plain = strings.NewReplacer("<", "%3C", ">", "%3E", "@", "%40", "[", "%5B", "]", "%5D")

func (w *webhook) send(ctx context.Context, n Notice) error {
	a := n.Alarm
	n.Tenant = faas.Info(ctx).Tenant
	n.Text = fmt.Sprintf("Alarm %s: %s at %s (incident %d)", n.Event, a.Cause, plain.Replace(a.Source), a.Incident)
	switch n.Event {
	case EventEscalated:
		n.Text += "; issued " + *a.Command
	case EventWithheld:
		n.Text += "; no command, as " + *a.Withheld
	}
	timeout := w.timeout
	if deadline, ok := ctx.Deadline(); ok { // the outcome has yet to be stored
		timeout = min(timeout, time.Until(deadline)*3/4)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := w.post(ctx, n)
	// An outline can have 100 kB, which is more than many receivers take.
	if errors.Is(err, errRefused) && a.Location != nil {
		faas.Logger(ctx).Warn("the webhook refused the notice, so it goes without its outline", "alarm", a.ID, "error", err)
		n.Alarm.Location = nil
		err = w.post(ctx, n)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer in %s", timeout.Round(time.Millisecond))
	}
	return err
}

func (w *webhook) post(ctx context.Context, n Notice) error {
	body, err := json.Marshal(n)
	if err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", fmt.Sprintf("%s-%d", n.Stamp.Epoch, n.Stamp.Seq))
	if w.token != "" {
		req.Header.Set("Authorization", "Bearer "+w.token)
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return withoutAddress(err)
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // so that the receiver does not see a reset
	switch status := resp.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest, status == http.StatusConflict, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with status %d", errRefused, status)
	default: // not the notice's fault: an address or a token may yet be put right
		return fmt.Errorf("it answered with status %d", status)
	}
}

func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
