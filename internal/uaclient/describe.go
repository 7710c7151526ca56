package uaclient

import (
	"cmp"
	"context"
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// describe reads the variables that browsing has found.
func (s *Session) describe(ctx context.Context, found []*branch) ([]Variable, error) {
	var nodes, properties []*ua.NodeID
	for _, b := range found {
		if nodes = append(nodes, b.id); b.units != nil {
			properties = append(properties, b.units)
		}
	}
	values, err := s.read(ctx, nodes, ua.AttributeIDValue, ua.AttributeIDDataType)
	if err != nil {
		return nil, err
	}
	units, err := s.read(ctx, properties, ua.AttributeIDValue)
	if err != nil {
		return nil, err
	}
	variables := make([]Variable, len(found))
	for i, b := range found {
		value := values[2*i]
		v := Variable{Node: s.format(b.id), Path: b.path, Type: typeName(value.Variant, values[2*i+1].Variant), Value: value.JSON(), Structure: value.Opaque}
		if !quality(value.Status).Good() {
			v.Status = statusName(value.Status)
		}
		if b.units != nil {
			v.Unit, units = unitCode(units[0].Variant), units[1:]
		}
		variables[i] = v
	}
	return variables, nil
}

// format names a namespace by its URI, since its index may change with the PLC's program.
func (s *Session) format(node *ua.NodeID) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index := int(node.Namespace()); index > 0 && index < len(s.namespaces) {
		return wire.FormatNode(node, s.namespaces[index])
	}
	return node.String()
}

func statusName(status ua.StatusCode) string {
	return cmp.Or(strings.TrimPrefix(ua.StatusCodes[status&^0xFFFF].Name, "Status"), status.Error())
}

// typeName is that of the value, or without one, the declared.
func typeName(value, declared wire.Variant) string {
	name := wire.TypeName(value.Type)
	if dataType, ok := wire.As[*ua.NodeID](declared, ua.TypeIDNodeID, false); value.Opaque {
		name = "Structure"
	} else if ok && value.Type == ua.TypeIDNull && dataType.Namespace() == 0 {
		name = id.Name(dataType.IntID())
	}
	if value.Array {
		name += "[]"
	}
	return name
}

var cefactCode = regexp.MustCompile(`^[A-Z0-9]{2,3}$`)

// unitCode unpacks the letters that the standard keeps in a unit's number.
func unitCode(units wire.Variant) string {
	structure, _ := wire.As[wire.Structure](units, ua.TypeIDExtensionObject, false)
	unit, err := wire.Decode[ua.EUInformation](structure.Body)
	code := strings.TrimLeft(string(binary.BigEndian.AppendUint32(nil, uint32(unit.UnitID))), "\x00")
	if err != nil || !strings.HasSuffix(unit.NamespaceURI, "/un/cefact") || !cefactCode.MatchString(code) {
		return ""
	}
	return code
}
