package uaclient_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uapeer"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// A server takes seconds to start, so each is started once for all of these.
func TestPeers(t *testing.T) {
	t.Parallel()
	for _, kind := range uapeer.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			peer := uapeer.ForTest(t, kind, uapeer.Options{Counters: 2, Rate: 20})
			t.Run("resuming leaves no session behind", func(t *testing.T) { testResuming(t, peer) })
			t.Run("browsing", func(t *testing.T) { testBrowsing(t, peer) })
			together(t, peer, map[string]func(*testing.T, *uapeer.Peer){
				"logins": testLogins, "refusals": testRefusals, "types": testTypes, "methods": testMethods,
				"bad nodes": testBadNodes, "renewal": testRenewal, "many items": testManyItems, "another mode": testAnotherMode,
			})
			if kind == uapeer.NodeOPCUA { // asyncua 2.1.0 takes a transfer, but then publishes nothing
				together(t, peer, map[string]func(*testing.T, *uapeer.Peer){"transfer": testTransfer, "overflow": testOverflow})
			} else { // it starts faster, and counts its tokens and ids from the same number each time
				t.Run("restart", func(t *testing.T) { testRestart(t, peer, kind) })
			}
		})
	}
}

// together runs subtests that mostly wait, side by side whatever -parallel is.
func together(t *testing.T, peer *uapeer.Peer, tests map[string]func(*testing.T, *uapeer.Peer)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, peer) }) })
	}
	running.Wait()
}

func dial(t *testing.T, server uaclient.Server) *uaclient.Session {
	t.Helper()
	session, err := uaclient.Dial(t.Context(), server)
	check(t, err)
	t.Cleanup(session.Close)
	return session
}

// Telegraf 16194 and 8475, iotagent-opcua 33, and UInt64 cut to 32 bits.
func testTypes(t *testing.T, peer *uapeer.Peer) {
	variables, nodes := uapeer.Variables(), []string(nil)
	for _, v := range variables {
		nodes = append(nodes, v.Node())
	}
	structure, uncertain := len(nodes), len(nodes)+1
	w := watch(t, peer.Server("none"), append(nodes, uapeer.Node("Structure"), uapeer.Node("Uncertain"))...)
	w.until("every first value", func() bool { return len(w.changes) == len(nodes)+2 })
	if got := w.last(structure); got.Quality.Good() || got.Value != 0 || got.JSON != "" || !strings.Contains(fmt.Sprint(w.problems[structure]), "structure") {
		t.Errorf("a structure gives %+v and %q", got, w.problems[structure])
	}
	if got := w.last(uncertain); got.Quality != ngsild.Quality(ua.StatusUncertainLastUsableValue) || got.Value != 1.5 || got.Time != time.UnixMilli(1577934245678).UTC() {
		t.Errorf("an uncertain value gives %+v", got)
	}
	session := dial(t, peer.Server("sign"))
	for i, v := range variables {
		if got := w.last(i); !uapeer.Shows(got.Sample, v.Value) || !got.Initial {
			t.Errorf("%s is %+v, want %s", v.ID, got, v.Value)
		}
		check(t, session.Write(t.Context(), v.Node(), v.Other))
	}
	for i, v := range variables {
		w.until(v.ID, func() bool { return len(w.changes[i]) > 1 })
		if got := w.last(i); !uapeer.Shows(got.Sample, v.Other) || got.Initial {
			t.Errorf("%s is %+v, want %s", v.ID, got, v.Other)
		}
	}
	for name, value := range map[string]string{"Byte": "256", "Int32": "1.5", "Float": "16777217", "Floats": "1", "Structure": "{}", "Machine": "1", "Absent": "1"} {
		if err := session.Write(t.Context(), uapeer.Node(name), []byte(value)); !errors.Is(err, uaclient.ErrRefused) {
			t.Errorf("writing %s to %s: %v", value, name, err)
		}
	}
}

func testMethods(t *testing.T, peer *uapeer.Peer) {
	session := dial(t, peer.Server("signAndEncrypt"))
	call := func(method string, args ...json.RawMessage) ([]json.RawMessage, error) {
		return session.Call(t.Context(), uapeer.Node("Machine"), uapeer.Node(method), args)
	}
	check(t, session.PrepareCall(t.Context(), uapeer.Node("Machine"), uapeer.Node("Repeat")))
	long := strings.Repeat("ab", 50_000) // several chunks each way
	got, err := call("Repeat", []byte(`"`+long+`"`), []byte("2"))
	if check(t, err); len(got) != 1 || string(got[0]) != `"`+long+long+`"` {
		t.Errorf("got %.50s", got)
	}
	for _, c := range []struct{ method, times, want string }{{"Repeat", "-1", "argument 2"}, {"Byte", "1", "not a method"}, {"Absent", "1", "BadNodeID"}} {
		_, err := call(c.method, []byte(`""`), []byte(c.times))
		if testkit.WantError(t, err, c.want); !errors.Is(err, uaclient.ErrRefused) {
			t.Errorf("%v is no refusal", err)
		}
	}
}

// Telegraf 13296 and 19186: a node is unknown at the start, or vanishes later.
func testBadNodes(t *testing.T, peer *uapeer.Peer) {
	w := watch(t, peer.Server("none"), uapeer.Counter(0), uapeer.Node("Late"), "nsu=urn:absent;i=1")
	awaitLate := func(good bool) {
		w.until(fmt.Sprint("the node to be good: ", good), func() bool { return len(w.changes[1]) > 0 && w.last(1).Quality.Good() == good })
	}
	for range 2 {
		awaitLate(false)
		check(t, peer.Add("Late"))
		awaitLate(true)
		check(t, peer.Remove("Late"))
	}
	w.wantCounted(0)
	if len(w.changes[1]) != 4 || len(w.problems[1]) != 2 || len(w.changes[2]) != 1 || !strings.Contains(fmt.Sprint(w.problems[2]), `no namespace "urn:absent"`) {
		t.Errorf("got %+v, and the problems %v", w.changes[1], w.problems)
	}
}

