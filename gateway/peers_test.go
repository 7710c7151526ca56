package gateway_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uapeer"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Each entity is the same server under other security, with DIR for the folder of its certificates.
const (
	trusting = "trust: 'DIR/server.pem', "
	known    = "certificate: 'DIR/client.pem', key: 'DIR/client.key', "
)

var (
	welcome = map[string]string{
		"urn:plain":     "mode: none, ",
		"urn:signed":    trusting + known + "mode: sign, userCertificate: 'DIR/user.pem', userKey: 'DIR/user.key', ",
		"urn:encrypted": trusting + known + "mode: signAndEncrypt, username: operator, password: " + uapeer.Password + ", ",
	}
	turnedAway = map[string]struct{ security, cause string }{
		"urn:wrongPassword": {trusting + known + "username: operator, password: guesswork, ", "check the username and password"},
		"urn:unknownServer": {known, "the server's certificate is not trusted: none is pinned"},
		"urn:otherServer":   {known + "trust: 'DIR/user.pem', ", "the server's certificate is not trusted: it is not in"},
		"urn:unknownClient": {trusting, "see that the machine's trust list holds the client certificate"},
	}
)

// site is a plant whose machine is somebody else's server.
type site struct {
	*plant
	kind uapeer.Kind
	peer *uapeer.Peer
}

// A server takes seconds to start, so one gateway goes through all of this with it.
func TestPeers(t *testing.T) {
	t.Parallel()
	for _, kind := range uapeer.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			s := &site{plant: newPlant(t), kind: kind, peer: uapeer.ForTest(t, kind, uapeer.Options{Counters: 1, Rate: 20})}
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("the gateway wrote:\n%s", &s.log)
				}
			})
			s.link = testkit.NewLink(t, s.peer.Address)
			s.configure()
			s.launch()
			s.everyTypeArrives()
			s.strangersAreRefused()
			s.aLateNodeJoins()
			s.aCutAndARestartLoseNothing()
			if kind == uapeer.Asyncua { // it starts faster
				s.aNewProgramIsAMarkedGap()
			}
		})
	}
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) configure() {
	sensors := fmt.Sprintf("{node: %q, attribute: counter, sampling: 20ms}", uapeer.Counter(0))
	sensor := func(node, attribute string) {
		sensors += fmt.Sprintf(", {node: %q, attribute: %s}", strings.ReplaceAll(node, "${", "$${"), attribute)
	}
	sensor(uapeer.Node("Late"), "late")
	sensor(uapeer.Node("Uncertain"), "uncertain")
	for i, v := range uapeer.Variables() {
		sensor(v.Node(), fmt.Sprint("v", i))
	}
	securities, text := maps.Clone(welcome), "machines:\n"
	for entity, c := range turnedAway {
		securities[entity] = c.security
	}
	for entity, security := range securities {
		text += fmt.Sprintf("- {entity: %q, type: Machine, endpoint: 'opc.tcp://%s', publishing: 20ms, security: {%stimeout: 30s}, sensors: [%s]}\n",
			entity, s.link.Address, strings.ReplaceAll(security, "DIR", s.peer.Dir), sensors)
	}
	c, err := config.Parse("pipit.yaml", text, config.Sections...)
	s.must(err)
	s.config = c.GatewayConfig(s.config.Broker, "", s.config.Data, s.config.Logger)
}

func (s *site) status(entity string) gateway.MachineStatus {
	all := s.gateway.Machines()
	return all[slices.IndexFunc(all, func(m gateway.MachineStatus) bool { return m.Entity == entity })]
}

// awaitSample waits until the broker has a window that ends as wanted, and returns each sensor's last sample then.
func (s *site) awaitSample(entity, attribute string, wanted func(ngsild.Sample) bool) map[string]ngsild.Sample {
	s.t.Helper()
	last, seen := map[string]ngsild.Sample{}, 0
	testkit.Await(s.t, entity+"'s "+attribute, func() bool {
		writes := len(s.written(entity))
		if writes == seen {
			return false
		}
		e, err := s.config.Broker.Entity(s.t.Context(), entity)
		s.must(err)
		for name, a := range e.Attributes {
			if w := new(ngsild.Window); name != ngsild.WindowStamp {
				s.must(json.Unmarshal(a.Value, w))
				last[name] = w.Last()
			}
		}
		seen = writes
		return wanted(last[attribute])
	})
	return last
}

