package testbed

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/wildfire/detect"
	"github.com/pipit-fn/pipit/functions/wildfire/filter"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
	"github.com/pipit-fn/pipit/runtime/faas"
)

// Sizes runs the published workflow, whose output is as large as its input, on so many MB of random bytes.
func (t *Testbed) Sizes(ctx context.Context, megabytes []float64, rounds int) (Comparison, error) {
	var trials []trial
	for _, mb := range megabytes {
		trials = append(trials, randomTrial(strconv.FormatFloat(mb, 'f', -1, 64), mb, 1))
	}
	return t.compare(ctx, "MB", passingSteps, trials, rounds)
}

// Load runs the same workflow so many times at once.
func (t *Testbed) Load(ctx context.Context, megabytes float64, atOnce []int, rounds int) (Comparison, error) {
	var trials []trial
	for _, count := range atOnce {
		trials = append(trials, randomTrial(strconv.Itoa(count), megabytes, count))
	}
	return t.compare(ctx, "runs at once", passingSteps, trials, rounds)
}

// Image is a file for [Testbed.Wildfire].
type Image struct {
	Name string
	Data []byte
}

// Wildfire runs that workflow on each image. Every design must give the same report.
func (t *Testbed) Wildfire(ctx context.Context, images []Image, rounds int) (Comparison, error) {
	var trials []trial
	for _, image := range images {
		var first string
		trials = append(trials, trial{image.Name, image.Data, 1, func(output []byte) error {
			if first == "" {
				first = string(output)
			} else if first != string(output) {
				return fmt.Errorf("its report on %s differs from the first", image.Name)
			}
			return nil
		}})
	}
	steps := func() []*faas.Function {
		return []*faas.Function{preprocess.New(), filter.New(), detect.New(), alarm.New()}
	}
	return t.compare(ctx, "image", steps, trials, rounds)
}

func passing(name string, options ...faas.Option) *faas.Function {
	return faas.Step(name, func(_ context.Context, in []byte) ([]byte, error) { return in, nil }, options...)
}

func passingSteps() []*faas.Function {
	last := faas.Step("fourth", func(_ context.Context, in []byte) (uint32, error) { return crc32.ChecksumIEEE(in), nil })
	return []*faas.Function{passing("first"), passing("second"), passing("third"), last}
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

func randomTrial(name string, megabytes float64, atOnce int) trial {
	input := randomBytes(int(megabytes * 1e6))
	want := strconv.FormatUint(uint64(crc32.ChecksumIEEE(input)), 10)
	return trial{name, input, atOnce, func(output []byte) error {
		if string(output) != want {
			return fmt.Errorf("the checksum is %s, want %s", output, want)
		}
		return nil
	}}
}
