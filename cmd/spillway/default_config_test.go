package main

import (
	"os"
	"strings"
	"testing"
)

func TestCommandsFindTheFileThatInitWrote(t *testing.T) {
	t.Chdir(t.TempDir())
	expect := func(want string, args ...string) {
		t.Helper()
		var out strings.Builder
		Main(t.Context(), args, &out, &out)
		if !strings.Contains(out.String(), want) {
			t.Errorf("%v printed %q, want %q", args, out.String(), want)
		}
	}
	for _, command := range []string{"check", "doctor", "run"} {
		expect("there is no spillway.yaml in this folder; write one with `spillway init`", command)
	}

	expect("Wrote spillway.yaml", "init", "--url", "http://models.example/v1", "--model", "m")
	expect("spillway.yaml is valid", "check")

	if err := os.WriteFile(defaultConfig, []byte("version: 1\nservcies: []\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect("spillway.yaml:2: unknown key `servcies`", "run")
}

func TestAMissingFlagLeadsToTheHelp(t *testing.T) {
	for want, args := range map[string][]string{
		"\"term\" not set; see `spillway reservations buy --help`": {"reservations", "buy", "pool", "--units", "50"},
		"[model service] is required; see `spillway plan --help`":  {"plan"},
	} {
		var out strings.Builder
		if status := Main(t.Context(), args, &out, &out); status != 1 || !strings.Contains(out.String(), want) {
			t.Errorf("status %d: %s, want %s", status, out.String(), want)
		}
	}
}
