package wire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

func TestNodeIDs(t *testing.T) {
	namespaces := []string{"http://opcfoundation.org/UA/", "http://www.siemens.com/simatic-s7-opcua", "urn:a;b", "urn:100%"}
	for text, want := range map[string]string{
		"i=2258":               "i=2258",
		"ns=2;i=4294967295":    "ns=2;i=4294967295",
		`ns=3;s="DB1"."input"`: `ns=3;s="DB1"."input"`,
		"ns=2;s=a;i=1":         "ns=2;s=a;i=1",
		"ns=2;b=AAH/":          "ns=2;b=AAH/",
		"nsu=urn:a%3Bb;i=7":    "ns=2;i=7",
		"nsu=urn:100%;s=x":     "ns=3;s=x",
		"ns=1;g={72962b91-fa75-4ae6-8d28-b404dc7daf63}":             "ns=1;g=72962B91-FA75-4AE6-8D28-B404DC7DAF63",
		`nsu=http://www.siemens.com/simatic-s7-opcua;s="DB"."a"[1]`: `ns=1;s="DB"."a"[1]`,
	} {
		resolve := func(text string) *ua.NodeID {
			node, err := wire.ParseNode(text)
			if err != nil {
				t.Fatal(err)
			}
			id, err := node.Resolve(namespaces)
			if err != nil || id.String() != want {
				t.Fatalf("%s is %s, %v; want %s", text, id, err, want)
			}
			return id
		}
		id := resolve(text)
		resolve(wire.FormatNode(id, namespaces[id.Namespace()]))
	}
	for text, cause := range map[string]string{
		"Temperature": "not a node id", "ns=2;s=": "not a node id", "ns=65536;i=1": "at most 65535",
		"ns=2;i=Speed": "goes after s=", "i=4294967296": "up to", "g=1234": "GUID", "b=*": "base64",
	} {
		_, err := wire.ParseNode(text)
		testkit.WantError(t, err, cause)
	}
}

// Whatever is cut from or changed in a value, reading it ends in an error or in JSON.
func TestDamagedValuesDoNoHarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, content := range []*ua.Variant{
		ua.MustVariant(1.5), ua.MustVariant("Störung"), ua.MustVariant([]float32{1, 2}), ua.MustVariant([][]int32{{1, 2}, {3, 4}}),
		ua.MustVariant(ua.NewLocalizedTextWithLocale("a", "de")), ua.MustVariant(ua.NewStringExpandedNodeID(2, "a")),
		ua.MustVariant(ua.NewGUID("72962B91-FA75-4AE6-8D28-B404DC7DAF63")), ua.MustVariant(ua.NewExtensionObject(&ua.Range{High: 1})),
		ua.MustVariant([]*ua.Variant{ua.MustVariant(true), ua.MustVariant(time.Unix(1, 0))}),
	} {
		value := &ua.DataValue{Value: content, Status: ua.StatusUncertain, SourceTimestamp: time.Unix(2, 0)}
		value.UpdateMask()
		whole, err := value.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := wire.Decode[wire.Value](whole); err != nil || got.Status != value.Status || !got.Source.Equal(value.SourceTimestamp) {
			t.Errorf("%v is read as %+v, %v", content.Value(), got, err)
		}
		for n := range whole {
			if _, err := wire.Decode[wire.Value](whole[:n]); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%d bytes of %x give %v", n, whole, err)
			}
		}
		for range 20_000 {
			damaged := bytes.Clone(whole)
			for range 1 + random.IntN(3) {
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			if got, err := wire.Decode[wire.Value](damaged); err == nil && !json.Valid(got.JSON()) {
				t.Fatalf("%x gives %s", damaged, got.JSON())
			}
		}
	}
	if _, err := wire.Decode[wire.Variant](bytes.Repeat([]byte{byte(ua.TypeIDVariant)}, 1<<20)); err == nil {
		t.Error("variants nest without limit")
	}
}
