package console

import (
	"errors"
	"net/http"
	"slices"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/bridgeclient"
)

const maxLetters = 200

var errNoBridge = unconfigured("bridge.url")

type letterList struct {
	Triggers []bridge.TriggerStatus `json:"triggers"`
	// Held counts those that were asked for, of which Letters has the newest.
	Held    int             `json:"held"`
	Dropped int64           `json:"dropped"`
	Letters []bridge.Letter `json:"letters"`
}

func letters(r request) (letterList, error) {
	if r.site.bridge == nil {
		return letterList{}, errNoBridge
	}
	status, err := r.site.bridge.Status(r.Context())
	if err != nil {
		return letterList{}, bridgeFailure(err)
	}
	all, err := r.site.bridge.Letters(r.Context(), r.param("trigger"))
	list := letterList{append([]bridge.TriggerStatus{}, status.Triggers...), len(all), status.Letters.Dropped, []bridge.Letter{}}
	for _, l := range slices.Backward(latest(all, maxLetters)) {
		l.Error = r.site.secrets.cut(l.Error, maxLine)
		list.Letters = append(list.Letters, l)
	}
	return list, bridgeFailure(err)
}

type letterReport struct {
	bridge.Letter
	JSON string `json:"json"`
}

func letter(r request) (letterReport, error) {
	if r.site.bridge == nil {
		return letterReport{}, errNoBridge
	}
	l, err := r.site.bridge.Letter(r.Context(), r.param("id"))
	body := r.site.secrets.document(l.Body)
	l.Body, l.Error = nil, r.site.secrets.cut(l.Error, maxLine)
	return letterReport{l, body}, bridgeFailure(err)
}

func changeLetters(change bridgeclient.Change) func(request) (bridge.Affected, error) {
	return func(r request) (bridge.Affected, error) {
		selection, err := readOrder[bridgeclient.Selection](r)
		if err != nil {
			return bridge.Affected{}, err
		} else if r.site.bridge == nil {
			return bridge.Affected{}, errNoBridge
		}
		affected, err := change(r.site.bridge, r.Context(), selection)
		return affected, bridgeFailure(err)
	}
}

// bridgeFailure gives a refusal its status.
func bridgeFailure(err error) error {
	if answer, ok := errors.AsType[*bridgeclient.AnswerError](err); ok {
		return failureOf("the bridge", answer.Status, answer.Error())
	} else if errors.Is(err, bridgeclient.ErrNoID) {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return err
}
