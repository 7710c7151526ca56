package main

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

func TestServicesAloneFeedAUsersHandler(t *testing.T) {
	t.Parallel()
	orion := httptest.NewServer(broker.New(broker.Options{}))
	t.Cleanup(orion.Close)

	type caster struct {
		Temperature float64 `ngsi:"metalTemperature"`
	}
	type melt struct {
		Liquid bool `ngsi:"liquid"`
	}
	env, closeEnv, err := faasenv.Config{BrokerURL: orion.URL}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	instance := faas.OnEntity("melt", func(_ context.Context, c caster) (melt, error) {
		return melt{Liquid: c.Temperature > 900}, nil
	}).Instance(

		env)

	function := testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error {
		return workload.Serve(ctx, function, workload.Handler(instance), time.Minute)
	})

	weights := filepath.Join(t.TempDir(), "weights.json")
	start(t, "scheduler", "train", "--episodes", "5", "--out", weights).wait(0)
	shared := casterYAML(startDev(t).address("machine")) + `
token: secret
broker: {url: "` + orion.URL + `"}
triggers: [{name: watch, type: Caster, function: melt}]
providers: [{name: edge, kind: http, url: "` + listen.URL(function) + `"}]
`
	service := func(name, more string) (*command, string) {
		c := start(t, name, "--listen", "127.0.0.1:0", "--data", t.TempDir(), "--config", file(t, "pipit.yaml", shared+more))
		return c, "http://" + c.address("starting the "+name)
	}
	proxy, proxyURL := service("proxy", "proxy: {weights: '"+weights+"'}")
	bridge, _ := service("bridge", "proxy: {url: '"+proxyURL+"'}")
	gateway, gatewayURL := service("gateway", "")

	testkit.Await(t, "the handler's result", func() bool {
		return strings.Contains(request(t, "GET", orion.URL+"/ngsi-ld/v1/entities/urn:ngsi-ld:Caster:real-1:melt?options=keyValues", "", ""), `"liquid":true`)
	})
	if got := request(t, "GET", gatewayURL+"/status", "secret", ""); !strings.Contains(got, `"connected":true`) {
		t.Errorf("the gateway's status: %s", got)
	}
	for _, c := range []*command{gateway, bridge, proxy} {
		_ = c.interrupt()
		c.wait(0)
	}
}
