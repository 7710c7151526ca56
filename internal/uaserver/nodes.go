package uaserver

import (
	"fmt"
	"strings"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
)

const (
	// machine is the object that holds the variables and methods.
	machine = "Machine"
	// inputsOf follows a method's name in the id of its list of arguments.
	inputsOf = ".InputArguments"
)

// node is what a client can learn of one.
type node struct {
	class      ua.NodeClass
	browseName *ua.QualifiedName
	// reference leads to it from its parent. It and the other two are standard ids.
	reference, definition, dataType uint32
	rank                            int32
	value                           *ua.DataValue
}

// name returns the name in the id of one of the machine's nodes, or "".
func name(n *ua.NodeID) string {
	if n.Namespace() != namespace || n.Type() != ua.NodeIDTypeString {
		return ""
	}
	return n.StringID()
}

func isStandard(n *ua.NodeID, number uint32) bool { return n.Namespace() == 0 && n.IntID() == number }

func good[T any](value T) *ua.DataValue {
	return &ua.DataValue{EncodingMask: ua.DataValueValue, Value: ua.MustVariant(value)}
}

func bad(status ua.StatusCode) *ua.DataValue {
	return &ua.DataValue{EncodingMask: ua.DataValueStatusCode, Status: status}
}

func (s *Server) node(n *ua.NodeID) (found node, known bool) {
	own := name(n)
	found = node{
		class: ua.NodeClassVariable, browseName: &ua.QualifiedName{NamespaceIndex: namespace, Name: own},
		reference: id.HasComponent, definition: id.BaseDataVariableType, dataType: id.Double, rank: -1,
	}
	standard := func(name string, dataType uint32, value *ua.DataValue) {
		found.browseName, found.dataType, found.value = &ua.QualifiedName{Name: name}, dataType, value
	}
	i, isVariable := s.index[own]
	_, isMethod := s.methods[own]
	owner, isInputs := strings.CutSuffix(own, inputsOf)
	switch {
	case i >= len(s.variables) && isVariable:
		found.value = good(s.controls[own].written)
	case isVariable && s.values[i] != nil:
		found.value = s.values[i]
	case isVariable:
		found.value = bad(ua.StatusBadWaitingForInitialData)
	case isMethod:
		found.class, found.definition = ua.NodeClassMethod, 0
	case isInputs && s.methods[owner].inputs > 0:
		standard("InputArguments", id.Argument, good(s.methods[owner].arguments()))
		found.reference, found.definition, found.rank = id.HasProperty, id.PropertyType, 1
	case own == machine:
		found.class, found.reference, found.definition = ua.NodeClassObject, id.Organizes, id.BaseObjectType
	case isStandard(n, id.ObjectsFolder):
		found.class, found.browseName = ua.NodeClassObject, &ua.QualifiedName{Name: "Objects"}
	case isStandard(n, id.Server_NamespaceArray):
		standard("NamespaceArray", id.String, good([]string{"http://opcfoundation.org/UA/", applicationURI, "urn:pipit:machine"}))
		found.rank = 1
	case isStandard(n, id.Server_ServerStatus_StartTime):
		standard("StartTime", id.UtcTime, good(s.started))
	case isStandard(n, id.Server_ServerStatus_CurrentTime):
		standard("CurrentTime", id.UtcTime, good(time.Now()))
	case isStandard(n, id.Server_ServerStatus_State):
		standard("State", id.ServerState, good(int32(ua.ServerStateRunning)))
	default:
		return node{}, false
	}
	return found, true
}

func (m method) arguments() []*ua.ExtensionObject {
	arguments := make([]*ua.ExtensionObject, m.inputs)
	for i := range arguments {
		arguments[i] = ua.NewExtensionObject(&ua.Argument{
			Name: fmt.Sprint("input", i+1), DataType: ua.NewNumericNodeID(0, id.Double), ValueRank: -1, Description: &ua.LocalizedText{},
		})
	}
	return arguments
}

func (s *Server) read(r *ua.ReadValueID) *ua.DataValue {
	n, known := s.node(r.NodeID)
	switch attribute := r.AttributeID; {
	case !known:
		return bad(ua.StatusBadNodeIDUnknown)
	case attribute == ua.AttributeIDNodeID:
		return good(r.NodeID)
	case attribute == ua.AttributeIDNodeClass:
		return good(int32(n.class))
	case attribute == ua.AttributeIDBrowseName:
		return good(n.browseName)
	case attribute == ua.AttributeIDDisplayName:
		return good(ua.NewLocalizedText(n.browseName.Name))
	case n.class != ua.NodeClassVariable:
	case attribute == ua.AttributeIDValue:
		return n.value
	case attribute == ua.AttributeIDDataType:
		return good(ua.NewNumericNodeID(0, n.dataType))
	case attribute == ua.AttributeIDValueRank:
		return good(n.rank)
	case attribute == ua.AttributeIDAccessLevel || attribute == ua.AttributeIDUserAccessLevel:
		if s.controls[name(r.NodeID)] != nil {
			return good(byte(ua.AccessLevelTypeCurrentRead | ua.AccessLevelTypeCurrentWrite))
		}
		return good(byte(ua.AccessLevelTypeCurrentRead))
	}
	return bad(ua.StatusBadAttributeIDInvalid)
}
