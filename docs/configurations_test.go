package docs_test

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pipit-fn/pipit/internal/config"
)

// judge returns the loader's verdict on a configuration, and the published schema's.
func judge(t *testing.T, text string) (loader, schema error) {
	t.Helper()
	for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
		t.Setenv(variable[1], "set")
	}
	_, loader = config.Parse("pipit.yaml", text, config.Sections...)
	published, err := jsonschema.NewCompiler().Compile("../pipit.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	if err != nil {
		t.Fatal(err)
	}
	return loader, published.Validate(value)
}

func TestConfigurationsLoadAndFitTheSchema(t *testing.T) {
	var texts []string
	for _, page := range pages() {
		if strings.Contains(read(t, page), "```yaml") && page != "topology.md" { // whose ground stations are no configuration
			texts = append(texts, blocks(t, page, "yaml")...)
		}
	}
	deployed, _ := filepath.Glob("../deploy/kubernetes/base/config/*.yaml")
	for _, path := range append(deployed, "../deploy/compose/pipit.yaml") {
		texts = append(texts, read(t, path))
	}
	for _, text := range texts {
		if loader, schema := judge(t, text); loader != nil || schema != nil {
			t.Errorf("the loader says %v, and the schema %v, of:\n%s", loader, schema, text)
		}
	}
}

func TestTheSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	for _, text := range []string{
		"brokr: {}", "broker: {uri: x}", "machines: {}", "gateway: {keep: 5}", "proxy: {maxInFlight: many}",
		"proxy: {learn: maybe}", "functions: [{name: a, label: fast}]", "functions: [{name: a, settings: {b: [1]}}]",
	} {
		if loader, schema := judge(t, text); loader == nil || schema == nil {
			t.Errorf("the loader says %v, and the schema %v, of %s", loader, schema, text)
		}
	}
}