func testRenewal(t *testing.T, peer *uapeer.Peer) {
	w := watch(t, peer.Server("signAndEncrypt").WithKeyLifetime(2*time.Second), uapeer.Counter(0))
	for began := time.Now(); time.Since(began) < 4*time.Second; w.Acknowledge() {
		w.await(0, w.last(0).Value+1)
	}
	w.wantCounted(0)
}

// gopcua 781. node-opcua takes only 100 a request here.
func testManyItems(t *testing.T, peer *uapeer.Peer) {
	w := watch(t, peer.Server("signAndEncrypt"), slices.Repeat([]string{uapeer.Node("Temperature")}, 1500)...)
	w.until("1,500 values", func() bool { return len(w.changes) == 1500 })
	if got := w.last(1499); got.Value != 294.15 || len(w.Bookmark()) > 10_000 {
		t.Errorf("got %+v, and a bookmark of %d bytes", got, len(w.Bookmark()))
	}
}

func testResuming(t *testing.T, peer *uapeer.Peer) {
	link := testkit.NewLink(t, peer.Address)
	withPassword := peer.Server("signAndEncrypt")
	withPassword.Security.Username, withPassword.Security.Password = uapeer.Username, uapeer.Password
	for _, server := range []uaclient.Server{peer.Server("none"), withPassword} {
		server.Endpoint = "opc.tcp://" + link.Address
		w := watch(t, server, uapeer.Counter(0), uapeer.Node("Temperature"))
		for range 2 {
			w.await(0, w.last(0).Value+1)
			w.await(1, 1)
			w.Acknowledge()
			bookmark, stored := w.Bookmark(), len(w.changes[0])
			w.await(0, w.last(0).Value+2) // but the process is killed before that is on disk
			w.changes[0] = w.changes[0][:stored]
			link.Cut()
			w.Close()
			time.Sleep(150 * time.Millisecond)
			if w.resume(server, bookmark); !w.Resumed() {
				t.Fatalf("not resumed in the mode %s", server.Security.Mode)
			}
		}
		w.await(0, w.last(0).Value+10)
		w.wantCounted(0)
		w.wantCounted(1)
		w.Delete()
	}
	if n, err := peer.Sessions(); n != 0 || err != nil {
		t.Errorf("%d sessions are left; %v", n, err)
	}
}

func testAnotherMode(t *testing.T, peer *uapeer.Peer) {
	w := watch(t, peer.Server("none"), uapeer.Counter(0))
	w.Close()
	if w.resume(peer.Server("signAndEncrypt"), w.Bookmark()); w.Resumed() {
		t.Error("a session that was opened in clear goes on under encryption")
	}
}

// A process that is killed just after resuming leaves a bookmark whose nonce is spent.
func testTransfer(t *testing.T, peer *uapeer.Peer) {
	server := peer.Server("signAndEncrypt")
	w := watch(t, server, uapeer.Counter(0), uapeer.Node("Temperature"))
	w.await(0, 1)
	w.await(1, 1)
	bookmark := w.Bookmark()
	for range 2 {
		w.Close()
		if w.resume(server, bookmark); !w.Resumed() {
			t.Fatal("not resumed")
		}
	}
	w.await(0, w.last(0).Value+10)
	w.wantCounted(0)
	w.wantCounted(1)
}

// The counter changes twenty times between two messages, and its queue holds ten.
func testOverflow(t *testing.T, peer *uapeer.Peer) {
	w := watch(t, peer.Server("none"), uapeer.Counter(0))
	w.Delete()
	w.request.Publishing, w.request.Items[0].Sampling = time.Second, time.Minute
	w.resume(peer.Server("none"), nil)
	if w.until("a loss", func() bool { return len(w.lost) > 0 }); w.lost[0] != "the server's queue overflowed" {
		t.Errorf("lost %q", w.lost)
	}
}

// Telegraf 8632 and 15074: the PLC is off, and comes back with another program.
func testRestart(t *testing.T, peer *uapeer.Peer, kind uapeer.Kind) {
	server := peer.Server("none")
	check(t, peer.Add("Old"))
	w := watch(t, server, uapeer.Counter(0), uapeer.Node("Old"))
	w.await(1, 1)
	peer.Kill()
	testkit.WantError(t, w.failure(), "waiting for the server")
	_, err := uaclient.Subscribe(t.Context(), server, w.request)
	testkit.WantError(t, err, "connection refused")

	peer.Restart(t, kind, uapeer.Options{Counters: 1, Rate: 20, Shifted: true})
	var others []*uaclient.Session
	for range 100 { // one of which gets the old session's token
		others = append(others, dial(t, server))
	}
	clear(w.changes)
	if w.resume(server, w.Bookmark()); w.Resumed() {
		t.Error("resumed on a server that has restarted")
	}
	w.await(0, 3)
	if w.wantCounted(0); len(w.changes[1]) != 1 || w.last(1).Quality.Good() {
		t.Errorf("the vanished node gives %+v", w.changes[1])
	}
	w.Delete()
	for _, other := range others {
		check(t, other.Ping(t.Context()))
	}
}
