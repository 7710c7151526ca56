package trace

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

const serviceName = "service.name"

// settings are an exporter's.
type settings struct {
	endpoint             *url.URL
	header               http.Header
	tls                  *tls.Config
	gzip                 bool
	timeout, delay       time.Duration
	queueSize, batchSize int
	resource             []slog.Attr
}

// Open returns the tracer that OpenTelemetry's variables describe, or nil if they name no endpoint.
// If they are wrong, it logs why and returns nil, as a site must not stop for its traces.
// getenv is usually [os.Getenv].
func Open(service string, getenv func(string) string, logger *slog.Logger) *Tracer {
	env := &environment{getenv: getenv}
	exporters := cmp.Or(env.get("OTEL_TRACES_EXPORTER"), "otlp")
	if _, endpoint := env.otlp("ENDPOINT"); endpoint == "" || !strings.Contains(strings.ToLower(exporters), "otlp") || strings.EqualFold(env.get("OTEL_SDK_DISABLED"), "true") {
		return nil
	}
	set := settings{
		endpoint: env.endpoint(), header: http.Header{}, tls: env.tls(),
		gzip:      env.choice(env.name("COMPRESSION"), "none", "gzip") == "gzip",
		timeout:   time.Duration(env.count(env.name("TIMEOUT"), 10_000)) * time.Millisecond,
		delay:     time.Duration(env.count("OTEL_BSP_SCHEDULE_DELAY", 5000)) * time.Millisecond,
		queueSize: env.count("OTEL_BSP_MAX_QUEUE_SIZE", 2048),
	}
	set.batchSize = min(env.count("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512), set.queueSize)
	env.choice(env.name("PROTOCOL"), "http/protobuf")
	for name, value := range env.pairs(env.name("HEADERS")) {
		set.header.Set(name, value)
	}
	resource := env.pairs("OTEL_RESOURCE_ATTRIBUTES")
	service = cmp.Or(env.get("OTEL_SERVICE_NAME"), resource[serviceName], service)
	delete(resource, serviceName)
	if name, err := os.Hostname(); err == nil && resource["host.name"] == "" {
		resource["host.name"] = name
	}
	for _, name := range slices.Sorted(maps.Keys(resource)) {
		set.resource = append(set.resource, slog.String(name, resource[name]))
	}
	sampler := env.sampler()
	if env.err != nil {
		logger.Error("traces are not exported", "error", env.err)
		return nil
	}
	return &Tracer{service, sampler, startExporter(set, logger)}
}

// environment reads variables, and gathers what is wrong with them.
type environment struct {
	getenv func(string) string
	err    error
}

func (e *environment) get(name string) string { return strings.TrimSpace(e.getenv(name)) }

func (e *environment) fail(format string, args ...any) {
	e.err = errors.Join(e.err, fmt.Errorf(format, args...))
}

// name returns that of an exporter's variable: the one for traces if it is set, or else the general one.
func (e *environment) name(suffix string) string {
	if own := "OTEL_EXPORTER_OTLP_TRACES_" + suffix; e.get(own) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

func (e *environment) otlp(suffix string) (name, value string) {
	return e.name(suffix), e.get(e.name(suffix))
}

// choice returns one of the allowed values, of which the first is the default.
func (e *environment) choice(name string, allowed ...string) string {
	value := cmp.Or(strings.ToLower(e.get(name)), allowed[0])
	if !slices.Contains(allowed, value) {
		e.fail("%s is %q; want %s", name, value, strings.Join(allowed, " or "))
	}
	return value
}

func (e *environment) count(name string, otherwise int) int {
	const most = 1_000_000
	n, err := strconv.Atoi(cmp.Or(e.get(name), strconv.Itoa(otherwise)))
	if err != nil || n < 1 || n > most {
		e.fail("%s is %q; want a whole number from 1 to %d", name, e.get(name), most)
	}
	return n
}

// pairs reads a list such as a=1,b=x%20y. Its values may be secret.
func (e *environment) pairs(name string) map[string]string {
	pairs := map[string]string{}
	for item := range strings.SplitSeq(e.get(name), ",") {
		key, escaped, found := strings.Cut(item, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if key = strings.TrimSpace(key); found && key != "" && err == nil && !strings.ContainsAny(key, " :") && !strings.ContainsFunc(key+value, unicode.IsControl) {
			pairs[key] = value
		} else if key != "" || found {
			e.fail("%s must look like name=value,other=with%%20space", name)
		}
	}
	return pairs
}

func (e *environment) endpoint() *url.URL {
	name, text := e.otlp("ENDPOINT")
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		e.fail("%s must look like http://127.0.0.1:4318", name)
	} else if !strings.Contains(name, "TRACES") {
		return u.JoinPath("v1/traces")
	}
	return u
}

func (e *environment) tls() *tls.Config {
	name, path := e.otlp("CERTIFICATE")
	config, err := secure.Trust(path)
	if err != nil {
		e.fail("%s: %w", name, err)
		return nil
	}
	_, key := e.otlp("CLIENT_KEY")
	if name, path := e.otlp("CLIENT_CERTIFICATE"); path+key != "" {
		pair, err := tls.LoadX509KeyPair(path, key)
		if err != nil {
			e.fail("%s and its key: %w", name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

func (e *environment) sampler() sampler {
	kind, parentBased := strings.CutPrefix(e.choice("OTEL_TRACES_SAMPLER",
		"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio", "always_on", "always_off", "traceidratio"), "parentbased_")
	share := 1.0
	switch text := cmp.Or(e.get("OTEL_TRACES_SAMPLER_ARG"), "1"); kind {
	case "always_off":
		share = 0
	case "traceidratio":
		var err error
		if share, err = strconv.ParseFloat(text, 64); err != nil || !(share >= 0 && share <= 1) {
			e.fail("OTEL_TRACES_SAMPLER_ARG is %q; want from 0 to 1", text)
		}
	}
	return sampler{uint64(share * (1 << 63)), parentBased}
}
