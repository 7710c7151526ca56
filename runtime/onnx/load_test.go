package onnx_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

// passThrough returns a model whose output is the value x, which source defines.
func passThrough(source ...pb) []byte {
	return modelFile(13, slices.Concat(source...), output("x", onnx.Float32))
}

// floatNode returns a model of one node that computes floats.
func floatNode(opType string, opset int, in args, fields ...pb) []byte {
	return oneNode(opType, opset, in, onnx.Float32, fields...)
}

// The keys of these tables are what the error must say.
var (
	unsupportedModels = map[string][]byte{
		"operators: Det, acme.Relu": passThrough(
			graphNode("Relu", nil, "a", text(7, "acme")), graphNode("If", nil, "x", graphAttr("then_branch", graphNode("Det", nil, "b")))),
		"opset 6 of ai.onnx: export with 7 to 26":  floatNode("Relu", 6, args{m23}),
		"opset 27 of ai.onnx":                      floatNode("Relu", 27, args{m23}),
		`(Add): unsupported attribute "broadcast"`: floatNode("Add", 13, args{m23, m23}, intAttr("broadcast", 1)),
		`value 2 of attribute "transA"`:            floatNode("Gemm", 13, args{m23, m32}, intAttr("transA", 2)),
		`value "mirror" of attribute "mode"`:       floatNode("Pad", 13, args{m23, list(0, 0, 0, 0)}, textAttr("mode", "mirror")),
		"(Cast): unsupported data type bfloat16":   floatNode("Cast", 13, args{m23}, intAttr("to", 16)),
		"(Conv): unsupported data type int64":      floatNode("Conv", 13, args{list(1), list(1)}),
		"unsupported input 2 in opset 13":          floatNode("Add", 13, args{m23, m23, m23}),
		"output 1 of MaxPool":                      passThrough(input("a", onnx.Float32), graphNode("MaxPool", []string{"a"}, "y", text(2, "x"))),
		`input "x": unsupported data type uint64`:  passThrough(input("x", 13)),
		"data type DataType(99)":                   passThrough(input("x", 99)),
		"sparse tensor":                            passThrough(nested(15)),
		"not a tensor":                             passThrough(nested(11, text(1, "x"), nested(2, nested(4)))),
	}
	brokenModels = map[string][]byte{
		"the model is empty":                   {},
		"corrupt, truncated or not ONNX":       []byte("version https://git-lfs.github.com/spec/v1\n"),
		"field 7 has wire type 0":              varints(7, 1),
		"no graph with outputs":                modelFile(13),
		"ends inside a float":                  passThrough(initializer("x", text(4, "abc"))),
		"got 3 bytes, want 4":                  passThrough(initializer("x", varints(2, 1), text(9, "abc"))),
		"got 4 bytes, want 24 for shape [2 3]": passThrough(initializer("x", tensorFields(floats(dims{2, 3}, 1)))),
		"shape [-2] has a negative dimension":  passThrough(initializer("x", tensorFields(floats(dims{-2})))),
		"[0 65536 65536] is over the limit":    passThrough(initializer("x", tensorFields(zeros(0, 1<<16, 1<<16)))),
		"[1073741824] is over the limit":       passThrough(input("x", onnx.Float32, nested(2, nested(1, varints(1, 1<<30))))),
		`"x" is defined twice`:                 passThrough(input("x", onnx.Float32), graphNode("Relu", []string{"x"}, "x")),
		`"x" is used before it is defined`:     passThrough(graphNode("Relu", []string{"x"}, "x")),
		"as float32 but computed as int64":     passThrough(input("x", onnx.Int64)),
		"input 1 is missing":                   floatNode("Add", 13, args{m23}),
		`"alpha" has the wrong type`:           floatNode("LeakyRelu", 13, args{m23}, intAttr("alpha", 1)),
		"axis 1 is given twice":                floatNode("Transpose", 13, args{m23}, intsAttr("perm", 1, 1)),
		"must be loaded from its path":         passThrough(external("w.bin")),
		"nest more than 32 deep":               append(passThrough(graphNode("F", nil, "x")), nested(25, text(1, "F"), nested(7, text(4, "F")))...),
		"a tree has a cycle": floatNode("TreeEnsembleRegressor", 13, args{m23}, mlDomain, intsAttr("nodes_treeids", 0), intsAttr("nodes_nodeids", 0),
			attr("nodes_modes", 8, text(9, "BRANCH_LT")), intsAttr("nodes_featureids", 0), floatsAttr("nodes_values", 0),
			intsAttr("nodes_truenodeids", 0), intsAttr("nodes_falsenodeids", 0)),
		"exactly one attribute":      floatNode("Constant", 13, nil),
		"got 0 offsets and 1 scales": floatNode("Scaler", 13, args{m23}, mlDomain, floatsAttr("scale", 1)),
	}
)

func TestParseRefuses(t *testing.T) {
	for unsupported, models := range map[bool]map[string][]byte{true: unsupportedModels, false: brokenModels} {
		for want, data := range models {
			t.Run(want, func(t *testing.T) {
				m, err := onnx.Parse(data)
				if unsupported && err == nil && !m.Interpreted() {
					return // with the build tag, ONNX Runtime has taken it
				}
				checkError(t, err, want)
				if unsupported {
					checkError(t, err, "in ONNX Runtime")
				}
				if errors.Is(err, errors.ErrUnsupported) != unsupported {
					t.Errorf("errors.Is(%v, ErrUnsupported) is not %t", err, unsupported)
				}
			})
		}
	}
}

func TestParseRefusesTruncations(t *testing.T) {
	data := readTestdata(t, "mlp_ae_op13.onnx")
	for n := 0; n < len(data); n += 7 {
		if _, err := onnx.Parse(data[:n]); err == nil {
			t.Fatalf("accepted the first %d of %d bytes", n, len(data))
		}
	}
}

func TestParseLimitsWhatASmallFileExpandsTo(t *testing.T) {
	_, err := onnx.Parse(slices.Repeat(nested(14), 3<<20))
	checkError(t, err, "decoding the model needs more than the limit of 512 MiB")
}

func TestParseDoesNotRetainData(t *testing.T) {
	data := passThrough(initializer("x", varints(2, 1), nested(9, pb{0, 0, 0x80, 0x3f})))
	m := mustParse(t, data)
	clear(data)
	checkRun(t, m, floats(nil, 1))
}

func TestWeightsListedAsInputsAreNotPorts(t *testing.T) {
	checkRun(t, mustParse(t, passThrough(initializer("x", tensorFields(m23)), input("x", onnx.Float32))), m23)
}

func TestUint32WeightsInTheirOwnField(t *testing.T) {
	weights := initializer("x", varints(1, 2), varints(2, onnx.Uint32), varints[int64](11, 7, 1<<32-1))
	checkRun(t, mustParse(t, modelFile(13, weights, output("x", onnx.Uint32))), list(7, 1<<32-1))
}

func TestMetadata(t *testing.T) {
	m := mustParse(t, append(passThrough(input("x", onnx.Float32)), nested(14, text(1, "threshold"), text(2, "0.25"))...))
	if got, ok := m.Metadata("threshold"); got != "0.25" || !ok {
		t.Errorf("got %q, %t, want 0.25", got, ok)
	}
	if got, ok := m.Metadata("window"); ok {
		t.Errorf("got %q for a key that is not there", got)
	}
}

func TestLoadRefusesFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	if _, err := onnx.Load(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 256<<20+1)); err != nil {
		t.Fatal(err)
	}
	_, err := onnx.Load(path)
	checkError(t, err, "model.onnx: the model is over the limit of 256 MiB")
}
