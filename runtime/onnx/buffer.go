package onnx

import "slices"

// A buffer is memory that values take turns to use.
type buffer struct {
	Tensor
	storage DataType
	users   int
	fixed   bool // so it is never used again
}

func (v *value) retain() *value {
	if v.buffer != nil {
		v.buffer.users++
	}
	return v
}

func (p *plan) release(values ...*value) {
	for _, v := range values {
		if b := v.buffer; b != nil && !b.fixed {
			if b.users--; b.users == 0 {
				p.free = append(p.free, b)
			}
		}
	}
}

// buffer returns room for size elements: the closest fit among those freed lately, or else new.
func (p *plan) buffer(typ DataType, size int, fixed bool) *buffer {
	best := -1
	for i := max(0, len(p.free)-32); i < len(p.free) && !fixed; i++ {
		if b := p.free[i]; b.storage == typ.Storage() && b.size() >= size && (best < 0 || b.size() <= p.free[best].size()) {
			best = i
		}
	}
	if best >= 0 {
		b := p.free[best]
		p.free = slices.Delete(p.free, best, best+1)
		return b
	}
	p.spend(size * typ.bytes())
	b := &buffer{storage: typ.Storage(), fixed: fixed}
	pick(typ, allocate[float32], allocate[float64], allocate[int64], allocate[string])(&b.Tensor, size)
	return b
}

func allocate[T element](t *Tensor, size int) { *storage[T](t) = make([]T, size) }
