package dev

import (
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func (s *stack) newGateway(client *ngsild.Client) (err error) {
	if s.gateway, err = gateway.New(gateway.Config{Machines: s.Config.Machines, Broker: client, Logger: s.Logger}); err != nil {
		return err
	}
	s.observer.follow(s.gateway.Status())
	return nil
}