// awaitCounting waits until the broker has changes that the gateway has yet to get.
func (s *site) awaitCounting() {
	s.t.Helper()
	now := time.Now()
	for entity := range welcome {
		s.awaitSample(entity, "counter", func(last ngsild.Sample) bool { return last.Usable() && last.Time.After(now) })
	}
}

func (s *site) everyTypeArrives() {
	for entity := range welcome {
		var last map[string]ngsild.Sample
		for i, v := range uapeer.Variables() {
			name, shown := fmt.Sprint("v", i), func(sample ngsild.Sample) bool { return uapeer.Shows(sample, v.Value) }
			if last == nil || !shown(last[name]) {
				last = s.awaitSample(entity, name, shown)
			}
		}
		s.awaitSample(entity, "uncertain", func(last ngsild.Sample) bool {
			return last.Quality == ngsild.Quality(ua.StatusUncertainLastUsableValue) && last.Time.Equal(time.UnixMilli(1577934245678))
		})
	}
}

func (s *site) strangersAreRefused() {
	for entity, c := range turnedAway {
		testkit.Await(s.t, entity+"'s error", func() bool { return strings.Contains(s.status(entity).Error, c.cause) })
		if s.log.Await(s.t, c.cause); s.status(entity).Samples > 0 || len(s.written(entity)) > 0 {
			s.t.Errorf("%s has been read", entity)
		}
	}
	if log := s.log.String(); strings.Contains(log, "guesswork") || strings.Contains(log, uapeer.Password) {
		s.t.Error("a password is in the log")
	}
	s.must(s.peer.Trust(filepath.Join(gateway.Folder(s.config.Data), "opcua", "certificate.der")))
	s.awaitSample("urn:unknownClient", "counter", ngsild.Sample.Usable)
}

func unknownNode(last ngsild.Sample) bool {
	return last.Quality == ngsild.Quality(ua.StatusBadNodeIDUnknown)
}

func (s *site) aLateNodeJoins() {
	for entity := range welcome {
		s.awaitSample(entity, "late", unknownNode)
	}
	s.log.Await(s.t, "the server refuses the node")
	s.must(s.peer.Add("Late"))
	for entity := range welcome {
		s.awaitSample(entity, "late", ngsild.Sample.Usable)
	}
}

func (s *site) aCutAndARestartLoseNothing() {
	s.link.Cut()
	s.awaitCounting()
	s.halt()
	time.Sleep(300 * time.Millisecond) // the counter goes on
	s.config.Machines = slices.DeleteFunc(s.config.Machines, func(m gateway.Machine) bool { return welcome[m.Entity] == "" })
	s.start()
	s.awaitCounting()
	for entity := range welcome {
		var counts []float64
		for _, w := range s.windows(entity, "counter") {
			for _, sample := range w.Samples {
				counts = append(counts, sample.Value)
			}
		}
		for i, count := range counts {
			if count != counts[0]+float64(i) {
				s.t.Fatalf("%s counts %v", entity, counts[:i+1])
			}
		}
		if len(counts) < 2 || s.lostConnections(entity) > 0 {
			s.t.Errorf("%s has %d counts, and %d gaps for lost connections", entity, len(counts), s.lostConnections(entity))
		}
	}
}

// lostConnections leaves out the gaps that mark a busy test machine's stalls.
func (s *site) lostConnections(entity string) (gaps int) {
	for _, w := range s.windows(entity, "counter") {
		if w.Gap == "the connection to the machine was lost" || w.Gap == "the gateway was stopped" {
			gaps++
		}
	}
	return gaps
}

// The server is killed, and comes back with another namespace index and without a node.
func (s *site) aNewProgramIsAMarkedGap() {
	s.peer = s.peer.Restart(s.t, s.kind, uapeer.Options{Counters: 1, Rate: 20, Shifted: true})
	s.awaitCounting()
	for entity := range welcome {
		if s.awaitSample(entity, "late", unknownNode); s.lostConnections(entity) != 1 {
			s.t.Errorf("%s has %d gaps for lost connections, want 1", entity, s.lostConnections(entity))
		}
	}
}
