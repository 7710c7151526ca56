// Package provider describes to the proxy a place where functions run: Nuclio,
// OpenFaaS, Knative, Lambda or any HTTP server. The fields are the keys of a
// provider in pipit.yaml, which docs/providers.md explains.
package provider

import "github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"

type (
	// Config describes a provider. It needs a Name, a Kind, and a URL or URLs.
	Config = remote.Config
	// Kind is how a provider is called.
	Kind = remote.Kind
	// Auth holds the credentials that are sent to a provider.
	Auth = remote.Auth
	// AWS signs calls to Lambda.
	AWS = remote.AWS
	// TLS names the authority to trust, and a client certificate.
	TLS = remote.TLS
	// Status is the platform's API that tells which functions are warm.
	Status = remote.Status
	// Load is where a provider's use of CPU is read.
	Load = remote.Load
)

// The kinds of provider.
const (
	// OpenFaaS is a gateway, which serves /function/NAME under its URL.
	OpenFaaS = remote.OpenFaaS
	// Nuclio is a function's own port, or the scale-from-zero proxy before it.
	Nuclio = remote.Nuclio
	// Knative is a service's own URL, or an ingress that routes by Host.
	Knative = remote.Knative
	// Lambda is AWS Lambda's function URLs.
	Lambda = remote.Lambda
	// HTTP is any server, called at its URL.
	HTTP = remote.HTTP
)
