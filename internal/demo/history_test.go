package demo

import (
	"slices"
	"testing"

	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

func TestAPriorityCallThatSpillsFromOwnedCapacityFoundItsReservedLaneFull(t *testing.T) {
	c := catalogtest.Build(t, `
version: 1
endpoints:
  - {name: gpus, model: m, url: "http://gpus.example", capacity: owned, tpm: 1000}
  - {name: hosted, model: m, url: "http://hosted.example", priority: {}}
services:
  - {name: chat, destinations: [gpus], fallbacks: [hosted]}
`)
	call := &ledger.Call{
		Service: "chat", Endpoint: "hosted", TierAsked: "priority", Tier: "priority", Ending: ledger.Complete,
	}
	empty := map[string]*reservedPool{"gpus": {}}

	want := []ledger.Offer{
		{Endpoint: "gpus", Tier: "reserved", Result: ledger.LaneNoRoom},
		{Endpoint: "hosted", Tier: "priority", Result: ledger.LaneServed},
	}
	if got := fitted(call, c, empty).Lanes; !slices.Equal(got, want) {
		t.Errorf("the call met the lanes %v, want %v", got, want)
	}
}
