package main

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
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
	function := hostFunction(t, faas.OnEntity("melt", func(_ context.Context, c caster) (melt, error) {
		return melt{Liquid: c.Temperature > 900}, nil
	}), faasenv.Config{BrokerURL: orion.URL})

	weights := filepath.Join(t.TempDir(), "weights.json")
	start(t, "scheduler", "train", "--episodes", "5", "--out", weights).wait(0)
	shared := casterYAML(startDev(t).address("machine")) + `
token: secret
broker: {url: "` + orion.URL + `"}
triggers: [{name: watch, type: Caster, function: melt}]
providers: [{name: edge, kind: http, url: "` + function + `"}]
`
	proxy, proxyAddress := startService(t, "proxy", shared+"proxy: {weights: '"+weights+"'}")
	bridge, _ := startService(t, "bridge", shared+"proxy: {url: 'http://"+proxyAddress+"'}")
	gateway, gatewayAddress := startService(t, "gateway", shared)

	testkit.Await(t, "the handler's result", func() bool {
		return strings.Contains(request(t, "GET", orion.URL+"/ngsi-ld/v1/entities/urn:ngsi-ld:Caster:real-1:melt?options=keyValues", "", ""), `"liquid":true`)
	})
	if got := request(t, "GET", "http://"+gatewayAddress+"/status", "secret", ""); !strings.Contains(got, `"connected":true`) {
		t.Errorf("the gateway's status: %s", got)
	}
	for _, c := range []*command{gateway, bridge, proxy} {
		_ = c.interrupt()
		c.wait(0)
	}
}
