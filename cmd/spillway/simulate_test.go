package main

import (
	"io"
	"net"
	"strings"
	"testing"
)

// The tutorial's test, in the integration module, has it answer calls and stops it.
func TestSimulateNamesTheFlagToChange(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for flags, want := range map[string]string{
		"--output-tokens 0":                 "--output-tokens must be from 1 to 100000",
		"--output-tokens 100001":            "--output-tokens must be from 1 to 100000",
		"--listen " + taken.Addr().String(): "choose another address with --listen",
	} {
		var said strings.Builder
		status := Main(t.Context(), strings.Fields("simulate "+flags), io.Discard, &said)
		if status != 1 || !strings.Contains(said.String(), want) {
			t.Errorf("simulate %s: status %d: %s", flags, status, &said)
		}
	}
}
