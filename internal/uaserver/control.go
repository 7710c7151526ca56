package uaserver

import (
	"errors"

	"github.com/gopcua/opcua/ua"
)

// control is a variable that clients may write.
type control struct {
	write   func(value float64) error
	written float64
}

type method struct {
	inputs int
	call   func(args []float64) ([]float64, error)
}

// OnWrite makes a Double variable writable. One that is not among [New]'s reads as
// what was last written, and each scan reports that. An error refuses the value, as BadOutOfRange unless it is a ua.StatusCode.
func (s *Server) OnWrite(variable string, write func(value float64) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.controls[variable] = &control{write: write}
	if _, known := s.index[variable]; !known {
		s.index[variable], s.values = len(s.values), append(s.values, nil)
		s.setpoints = append(s.setpoints, variable)
	}
}

// OnCall gives the object NodeID("Machine") a method with so many Double inputs.
// An error refuses the call, as BadInvalidState unless it is a ua.StatusCode.
func (s *Server) OnCall(name string, inputs int, call func(args []float64) ([]float64, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.methods[name] = method{inputs, call}
}

// unlocked runs the machine's own code, which may wait for a scan, without the server's lock.
func (s *Server) unlocked(refusal ua.StatusCode, run func() error) ua.StatusCode {
	s.mu.Unlock()
	defer s.mu.Lock()
	err := run()
	if err == nil {
		return ua.StatusOK
	}
	errors.As(err, &refusal)
	return refusal
}

func (s *Server) write(w *ua.WriteValue) ua.StatusCode {
	c := s.controls[name(w.NodeID)]
	value, isDouble := w.Value.Value.Value().(float64)
	switch _, known := s.node(w.NodeID); {
	case !known:
		return ua.StatusBadNodeIDUnknown
	case c == nil || w.AttributeID != ua.AttributeIDValue:
		return ua.StatusBadNotWritable
	case !isDouble:
		return ua.StatusBadTypeMismatch
	}
	status := s.unlocked(ua.StatusBadOutOfRange, func() error { return c.write(value) })
	if status == ua.StatusOK {
		c.written = value
	}
	return status
}

func (s *Server) call(req *ua.CallMethodRequest) *ua.CallMethodResult {
	m, known := s.methods[name(req.MethodID)]
	switch {
	case name(req.ObjectID) != machine:
		return &ua.CallMethodResult{StatusCode: ua.StatusBadNodeIDUnknown}
	case !known:
		return &ua.CallMethodResult{StatusCode: ua.StatusBadMethodInvalid}
	case len(req.InputArguments) < m.inputs:
		return &ua.CallMethodResult{StatusCode: ua.StatusBadArgumentsMissing}
	case len(req.InputArguments) > m.inputs:
		return &ua.CallMethodResult{StatusCode: ua.StatusBadTooManyArguments}
	}
	var args, results []float64
	for _, arg := range req.InputArguments {
		value, isDouble := arg.Value().(float64)
		if !isDouble {
			return &ua.CallMethodResult{StatusCode: ua.StatusBadInvalidArgument}
		}
		args = append(args, value)
	}
	status := s.unlocked(ua.StatusBadInvalidState, func() (err error) {
		results, err = m.call(args)
		return err
	})
	return &ua.CallMethodResult{StatusCode: status, OutputArguments: each(results, func(r float64) *ua.Variant { return ua.MustVariant(r) })}
}
