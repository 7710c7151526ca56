// Package listen opens and guards the services' ports: loopback by default, and
// beyond it only with a token or when told to be insecure.
package listen

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// Options say where a service listens and what protects it.
type Options struct {
	Address string
	// Flag is the one that sets Address, for an error to name. The default is --listen.
	Flag     string
	Token    string
	Insecure bool
	// CertFile and KeyFile, if set, have it serve TLS. They may be renewed.
	CertFile, KeyFile string
}

// errWindowsAddrInUse is WSAEADDRINUSE, which syscall.EADDRINUSE does not match.
const errWindowsAddrInUse = syscall.Errno(10048)

// Open listens at the address.
func Open(o Options) (net.Listener, error) {
	address, err := o.resolve()
	if err != nil {
		return nil, err
	}
	encryption, err := o.encryption()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, errWindowsAddrInUse) {
		return nil, fmt.Errorf("port %d is busy: another program listens on %s; stop it, or choose another with %s", address.Port, o.Address, cmp.Or(o.Flag, "--listen"))
	} else if err != nil {
		return nil, err
	}
	if encryption != nil {
		return encrypted{tls.NewListener(listener, encryption)}, nil
	}
	return listener, nil
}

type encrypted struct{ net.Listener }

// encryption is nil without a certificate.
func (o Options) encryption() (*tls.Config, error) {
	if o.CertFile == "" {
		return nil, nil
	}
	pair, err := secure.KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls.certFile and tls.keyFile cannot be used: %w", err)
	}
	return &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Get(), nil },
	}, nil
}

// Check reports what [Open] would refuse.
func (o Options) Check() error {
	_, addressErr := o.resolve()
	_, filesErr := o.encryption()
	return cmp.Or(addressErr, filesErr)
}

func (o Options) resolve() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", o.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; write it like 127.0.0.1:8080", o.Address, err)
	}
	if !address.IP.IsLoopback() && o.Token == "" && !o.Insecure {
		return nil, fmt.Errorf("%q can be reached from other hosts; set a token (PIPIT_TOKEN, or token in the configuration), or pass --insecure", o.Address)
	}
	return address, nil
}

// Loopback listens on a free port that only this host can reach.
func Loopback() (net.Listener, error) { return Open(Options{Address: "127.0.0.1:0"}) }

// URL is where this host reaches the listener.
func URL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if _, ok := listener.(encrypted); ok {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}
