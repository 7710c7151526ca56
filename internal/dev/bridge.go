package dev

import (
	"cmp"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func (s *stack) newBridge(client *ngsild.Client, frontURL string) error {
	triggers, err := s.triggers()
	if err != nil {
		return err
	}
	s.bridge, err = bridge.New(bridge.Config{
		Triggers: triggers, Broker: client, Token: s.Config.Token, Logger: s.Logger,
		URL: cmp.Or(s.Config.Bridge.URL, frontURL), ProxyURL: s.Config.Proxy.URL,
	})
	return err
}
