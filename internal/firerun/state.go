package firerun

import (
	"context"
	"runtime/debug"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Redis copies a value on its way in and out. Around that, for one this large, garbage is collected.
const largeState = 8 << 20

// state notes each output's size, and frees it once it is read: nothing here is tried again.
type state struct {
	host.StepStore
	redis *miniredis.Miniredis
	sizes map[string]int
}

func (s *state) Read(ctx context.Context, source host.StepSource, members []string) ([]host.StepInput, error) {
	inputs, err := s.StepStore.Read(ctx, source, members)
	if s.redis.Del(source.Key); err == nil && len(inputs[0].Value) > largeState {
		debug.FreeOSMemory()
	}
	return inputs, err
}

func (s *state) Write(ctx context.Context, output host.StepOutput) (host.StepReceipt, error) {
	s.sizes[output.Function] = len(output.Value)
	if len(output.Value) > largeState {
		debug.FreeOSMemory()
		defer debug.FreeOSMemory()
	}
	return s.StepStore.Write(ctx, output)
}

func (s *state) peek(ctx context.Context, key string) ([]byte, error) {
	inputs, err := s.StepStore.Read(ctx, host.StepSource{Key: key}, []string{""})
	if err != nil {
		return nil, err
	}
	return inputs[0].Value, nil
}
