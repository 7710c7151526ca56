package broker

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// maxAnswerHead is the room for the status line and headers of an answer.
	maxAnswerHead = 2 << 10

	// readGrace is the time to read an answer that came while an earlier
	// subscriber was using up the timeout.
	readGrace = 100 * time.Millisecond
)

// A delivery is a notification that is sent and not yet answered, on a
// connection of its own. An http.Client would not do: it cannot part sending from
// waiting, and it hides how the answer's headers were spelled. Going without also
// means no proxy, no redirects and no retry.
type delivery struct {
	conn     net.Conn
	deadline time.Time
}

func send(req *http.Request, timeout time.Duration) (*delivery, error) {
	deadline := time.Now().Add(timeout)
	dialer := net.Dialer{Deadline: deadline}
	host := req.URL.Hostname()
	conn, err := dialer.Dial("tcp", net.JoinHostPort(host, cmp.Or(req.URL.Port(), req.URL.Scheme)))
	if err != nil {
		return nil, err
	}
	if req.URL.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: host})
	}
	if err := cmp.Or(conn.SetDeadline(deadline), req.Write(conn)); err != nil {
		_ = conn.Close() // The error that matters is in hand.
		return nil, fmt.Errorf("sending: %w", err)
	}
	return &delivery{conn, deadline}, nil
}

// await reads the head of the answer, judges it and closes the connection.
func (d *delivery) await() error {
	defer func() { _ = d.conn.Close() }() // The verdict does not depend on it.
	if err := d.conn.SetReadDeadline(time.Now().Add(max(time.Until(d.deadline), readGrace))); err != nil {
		return err
	}
	var raw bytes.Buffer
	answer := bufio.NewReader(io.TeeReader(io.LimitReader(d.conn, maxAnswerHead), &raw))
	resp, err := http.ReadResponse(answer, nil) //nolint:bodyclose // Closing the body would wait for all of it.
	if err != nil {
		if raw.Len() == maxAnswerHead {
			return fmt.Errorf("the answer's headers are over %d bytes", maxAnswerHead)
		}
		return fmt.Errorf("awaiting the answer: %w", err)
	}
	head := raw.Bytes()[:raw.Len()-answer.Buffered()]
	_, secure := d.conn.(*tls.Conn)
	switch {
	case resp.StatusCode/100 != 2:
		return fmt.Errorf("the subscriber answered %s", resp.Status)
	case !secure && resp.StatusCode != http.StatusNoContent && !bytes.Contains(head, []byte("\nContent-Length:")):
		return fmt.Errorf("the subscriber answered %s without a Content-Length header", resp.Status)
	}
	return nil
}
