package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	loadEvery = 5 * time.Second
	maxSample = 1 << 20
)

// Load says where the provider's use of its CPUs, from 0 to 100, comes from.
type Load struct {
	// Header names a response header that holds it.
	Header string `yaml:"header"`
	// Prometheus is the URL of a server, and Query gives one number there.
	Prometheus string `yaml:"prometheus"`
	Query      string `yaml:"query"`
	// Every is the time between queries. The default is five seconds.
	Every time.Duration `yaml:"every"`
	Auth  Auth          `yaml:"auth"`
	TLS   TLS           `yaml:"tls"`
}

func (l Load) source() source { return source{"prometheus", l.Prometheus, l.Every, l.Auth, l.TLS} }

func (l Load) validate() error {
	switch {
	case l.Header != "" && !isToken([]byte(l.Header)):
		return fmt.Errorf("header is %q; want a header's name, such as X-Cpu-Percent", l.Header)
	case (l.Prometheus == "") != (l.Query == ""):
		return errors.New("prometheus and query go together; set both, or neither")
	}
	return l.source().validate()
}

func (l Load) question() question {
	return question{path: "api/v1/query", query: url.Values{"query": {l.Query}}, every: loadEvery, limit: maxSample, read: readPrometheus}
}

func (l Load) fromHeader(h *fasthttp.ResponseHeader) float64 {
	if l.Header == "" || !has(h, l.Header) {
		return -1
	}
	return percent(string(bytes.TrimSuffix(h.Peek(l.Header), []byte("%"))))
}

// percent returns -1 for what is not a finite number. It brings others within 0
// and 100, which a rate that Prometheus extrapolates can overshoot at either end.
func percent(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return -1
	}
	return min(max(number, 0), 100)
}

func readPrometheus(answer []byte) (Report, error) {
	var reply struct {
		Data struct {
			ResultType string
			Result     json.RawMessage
		}
	}
	if json.Unmarshal(answer, &reply) != nil || reply.Data.ResultType == "" {
		return Report{}, errors.New("the answer is not a query's result; prometheus must be the server's URL, without /api")
	}
	var sample [2]json.RawMessage // a time and a value
	var series []struct{ Value [2]json.RawMessage }
	switch kind, result := reply.Data.ResultType, reply.Data.Result; {
	case kind == "scalar" && json.Unmarshal(result, &sample) == nil:
	case kind != "vector" || json.Unmarshal(result, &series) != nil:
		return Report{}, errors.New("the query must give a scalar or an instant vector")
	case len(series) == 0:
		return Report{}, errors.New("the query gives no series; check its metric and labels")
	case len(series) > 1:
		return Report{}, fmt.Errorf("the query gives %d series; reduce them to one, as with avg()", len(series))
	default:
		sample = series[0].Value
	}
	cpu := percent(string(bytes.Trim(sample[1], `"`)))
	if cpu < 0 {
		return Report{}, errors.New("the query does not give a finite number")
	}
	return Report{CPU: cpu}, nil
}
