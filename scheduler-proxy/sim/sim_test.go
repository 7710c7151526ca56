package sim_test

import (
	"testing"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
	"github.com/pipit-fn/pipit/scheduler-proxy/sim"
)

func TestShippedPolicyBeatsTheSimpleRules(t *testing.T) {
	shipped, err := policy.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	scores := sim.Compare("DQN", shipped)
	for _, baseline := range scores[1:] {
		if scores[0].Reward <= baseline.Reward {
			t.Errorf("%+v is no better than %+v", scores[0], baseline)
		}
	}
}
