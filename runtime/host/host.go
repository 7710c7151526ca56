// Package host is the contract between a function and what runs or calls it. A handler's
// author needs nothing in it or under it.
//
// It is not internal because the runtime must stand alone, while Pipit's Nuclio adapter, dev stack and
// scheduler-proxy lie outside it. With [Instance], a program of your own can host a function too.
package host

import (
	"context"
	"fmt"
	"strings"
)

// Instance is one running copy of a function, which faas.Function's method of that name makes. It is safe for concurrent use.
type Instance interface {
	Kind() Kind
	// Start runs the start hooks that have not yet succeeded. Invoke calls it if the host has not.
	Start(ctx context.Context) error
	// Ready reports whether Start has succeeded.
	Ready() bool
	// Invoke serves one call. Every failure, a panic included, is in the response.
	Invoke(ctx context.Context, req Request) Response
}

// Kind says where a function's input comes from.
type Kind string

// The kinds of function. A bundle is of KindStep.
const (
	KindJSON   Kind = "json"
	KindEntity Kind = "entity"
	KindStep   Kind = "step"
)

// CheckName reports why name cannot name a function, or returns nil. Both
// platforms make it a DNS label.
func CheckName(name string) error {
	foreign := func(r rune) bool { return r != '-' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	if name == "" || len(name) > 63 || name[0] < 'a' || strings.HasSuffix(name, "-") || strings.ContainsFunc(name, foreign) {
		return fmt.Errorf("%q cannot name a function: use up to 63 lower-case letters, digits and hyphens, starting with a letter", name)
	}
	return nil
}

// CheckTenant reports why name cannot be sent as a tenant's, or returns nil.
func CheckTenant(name string) error {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("the tenant %q must be ASCII without spaces", name)
	}
	return nil
}
