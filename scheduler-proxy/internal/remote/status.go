package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"
)

const (
	statusEvery = 2 * time.Second
	// maxListing is generous, since Nuclio lists each function with its source.
	maxListing = 32 << 20
)

// Status is the platform's API, which says what is warm.
type Status struct {
	// URL is that of Nuclio's dashboard, OpenFaaS's gateway or, for Knative, Kubernetes's API server.
	URL string `yaml:"url"`
	// Every is the time between polls. The default is two seconds.
	Every time.Duration `yaml:"every"`
	Auth  Auth          `yaml:"auth"`
	TLS   TLS           `yaml:"tls"`
}

func (s Status) source() source { return source{"url", s.URL, s.Every, s.Auth, s.TLS} }

func (s Status) validate(kind Kind) error {
	if s.URL != "" && (kind == Lambda || kind == HTTP) {
		return fmt.Errorf("the kind %s has no such API; remove status, and set keepWarm", kind)
	}
	return s.source().validate()
}

// statusQuestion asks for all functions at once, so names that callers make up cost the platform nothing.
func statusQuestion(kind Kind, namespace string) question {
	q := question{every: statusEvery, limit: maxListing}
	switch kind {
	case Nuclio:
		q.path, q.read = "api/functions", readNuclio
		if namespace != "" {
			q.headers = []header{{"X-Nuclio-Function-Namespace", namespace}}
		}
	case OpenFaaS:
		q.path, q.read = "system/functions", readOpenFaaS
		if namespace != "" {
			q.query = url.Values{"namespace": {namespace}}
		}
	case Knative:
		q.path, q.read = "apis/serving.knative.dev/v1/namespaces/"+cmp.Or(namespace, "default")+"/revisions", readKnative
		// Version 0 is served from the API server's cache, and spares etcd.
		q.query = url.Values{"labelSelector": {"serving.knative.dev/routingState=active"}, "resourceVersion": {"0"}}
	}
	return q
}

func readNuclio(answer []byte) (Report, error) {
	var functions map[string]struct {
		Spec   struct{ Disable bool }
		Status struct{ State string }
	}
	if json.Unmarshal(answer, &functions) != nil {
		return Report{}, errors.New("the answer is not a list of functions; url must be that of Nuclio's dashboard")
	}
	warm := map[string]bool{}
	for name, f := range functions {
		warm[name] = f.Status.State == "ready" && !f.Spec.Disable
	}
	return Report{Warm: warm, CPU: -1}, nil
}

func readOpenFaaS(answer []byte) (Report, error) {
	var functions []struct {
		Name              string
		AvailableReplicas uint64
	}
	if json.Unmarshal(answer, &functions) != nil {
		return Report{}, errors.New("the answer is not a list of functions; url must be that of OpenFaaS's gateway")
	}
	warm := map[string]bool{}
	for _, f := range functions {
		warm[f.Name] = f.AvailableReplicas > 0
	}
	return Report{Warm: warm, CPU: -1}, nil
}

// readKnative takes a service for warm if any revision that it routes to has a ready pod.
func readKnative(answer []byte) (Report, error) {
	var revisions struct {
		Kind  string
		Items []struct {
			Metadata struct{ Labels map[string]string }
			Status   struct{ ActualReplicas int }
		}
	}
	if json.Unmarshal(answer, &revisions) != nil || revisions.Kind != "RevisionList" {
		return Report{}, errors.New("the answer is not a list of revisions; url must be that of Kubernetes's API server")
	}
	warm := map[string]bool{}
	for _, r := range revisions.Items {
		service := r.Metadata.Labels["serving.knative.dev/service"]
		warm[service] = warm[service] || r.Status.ActualReplicas > 0
	}
	return Report{Warm: warm, CPU: -1}, nil
}
