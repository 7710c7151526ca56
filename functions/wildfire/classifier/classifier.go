// Package classifier asks an ONNX image classifier whether a picture shows fire.
package classifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/functions/wildfire/photo"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/onnx"
)

// Classifier is a model, ready to use. It is safe for concurrent use.
type Classifier struct {
	// Metadata is the model's own, with the settings applied. Threshold is never left at 0.
	Metadata
	// Notes say what was assumed about the model.
	Notes []string

	model *onnx.Model
	size  image.Point
	shape []int
	// levels has the model's input for each of its channels and each 8-bit value.
	levels [3][256]float32
}

// Load returns the classifier at the path in the setting model, or else the one in
// fallback, or else nil. Its other [Settings] override the model's [Metadata]. The
// names are [Prefixed], and ctx is that of a start hook.
func Load(ctx context.Context, prefix string, fallback []byte) (*Classifier, error) {
	setting := func(name string) string { return strings.TrimSpace(faas.Setting(ctx, Prefixed(prefix, name))) }
	c, path := new(Classifier), setting("model")
	var err error
	switch {
	case path != "":
		c.model, err = onnx.Load(path)
	case fallback != nil:
		c.model, err = onnx.Parse(fallback)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	path = cmp.Or(path, "the built-in model")
	if text, ok := c.model.Metadata(MetadataKey); ok {
		if err := c.read(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, name := range Settings() {
		if text := setting(name); text != "" {
			if err := c.set(name, text); err != nil {
				return nil, fmt.Errorf("the setting %s is %q: %w", Prefixed(prefix, name), text, err)
			}
		}
	}
	if c.Range == 0 && c.Mean == nil && c.Std == nil {
		c.Notes = append(c.Notes, fmt.Sprintf("%s does not say how its input is normalised, so it is given pixels from 0 to 1; set %s, %s and %s to those that it was trained with",
			path, Prefixed(prefix, "range"), Prefixed(prefix, "mean"), Prefixed(prefix, "std")))
	}
	if err = c.check(); err == nil {
		err = c.prepareInput(prefix)
	}
	if err == nil {
		err = c.probe(path, prefix)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, note := range c.Notes { // deployed, nobody may read the reports
		faas.Logger(ctx).Warn(note)
	}
	return c, nil
}

func (c *Classifier) prepareInput(prefix string) error {
	inputs := c.model.Inputs()
	if len(inputs) != 1 || inputs[0].Type != onnx.Float32 {
		return errors.New("it must have one input, of float32")
	}
	shape := inputs[0].Shape
	if shape == nil {
		shape = []int{-1, -1, -1, -1}
	}
	if len(shape) != 4 || shape[0] > 1 {
		return fmt.Errorf("its input is %v; want [batch, 3, height, width] or [batch, height, width, 3], with a batch of 1 or of any size", shape)
	}
	if c.Layout == "" && (shape[1] == 3) == (shape[3] == 3) {
		return fmt.Errorf("its input is %v, which does not show where three channels go; if it takes three, set %s to nchw or nhwc", shape, Prefixed(prefix, "layout"))
	}
	first, side := c.Layout == "nchw" || c.Layout == "" && shape[1] == 3, cmp.Or(c.Side, 224)
	fixed := func(axis int) int { return cmp.Or(max(0, shape[axis]), side) }
	if first {
		c.Layout, c.size = "nchw", image.Pt(fixed(3), fixed(2))
		c.shape = []int{1, 3, c.size.Y, c.size.X}
	} else {
		c.Layout, c.size = "nhwc", image.Pt(fixed(2), fixed(1))
		c.shape = []int{1, c.size.Y, c.size.X, 3}
	}
	if max(c.size.X, c.size.Y) > maxSide {
		return fmt.Errorf("its input is %v, over the limit of %d on a side", shape, maxSide)
	}
	c.Range, c.Threshold = cmp.Or(c.Range, 1), cmp.Or(c.Threshold, 0.5)
	of := func(values []float64, channel int, fallback float64) float64 {
		if len(values) == 0 {
			return fallback
		}
		return values[channel%len(values)]
	}
	for channel := range c.levels {
		for v := range 256 {
			c.levels[channel][v] = float32((float64(v)*c.Range/255 - of(c.Mean, channel, 0)) / of(c.Std, channel, 1))
		}
	}
	return nil
}

// Score returns the probability that the picture shows fire.
func (c *Classifier) Score(p photo.Picture) (float64, error) {
	scores, err := c.run(p)
	if err != nil {
		return 0, err
	}
	if c.Scores == probabilities && !areProbabilities(scores) {
		return 0, fmt.Errorf("the model returned %.4g, which are not probabilities; set scores to %s", scores[:min(len(scores), 8)], logits)
	}
	if len(scores) == 1 && c.Scores == logits {
		scores = []float64{0, scores[0]}
	} else if len(scores) == 1 {
		scores = []float64{1 - scores[0], scores[0]}
	}
	if *c.FireClass >= len(scores) {
		return 0, fmt.Errorf("the model has classes 0 to %d, so fire cannot be %d", len(scores)-1, *c.FireClass)
	}
	fire := scores[*c.FireClass]
	if c.Scores == probabilities {
		return max(0, min(1, fire)), nil
	}
	var sum float64
	for _, score := range scores {
		sum += math.Exp(score - fire)
	}
	return 1 / sum, nil
}

// Round leaves a probability with the digits that are worth reporting.
func Round(probability float64) float64 { return math.Round(probability*1e4) / 1e4 }

// run returns the first output of floats, since some models put a label before it.
func (c *Classifier) run(p photo.Picture) ([]float64, error) {
	p = p.Resize(image.Rectangle{Max: p.Size}, c.size)
	input, n := make([]float32, len(p.Pix)), len(p.Pix)/3
	for channel := range 3 {
		from, at, step := channel, channel, 3
		if c.Channels == "bgr" {
			from = 2 - channel
		}
		if c.Layout == "nchw" {
			at, step = channel*n, 1
		}
		for i := range n {
			input[at+i*step] = c.levels[channel][p.Pix[3*i+from]]
		}
	}
	outputs, err := c.model.Run(onnx.Tensor{Shape: c.shape, Float32: input})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(outputs, func(t onnx.Tensor) bool { return len(t.Float32) > 0 })
	if i < 0 {
		return nil, errors.New("the model returns no scores")
	} else if t := outputs[i]; len(t.Float32) > 1 && !slices.Contains(t.Shape, len(t.Float32)) {
		return nil, fmt.Errorf("the model returns shape %v, where a classifier has one score for each class", t.Shape)
	}
	scores := make([]float64, len(outputs[i].Float32))
	for j, v := range outputs[i].Float32 {
		if scores[j] = float64(v); math.IsNaN(scores[j]) || math.IsInf(scores[j], 0) {
			return nil, fmt.Errorf("the model's score is %v", v)
		}
	}
	return scores, nil
}
