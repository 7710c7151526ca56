package trace

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A batch is sent up to maxTries times, firstPause and then twice that apart.
	maxTries, firstPause = 3, 500 * time.Millisecond
	lastExports          = 2 * time.Second
)

// exporter sends spans in batches, one request at a time.
type exporter struct {
	settings
	client *http.Client
	logger *slog.Logger
	queue  chan encoded
	// full wakes it before its time, when the queue holds a batch.
	full  chan struct{}
	close func()

	exported, dropped atomic.Int64
	failing           bool
}

func startExporter(set settings, logger *slog.Logger) *exporter {
	e := &exporter{settings: set, logger: logger, queue: make(chan encoded, set.queueSize), full: make(chan struct{}, 1), client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: set.tls, IdleConnTimeout: time.Minute}, Timeout: set.timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the headers may hold a key
	}}
	ctx, giveUp := context.WithCancel(context.Background())
	closing, closed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(closed)
		e.run(ctx, closing)
	}()
	e.close = sync.OnceFunc(func() {
		close(closing)
		defer time.AfterFunc(lastExports, giveUp).Stop()
		<-closed
		giveUp()
		e.client.CloseIdleConnections()
	})
	return e
}

func (e *exporter) offer(span encoded) {
	select {
	case e.queue <- span:
	default:
		e.dropped.Add(1)
	}
	if len(e.queue) >= e.batchSize {
		select {
		case e.full <- struct{}{}:
		default:
		}
	}
}

func (e *exporter) run(ctx context.Context, closing <-chan struct{}) {
	for ticks, last := time.Tick(e.delay), false; !last; {
		select {
		case <-ticks:
		case <-e.full:
		case <-closing:
			last = true
		}
		for waiting := len(e.queue); waiting > 0; waiting -= e.batchSize {
			batch := make([]encoded, min(waiting, e.batchSize))
			for i := range batch {
				batch[i] = <-e.queue
			}
			e.export(ctx, closing, batch)
		}
	}
}

func (e *exporter) export(ctx context.Context, closing <-chan struct{}, batch []encoded) {
	body := encodeRequest(batch, e.resource)
	if e.gzip {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body) // a buffer takes anything
		_ = w.Close()
		body = packed.Bytes()
	}
	again, err := e.post(ctx, body)
	for try := 1; again && try < maxTries; try++ {
		select {
		case <-time.After(firstPause * time.Duration(try)):
			again, err = e.post(ctx, body)
		case <-closing:
			again = false
		}
	}
	if err == nil {
		e.exported.Add(int64(len(batch)))
	} else {
		e.dropped.Add(int64(len(batch)))
	}
	if err != nil && !e.failing {
		e.logger.Warn("traces cannot be exported, and are dropped until they can", "collector", e.endpoint.Host, "error", err)
	} else if err == nil && e.failing {
		e.logger.Info("traces are exported again")
	}
	e.failing = err != nil
}

// post also reports whether a failure may pass.
func (e *exporter) post(ctx context.Context, body []byte) (again bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	req.Header = e.header.Clone()
	req.Header.Set("Content-Type", "application/x-protobuf")
	if e.gzip {
		req.Header.Set("Content-Encoding", "gzip")
	}
	resp, err := e.client.Do(req)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		return true, failure.Err // without the URL, which may hold a key
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // so that the connection is kept
	if resp.StatusCode/100 == 2 {
		return false, nil
	}
	passing := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return slices.Contains(passing, resp.StatusCode), fmt.Errorf("the collector answered %d", resp.StatusCode)
}
