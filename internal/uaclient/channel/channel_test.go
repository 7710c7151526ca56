package channel

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"
	"github.com/gopcua/opcua/uapolicy"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

const policy = ua.SecurityPolicyURIBasic256Sha256

// conduct is how a mock server strays from the protocol. Its zero value does not.
type conduct struct {
	// key signs the opening in place of the server's own, and plain leaves it unprotected.
	key   *rsa.PrivateKey
	plain bool
	// change is given the first response's chunk, and returns what is sent.
	change func([]byte) []byte
}

// serve opens a channel, and answers each request with a bare header.
func (m conduct) serve(conn net.Conn, mode ua.MessageSecurityMode, own *rsa.PrivateKey, client *rsa.PublicKey) error {
	mirror := &Channel{config: Config{Mode: mode, Policy: policy}, in: bufio.NewReaderSize(conn, maxChunk)}
	if _, err := mirror.readChunk(); err != nil {
		return err
	}
	ack, err := ua.Encode(uacp.DefaultServerACK)
	if _, unsent := conn.Write(sized(append([]byte("ACKF\x00\x00\x00\x00"), ack...), 0)); err != nil || unsent != nil {
		return cmp.Or(err, unsent)
	}
	for number := uint32(1); ; number++ {
		chunk, err := mirror.readChunk()
		if err == nil && number == 1 {
			mirror.asymmetric, err = uapolicy.Asymmetric(policy, own, client)
		}
		if err == nil {
			chunk, err = mirror.unseal(chunk)
		}
		if err != nil {
			return err
		}
		_, request, err := ua.DecodeService(chunk[8:])
		if err != nil {
			return err
		}
		header := &ua.ResponseHeader{ServiceDiagnostics: &ua.DiagnosticInfo{}, AdditionalHeader: ua.NewExtensionObject(nil)}
		var response ua.Response = &ua.ReadResponse{ResponseHeader: header}
		if open, opens := request.(*ua.OpenSecureChannelRequest); opens {
			nonce := slices.Repeat([]byte{7}, len(open.ClientNonce))
			response = &ua.OpenSecureChannelResponse{ResponseHeader: header, SecurityToken: &ua.ChannelSecurityToken{ChannelID: 1, TokenID: 1}, ServerNonce: nonce}
			mirror.current = token{channel: 1, id: 1}
			mirror.current.keys, _ = uapolicy.Symmetric(policy, nonce, open.ClientNonce)
			mirror.asymmetric, _ = uapolicy.Asymmetric(policy, cmp.Or(m.key, own), client)
			if m.plain {
				mirror.config = Config{Mode: ua.MessageSecurityModeNone, Policy: ua.SecurityPolicyURINone}
			}
		}
		frame, cipher := mirror.frame(ua.ServiceTypeID(request))
		b := ua.NewBuffer(append(binary.LittleEndian.AppendUint32(frame, number), chunk[4:8]...))
		b.WriteStruct(ua.NewFourByteNodeID(0, ua.ServiceTypeID(response)))
		b.WriteStruct(response)
		if chunk, err = cipher.seal(b.Bytes(), len(frame)); err != nil {
			return err
		} else if number == 2 && m.change != nil {
			chunk = m.change(chunk)
		}
		if _, err := conn.Write(chunk); err != nil {
			return err
		}
	}
}

// talk opens a channel to the mock, and makes two calls.
func (m conduct) talk(t *testing.T, mode ua.MessageSecurityMode, client, server *rsa.PrivateKey) error {
	listener := testkit.Listen(t)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer func() { _ = listener.Close() }()
	serving.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			_ = m.serve(conn, mode, server, &client.PublicKey) // a failure shows at the client
			_ = conn.Close()
		}
	})
	c, err := Open(t.Context(), Config{
		Endpoint: "opc.tcp://" + listener.Addr().String(), Mode: mode, Policy: policy,
		Key: client, ServerKey: &server.PublicKey, Silence: time.Minute, Lifetime: time.Hour,
	})
	if err != nil {
		return err
	}
	defer c.Close()
	request, err := NewRequest(&ua.ReadRequest{})
	for i := 0; i < 2 && err == nil; i++ {
		var call *Call
		if call, err = c.Send(t.Context(), request); err == nil {
			_, err = call.Wait(t.Context(), time.Minute)
		}
	}
	return err
}

func TestOnlyThePinnedServerIsHeardAndOnlyOnce(t *testing.T) {
	var keys [3]*rsa.PrivateKey
	for i := range keys {
		keys[i], _ = rsa.GenerateKey(rand.Reader, 2048) // it fails only for a wrong size
	}
	client, server, other := keys[0], keys[1], keys[2]
	for _, mode := range []ua.MessageSecurityMode{ua.MessageSecurityModeSign, ua.MessageSecurityModeSignAndEncrypt} {
		if err := (conduct{}).talk(t, mode, client, server); err != nil {
			t.Fatalf("%s: %v", mode, err)
		}
		for name, m := range map[string]conduct{
			"another key":   {key: other},
			"no protection": {plain: true},
			"a changed bit": {change: func(chunk []byte) []byte { chunk[40] ^= 1; return chunk }},
			"another token": {change: func(chunk []byte) []byte { chunk[12] = 0; return chunk }},
			"a short chunk": {change: func(chunk []byte) []byte { return sized(chunk[:17], 0) }},
			"an empty one":  {change: func(chunk []byte) []byte { return sized(chunk[:16], 0) }},
		} {
			if err := m.talk(t, mode, client, server); !errors.Is(err, errForged) {
				t.Errorf("%s, %s: %v", mode, name, err)
			}
		}
		twice := conduct{change: func(chunk []byte) []byte { return slices.Repeat(chunk, 2) }}
		testkit.WantError(t, twice.talk(t, mode, client, server), "replayed")
		unknown := conduct{change: func(chunk []byte) []byte { chunk[0] = 'X'; return chunk }}
		testkit.WantError(t, unknown.talk(t, mode, client, server), wire.ErrMalformed.Error())
	}
}
