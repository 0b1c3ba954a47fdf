package config

import (
	"bytes"
	"os"
	"testing"
)

const schemaFile = "../../examples/spillway.schema.json"

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSchemaFileIsCurrent(t *testing.T) {
	if want, err := Schema(); err != nil || !bytes.Equal(read(t, schemaFile), want) {
		t.Errorf("run `go generate ./cmd/spillway` (%v)", err)
	}
}
