package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/runtime/host"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

type alarmList struct {
	// Raised and Acknowledged count all that stand, of which Incidents may have only the first.
	Raised       int        `json:"raised"`
	Acknowledged int        `json:"acknowledged"`
	Incidents    []incident `json:"incidents"`
}

// alarms leaves the incidents out if it is asked for only=counts.
func alarms(r request) (list alarmList, _ error) {
	const most = 300
	p := r.site.plant
	if err := p.refreshAlarms(r); err != nil {
		return list, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.incidents {
		if a.Status == alarm.Raised {
			list.Raised++
		} else if a.stands() {
			list.Acknowledged++
		}
	}
	wanted := r.param("only") != "counts"
	list.Incidents = p.incidentsOf(func(incident) bool { return wanted }, most)
	return list, nil
}

// commandAlarm acknowledges or clears one through the function, which alone writes it.
func (c *Console) commandAlarm(r request) (alarm.Alarm, error) {
	order, err := readOrder[alarm.Command](r)
	if err != nil {
		return alarm.Alarm{}, err
	}
	call := proxy.Request{Function: alarm.Name, Header: http.Header{"Content-Type": {"application/json"}}}
	if tenant := r.site.Broker.Tenant; tenant != "" {
		call.Header.Set(host.HeaderTenant, tenant)
	}
	call.Body, _ = json.Marshal(order) // it has just been decoded
	answer, err := c.Proxy.Invoke(r.Context(), call)
	if err != nil {
		return alarm.Alarm{}, err
	} else if answer.Status != http.StatusOK {
		return alarm.Alarm{}, failureOf("the function "+alarm.Name, answer.Status, host.Cause(answer.Body))
	}
	a, err := alarm.Parse(answer.Body)
	if err != nil {
		return a, fmt.Errorf("the function %s did not answer with an alarm: %w", alarm.Name, err)
	}
	r.site.plant.addIncident(a, time.Now())
	return a, nil
}
