package gateway_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/history"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestWindowsWaitForTheBrokerOverARestart(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusInternalServerError, http.StatusUnauthorized, http.StatusBadRequest} { // the last, as for an unknown tenant
		t.Run(http.StatusText(status), func(t *testing.T) {
			p := newPlant(t)
			p.answer(status)
			p.start().produce(55)
			testkit.Await(t, "the broker's error", func() bool { return p.gateway.Status().BrokerError != "" })
			p.halt()
			p.answer(0)
			p.start().finish()
			p.expectEveryRow(press)
		})
	}
}

func TestARemovedMachinesWindowsAreStillDelivered(t *testing.T) {
	p := newPlant(t)
	p.answer(http.StatusServiceUnavailable)
	p.start().produce(55)
	p.halt()
	p.answer(0)
	p.machine().Entity = "urn:renamed"
	p.start().finish()
	p.expectEveryRow(press)
}

func TestOneEntityThatTheBrokerRefusesDoesNotBlockTheRest(t *testing.T) {
	for status, rejected := range map[int]int64{http.StatusBadRequest: 5, http.StatusInternalServerError: 0} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			p := newPlant(t)
			p.config.Machines = append(p.config.Machines, *p.machine())
			p.machine().Entity = "urn:refused"
			p.refuse.Store(new(func(body []byte) int {
				if bytes.Contains(body, []byte("urn:refused")) {
					return status
				}
				return 0
			}))
			p.start().produce(52)
			testkit.Await(t, "the other's windows", func() bool { return len(p.written(press)) == 5 })
			p.await(func(s gateway.MachineStatus) bool { return s.Rejected == rejected && s.Waiting == 5-rejected })
			p.rows = 50 // the last two are in the open window
			p.expectEveryRow(press)
		})
	}
}

func TestARefusedEntityDoesNotBlockABacklogAtTheStart(t *testing.T) {
	p := newPlant(t)
	p.config.Machines = append(p.config.Machines, *p.machine())
	p.machine().Entity = "urn:refused"
	p.answer(http.StatusServiceUnavailable)
	p.start().produce(55)
	p.halt()
	var shared atomic.Int64
	p.refuse.Store(new(func(body []byte) int {
		if !bytes.Contains(body, []byte("urn:refused")) {
			return 0
		} else if bytes.Contains(body, []byte(press)) && len(p.written(press)) == 0 {
			shared.Add(1)
		}
		return http.StatusBadRequest
	}))
	p.start().finish()
	if p.expectEveryRow(press); shared.Load() > 1 {
		t.Errorf("the other entity was sent with the refused one %d times", shared.Load())
	}
}

func TestAnEntityThatIsRefusedInABatchIsCounted(t *testing.T) {
	p := newPlant(t)
	if err := p.config.Broker.Upsert(t.Context(), ngsild.Entity{ID: press, Type: "Other"}); err != nil {
		t.Fatal(err)
	}
	p.start().produce(22)
	p.await(func(s gateway.MachineStatus) bool { return s.Rejected == 2 })
	p.log.Await(t, "the broker rejected a window")
}

func TestALargeEntityIsSplitWithinTheBrokersLimit(t *testing.T) {
	p := newPlant(t)
	p.config.MaxRequest = 4 << 10
	for i := range 40 {
		p.machine().Sensors = append(p.machine().Sensors, gateway.Sensor{Node: "ns=2;s=Counter", Attribute: fmt.Sprint("copy", i), Sampling: period})
	}
	p.start().produce(12)
	p.await(func(s gateway.MachineStatus) bool { return s.Written == 1 })
	writes := p.written(press)
	for i, e := range writes {
		if e.Partial() != (i < len(writes)-1) {
			t.Errorf("write %d of %d is partial: %t", i+1, len(writes), e.Partial())
		}
	}
	if whole, err := p.config.Broker.Entity(t.Context(), press); err != nil || len(whole.Attributes) != 43 || len(writes) < 3 || p.largest > 4<<10 {
		t.Errorf("%d attributes from %d requests of up to %d bytes: %v", len(whole.Attributes), len(writes), p.largest, err)
	}
}

