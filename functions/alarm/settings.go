package alarm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// rules say when an alarm is raised and cleared.
type rules struct {
	raiseAfter, clearAfter int
	// silentAfter is 0 if it follows the length of the machine's windows.
	silentAfter time.Duration
	// steps are the commands for a lasting anomaly, and commandWithin their life from the window's end.
	steps         []step
	commandWithin time.Duration
}

const never = time.Duration(math.MaxInt64)

func (k *keeper) start(ctx context.Context) error {
	var errs [8]error
	k.raiseAfter, errs[0] = count(ctx, "raiseAfter", 3)
	k.clearAfter, errs[1] = count(ctx, "clearAfter", 5)
	if k.silentAfter = never; faas.Setting(ctx, "silentAfter") != "never" {
		k.silentAfter, errs[2] = duration(ctx, "silentAfter", 0)
	}
	k.webhook, errs[3] = newWebhook(ctx)
	k.confirmer, errs[4] = wildfire.LoadConfirmer(ctx)
	k.steps, errs[5] = parseSteps(faas.Setting(ctx, "escalate"))
	k.commandWithin, errs[6] = duration(ctx, "commandWithin", 10*time.Second)
	if faas.Broker(ctx) == nil {
		errs[7] = ngsild.ErrNoBroker
	}
	return errors.Join(errs[:]...)
}

func count(ctx context.Context, setting string, fallback int) (int, error) {
	text := faas.Setting(ctx, setting)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s is %q; want a positive whole number", setting, text)
	}
	return n, nil
}

func duration(ctx context.Context, setting string, fallback time.Duration) (time.Duration, error) {
	text := faas.Setting(ctx, setting)
	if text == "" {
		return fallback, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%s is %q; want a time such as 30s or 5m", setting, text)
	}
	return d, nil
}
