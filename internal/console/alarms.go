package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/runtime/host"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

type alarmList struct {
	// Raised and Acknowledged count all that stand, of which Incidents may have only the first.
	Raised       int           `json:"raised"`
	Acknowledged int           `json:"acknowledged"`
	Incidents    []alarm.Alarm `json:"incidents"`
}

// alarms leaves the incidents out if it is asked for only=counts.
func (c *Console) alarms(r request) (list alarmList, _ error) {
	const most = 300
	p := c.plant
	if err := p.refreshAlarms(r); err != nil {
		return list, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.incidents {
		if a.Status == alarm.Raised {
			list.Raised++
		} else if stands(a) {
			list.Acknowledged++
		}
	}
	wanted := r.param("only") != "counts"
	list.Incidents = p.incidentsOf(func(alarm.Alarm) bool { return wanted }, most)
	return list, nil
}

// incidentsOf returns the most urgent. The caller holds the lock.
func (p *plant) incidentsOf(wanted func(alarm.Alarm) bool, most int) []alarm.Alarm {
	found := []alarm.Alarm{}
	for _, a := range p.incidents {
		if wanted(a) {
			found = append(found, a)
		}
	}
	slices.SortFunc(found, byUrgency)
	return found[:min(len(found), most)]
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
		return alarm.Alarm{}, failureOf("the function "+alarm.Name, answer.Status, answer.Body)
	}
	a, err := alarm.Parse(answer.Body)
	if err != nil {
		return a, fmt.Errorf("the function %s did not answer with an alarm: %w", alarm.Name, err)
	}
	c.plant.addIncident(a)
	return a, nil
}

// failureOf reads another service's refusal. Its 401 is not passed on, as the page would take that for its own.
func failureOf(who string, status int, body []byte) error {
	var refusal struct{ Error string }
	if json.Unmarshal(body, &refusal) != nil || refusal.Error == "" {
		refusal.Error = http.StatusText(status)
	}
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusUnauthorized {
		return refuse(status, "%s refused: %s", who, refusal.Error)
	}
	return fmt.Errorf("%s answered %d: %s", who, status, refusal.Error)
}