func TestPlainValuesCanBeQueriedAndKeepTheirDecimals(t *testing.T) {
	type reading struct {
		Counter  float64 `ngsi:"counter"`
		Constant float64 `ngsi:"constant"`
	}
	for name, c := range map[string]struct {
		shape  func(*gateway.Machine)
		writes int64
		want   float64
	}{
		"single":     {func(m *gateway.Machine) { m.Single = true }, 12, 23},
		"aggregated": {func(m *gateway.Machine) { m.Sensors[0].Aggregate, m.Sensors[1].Aggregate = "min", "mean" }, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(t)
			c.shape(p.machine())
			p.machine().Sensors[0].Scale, p.machine().Sensors[0].Offset = new(2.0), 1
			p.start().produce(12)
			p.await(func(s gateway.MachineStatus) bool { return s.Written >= c.writes && s.Waiting == 0 })
			mapping, err := ngsild.NewMapping[reading]()
			if err != nil {
				t.Fatal(err)
			}
			var got reading
			for e, err := range p.config.Broker.Entities(t.Context(), ngsild.Query{Type: "Machine", Q: "counter>0"}) {
				if err == nil {
					got, err = mapping.Decode(e)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if got != (reading{c.want, 1e-9}) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestDeliveredWindowsCanBeFetched(t *testing.T) {
	p := newPlant(t).start()
	p.produce(52)
	p.await(func(s gateway.MachineStatus) bool { return s.Written == 5 && s.Waiting == 0 })
	p.halt()
	p.start().await(func(s gateway.MachineStatus) bool { return s.Waiting == 0 })
	client := history.NewClient(p.url, token, nil)
	defer client.Close()
	epochs, err := client.Epochs(t.Context())
	if err != nil || len(epochs) != 1 || epochs[0].ID != press || epochs[0].First != 1 || epochs[0].Last != 6 {
		t.Fatalf("the epochs are %+v: %v", epochs, err)
	}
	fetched, err := client.Windows(t.Context(), press, epochs[0].Epoch, 4, 9)
	if err != nil || len(fetched) != 3 {
		t.Fatalf("%d windows: %v", len(fetched), err)
	}
	var e ngsild.Entity
	if err := json.Unmarshal(fetched[0], &e); err != nil || !bytes.Equal(e.Attributes["counter"].Value, p.written(press)[3].Attributes["counter"].Value) {
		t.Errorf("the fourth is %s: %v", fetched[0], err)
	}
	_, err = client.Windows(t.Context(), press, "other", 1, 2)
	testkit.WantError(t, err, "no such epoch")
	_, err = history.NewClient(p.url, "wrong", nil).Epochs(t.Context())
	testkit.WantError(t, err, "401")
}

func TestAFullSpool(t *testing.T) {
	fill := func(p *plant, full func(gateway.Status) bool) {
		p.config.Spool.Size, p.machine().Window = 1<<20, 200
		p.answer(http.StatusServiceUnavailable)
		for p.start(); !full(p.gateway.Status()); {
			before := p.gateway.Machines()[0].Samples
			p.scan(2000)
			p.await(func(s gateway.MachineStatus) bool { return s.Samples >= before+2000 || full(p.gateway.Status()) })
		}
		p.answer(0)
		p.produce(0)
		p.finish()
	}
	t.Run("holds the machine's values back", func(t *testing.T) {
		p := newPlant(t)
		fill(p, func(s gateway.Status) bool { return strings.Contains(s.Spool.Error, "the spool is full") })
		p.expectEveryRow(press)
	})
	t.Run("or drops the oldest, and counts them", func(t *testing.T) {
		p := newPlant(t)
		p.config.Spool.WhenFull = "dropOldest"
		fill(p, func(s gateway.Status) bool { return s.Spool.Dropped > 0 })
		if s := p.gateway.Status(); s.Spool.Dropped+s.Machines[0].Written < s.Machines[0].Windows || s.Machines[0].Written >= s.Machines[0].Windows {
			t.Errorf("the counts do not add up: %+v", s)
		}
	})
}

// cutSpool stores ten windows, stops the gateway and halves the spool's file, whose name it returns.
func (p *plant) cutSpool() string {
	p.start()
	for range 10 {
		p.produce(10)
	}
	p.halt()
	files, _ := filepath.Glob(filepath.Join(gateway.Folder(p.config.Data), "spool", "*.log"))
	if info, err := os.Stat(files[0]); err != nil || os.Truncate(files[0], info.Size()/2) != nil {
		p.t.Fatal(err)
	}
	return filepath.Base(files[0])
}

func TestASpoolCutShortKeepsTheRestAndStartsAnEpoch(t *testing.T) {
	p := newPlant(t)
	p.answer(http.StatusServiceUnavailable)
	file := p.cutSpool()
	p.answer(0)
	p.start().produce(12)
	p.finish()
	all := p.windows(press, "counter")
	last := all[len(all)-1]
	if damage := p.gateway.Status().Spool.Damage; !strings.Contains(damage, file) || len(all) < 4 || last.Epoch == all[0].Epoch {
		t.Errorf("%d windows after the damage %q", len(all), damage)
	}
	if first := all[len(all)-int(last.Seq)]; first.Gap != "the gateway's spool was damaged" {
		t.Errorf("the new epoch begins with the gap %q", first.Gap)
	}
}

// After a power cut, the machine may well come up later than the gateway's next restart.
func TestNumbersThatWereCutOffAreNotGivenOutAgainAfterARestart(t *testing.T) {
	p := newPlant(t)
	p.cutSpool()
	before := p.gateway.Machines()[0].Epoch
	g, err := gateway.New(p.config)
	if err == nil {
		err = cmp.Or(g.Open(), g.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	p.start().produce(12)
	p.await(func(s gateway.MachineStatus) bool { return s.Windows > 0 })
	if s := p.gateway.Machines()[0]; s.Epoch == before || s.LastGap == nil || s.LastGap.Cause != "the gateway's spool was damaged" {
		t.Errorf("the epoch %s is followed by %s, with the gap %+v", before, s.Epoch, s.LastGap)
	}
}

func TestTwoGatewaysCannotShareAFolder(t *testing.T) {
	p := newPlant(t).start()
	second, err := gateway.New(p.config)
	if err != nil {
		t.Fatal(err)
	}
	testkit.WantError(t, second.Open(), "another process has the spool")
}
