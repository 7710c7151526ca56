package dev

import (
	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func (s *stack) newBridge(client *ngsild.Client, frontURL string) (err error) {
	settings := s.Config.BridgeConfig(client, frontURL, s.data, s.Logger)
	settings.Tracer = s.tracer.Named("pipit-bridge")
	if settings.Triggers, err = s.triggers(); err != nil {
		return err
	}
	if s.bridge, err = bridge.New(settings); err != nil {
		return err
	}
	if err := s.bridge.Open(); err != nil {
		return err
	}
	s.parts.finally(func() { _ = s.bridge.Close() }) // its folder is temporary
	return nil
}
