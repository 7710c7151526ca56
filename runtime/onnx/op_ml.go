package onnx

import "fmt"

// scaler computes (x-offset)*scale, with one pair for each feature or a single
// pair for all. It is how scikit-learn's StandardScaler is exported.
func scaler[T element](n *node) kernel {
	n.require(0, typeOf[T]())
	n.returns(Float32)
	offset, scale := n.floats("offset"), n.floats("scale")
	if len(scale) == 0 || len(scale) != len(offset) {
		n.fail(fmt.Errorf("got %d offsets and %d scales, want as many of each and at least one", len(offset), len(scale)))
	}
	return func(c *call) error {
		shape := c.in[0].Shape
		if len(scale) > 1 && (len(shape) == 0 || shape[len(shape)-1] != len(scale)) {
			return fmt.Errorf("shape %s does not end in %d features", formatShape(shape), len(scale))
		}
		out, err := allocate[float32](c, 0, shape)
		if err != nil {
			return err
		}
		in := elements[T](c.in[0])
		for row := 0; row < len(out); row += len(scale) {
			for i := range scale {
				out[row+i] = (float32(in[row+i]) - offset[i]) * scale[i]
			}
		}
		return nil
	}
}
