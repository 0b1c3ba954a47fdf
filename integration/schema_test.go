package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

// This test is in this module so that the product does not depend on a validator.
func TestSchemaAcceptsTheExamplesAndRefusesSlips(t *testing.T) {
	t.Parallel()
	compiled, err := jsonschema.NewCompiler().Compile("../examples/spillway.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var document any
		// Editors take a date for a string.
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "start: ", "start: on ")), &document); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(document)
	}
	examples, _ := filepath.Glob("../examples/*.yaml")
	for _, path := range examples {
		if err := validate(repoFile(t, strings.TrimPrefix(path, "../"))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	full := repoFile(t, "examples/full.yaml")
	if err := validate(strings.Replace(full, "tpm: 2000000", "tpm: ${TPM}", 1)); err != nil {
		t.Error(err)
	}
	for old, slip := range map[string]string{"tpm: 2000000": "tmp: 1", "vllm": "vlm", "30s": "soon", "version: 1": "", "qpm: 60": "qpm: many"} {
		if validate(strings.Replace(full, old, slip, 1)) == nil {
			t.Errorf("%q for %q was accepted", slip, old)
		}
	}
}
