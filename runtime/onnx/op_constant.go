package onnx

import "errors"

func constant(n *node) kernel {
	p := constantValue(n)
	value, err := p.load()
	n.fail(err)
	n.returns(p.typ)
	return func(c *call) error {
		*c.out[0] = value
		return nil
	}
}

// constantValue reads whichever attribute holds a Constant's value.
func constantValue(n *node) tensorProto {
	if len(n.attributes) != 1 {
		n.fail(errors.New("want exactly one attribute, the value"))
		return tensorProto{}
	}
	switch name := n.attributes[0].name; name {
	case "value":
		a, _ := n.attribute(name, kindTensor)
		return a.tensor
	case "value_float":
		return tensorProto{typ: Float32, floats: []float32{n.float(name, 0)}}
	case "value_int":
		return tensorProto{typ: Int64, ints: []int64{n.integer(name, 0)}}
	case "value_floats":
		values := n.floats(name)
		return tensorProto{typ: Float32, shape: []int64{int64(len(values))}, floats: values}
	case "value_ints":
		values := n.integers(name)
		return tensorProto{typ: Int64, shape: []int64{int64(len(values))}, ints: values}
	default:
		n.fail(unsupported("attribute %q", name))
		return tensorProto{}
	}
}
