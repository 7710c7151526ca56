package remote

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

const payload = `{"temperature":922.9}`

// terse returns a server that allocates nothing for a call, so that what is counted is the client's.
func terse(tb testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = listener.Close() })
	go func() {
		c, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = c.Close() }()
		answer := []byte("HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Type: application/json\r\n" +
			"X-Pipit-Instance: i\r\nX-Pipit-Cold: false\r\nX-Cpu: 12.5\r\nContent-Length: 2\r\n\r\n{}")
		for room := make([]byte, 4096); ; {
			n, err := c.Read(room)
			if err != nil {
				return
			}
			if bytes.HasSuffix(room[:n], []byte(payload)) {
				_, _ = c.Write(answer)
			}
		}
	}()
	return "http://" + listener.Addr().String()
}

// usualCall returns all that the router does with this package for one call.
func usualCall(tb testing.TB) func() {
	c := open(tb, Config{Kind: OpenFaaS, URL: terse(tb), Auth: Auth{Token: "token"}, Load: Load{Header: "X-Cpu"}})
	r, resp, sent := new(Request), new(fasthttp.Response), []byte(payload)
	resp.KeepBodyBuffer = true
	return func() {
		_ = r.Reset("anomaly", []byte("POST"), []byte("/a"), nil)
		_ = r.AddHeader([]byte("Content-Type"), []byte("application/json"))
		_ = r.AddHeader([]byte("Connection"), []byte("keep-alive"))
		r.Body = sent
		now := time.Now()
		x := c.Start(context.Background(), r, now.Add(time.Minute))
		x.Wait(now.Add(time.Second))
		if result := x.Finish(resp); !result.Ours {
			tb.Fatalf("got %+v", result)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	b.Run("provider", func(b *testing.B) {
		b.ReportAllocs()
		for call := usualCall(b); b.Loop(); {
			call()
		}
	})
	b.Run("fasthttp", func(b *testing.B) {
		b.ReportAllocs()
		url, client := terse(b)+"/function/anomaly/a", new(fasthttp.Client)
		defer client.CloseIdleConnections()
		req, resp, sent := new(fasthttp.Request), new(fasthttp.Response), []byte(payload)
		for b.Loop() {
			req.Reset()
			req.SetRequestURI(url)
			req.Header.SetMethod("POST")
			req.Header.SetContentType("application/json")
			req.Header.Set("Authorization", "Bearer token")
			req.SetBodyRaw(sent)
			if err := client.DoTimeout(req, resp, time.Minute); err != nil {
				b.Fatal(err)
			}
		}
	})
}
