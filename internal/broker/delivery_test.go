package broker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAnswers(t *testing.T) {
	for _, tt := range []struct{ name, answer, reason string }{
		{"200", "200 OK\nContent-Length: 0\n\n", ""},
		{"202 with a body", "202 Accepted\nContent-Length: 2\n\nok", ""},
		{"204", "204 No Content\n\n", ""},
		{"chunked", "200 OK\nTransfer-Encoding: chunked\n\n0\n\n", "without a Content-Length"},
		{"lower case", "200 OK\ncontent-length: 0\n\n", "without a Content-Length"},
		{"length in the body", "200 OK\n\nContent-Length: 0\n", "without a Content-Length"},
		{"long headers", "200 OK\nContent-Length: 0\nX: " + strings.Repeat("x", 2048) + "\n\n", "over 2048 bytes"},
		{"redirect", "307 Temporary Redirect\nLocation: /moved\nContent-Length: 0\n\n", "answered 307"},
		{"hang-up", "200 OK\n", "unexpected EOF"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := setUp(t, Options{})
			s := newSubscriber(t, func(w http.ResponseWriter, _ *http.Request) {
				conn, _, err := http.NewResponseController(w).Hijack()
				if err != nil {
					t.Error(err)
					return
				}
				fmt.Fprint(conn, "HTTP/1.1 ", strings.ReplaceAll(tt.answer, "\n", "\r\n"))
				_ = conn.Close()
			})
			f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
			f.writeX()
			s.only()
			got := f.health().Notification
			equal(t, "failed", got.TimesFailed == 1, tt.reason != "")
			contains(t, "reason", got.LastErrorReason, tt.reason)
		})
	}
}

func TestSilentSubscriberTimesOut(t *testing.T) {
	f := setUp(t, Options{NotifyTimeout: time.Millisecond})
	s := httptest.NewUnstartedServer(nil) // It listens, but nothing accepts.
	defer s.Close()
	f.call(201, "POST /subscriptions", subscriptionTo("http://"+s.Listener.Addr().String(), watchX, ""))
	f.writeX()
	contains(t, "reason", f.health().Notification.LastErrorReason, "timeout")
}

func TestHTTPSCertificateIsChecked(t *testing.T) {
	s := httptest.NewUnstartedServer(nil)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	f := setUp(t, Options{})
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
	f.writeX()
	contains(t, "reason", f.health().Notification.LastErrorReason, "certificate")
}

func TestEachNotificationHasItsOwnConnection(t *testing.T) {
	peers := make(chan string, 2)
	f := setUp(t, Options{})
	s := newSubscriber(t, func(_ http.ResponseWriter, r *http.Request) { peers <- r.RemoteAddr })
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
	f.writeX()
	f.writeX()
	if first, second := <-peers, <-peers; first == second {
		t.Errorf("both notifications came from %s", first)
	}
}

func TestSlowSubscriberDoesNotHoldUpAnother(t *testing.T) {
	f, second := setUp(t, Options{}), newSubscriber(t, nil)
	first := newSubscriber(t, func(http.ResponseWriter, *http.Request) { <-second.got })
	f.call(201, "POST /subscriptions", subscriptionTo(first.URL, watchX, ""))
	f.call(201, "POST /subscriptions", strings.Replace(subscriptionTo(second.URL, watchX, ""), "urn:s", "urn:t", 1))
	f.writeX()
	equal(t, "the first subscription", f.health().Notification, counters{Status: "ok", TimesSent: 1})
}

func TestSlowSubscriberHoldsUpOnlyTheNextWrite(t *testing.T) {
	release := make(chan struct{})
	f := setUp(t, Options{NotifyTimeout: time.Hour})
	s := newSubscriber(t, func(http.ResponseWriter, *http.Request) { <-release })
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
	server := httptest.NewServer(f)
	defer server.Close()
	defer close(release)

	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	responses := bufio.NewReader(conn)
	write := func(x string) {
		if err := newRequest(upsertUpdate, "["+withX(x)+"]").Write(conn); err != nil {
			t.Fatal(err)
		}
	}
	response := func() string {
		resp, err := http.ReadResponse(responses, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = resp.Body.Close() }()
		body, err := io.ReadAll(resp.Body)
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(resp.StatusCode, " ", string(body))
	}

	write("1")
	equal(t, "the response, while the subscriber is held", response(), `201 ["urn:a"]`)
	write("2")
	<-s.got
	f.get("/entities/urn:a?options=keyValues", withX("1"))
	release <- struct{}{}
	equal(t, "the second response", response(), "204 ")

	// The writer hangs up with its second notification unanswered.
	_ = conn.Close()
	contains(t, "the second notification", (<-s.got).Body, `"value":2`)
	release <- struct{}{}
	server.Close()
	equal(t, "counters", f.health().Notification, counters{Status: "ok", TimesSent: 2})
}

func TestNotificationOutlivesTheWriter(t *testing.T) {
	f, s := setUp(t, Options{}), newSubscriber(t, nil)
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	f.ServeHTTP(httptest.NewRecorder(), newRequest("POST /entities", withX("1")).WithContext(gone))
	equal(t, "notified", s.notified(), "urn:a")
}

func TestConcurrentUse(t *testing.T) {
	f, s := setUp(t, Options{}), newSubscriber(t, nil)
	f.call(201, "POST /entities", withX("0"))
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			f.call(204, upsertUpdate, "["+withX("1")+"]")
			f.call(204, "PATCH /entities/urn:a/attrs", `{"x":2}`)
			f.call(204, patchSub, `{"q":"x>0"}`)
			f.call(200, "GET /entities?type=T&options=concise", "", "Accept: "+mediaLD)
			f.call(200, "GET /subscriptions", "", "Accept: "+mediaLD)
		})
	}
	clients.Wait()
	equal(t, "counters", f.health().Notification, counters{Status: "ok", TimesSent: 40})
}
