package extproc

import (
	"slices"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// This file says which headers pass from the client to a lane, and back.

// forProvider lists the client's headers that go to every lane in a call of api. Providers let headers pick a tier,
// a project or a deployment, and add new ones freely, so only what is known to be harmless passes.
func forProvider(api llmapi.API, name []byte) bool {
	switch string(name) {
	case "content-type", "content-length", "accept", "user-agent", "x-request-id", "x-forwarded-proto",
		"traceparent", "tracestate", "baggage":
		return true
	}
	return isPseudo(name) || api.ForwardsHeader(name)
}

// forClient lists the provider's headers that go on. The rest would tell of its account, its limits
// or its address; and its content-length and content-encoding may not hold once Spillway has read the body.
func forClient(name []byte) bool {
	switch string(name) {
	case "content-type", "transfer-encoding", "cache-control", "date", "allow",
		"retry-after", "retry-after-ms", "x-should-retry", "x-accel-buffering":
		return true
	}
	return isPseudo(name) || llmapi.IsResponseHeader(name)
}

// goesBack reports whether the client gets one of the headers of a lane's answer.
func goesBack(answer *call.Answer, h header) bool {
	return (forClient(h.name) || answer.ReturnsHeader(h.name)) && !answer.QuotesSecret(h.value)
}

// readLaneHeaders copies the client's headers that some lane forwards or replaces. The call's own lanes
// are not known until its body has been read.
func readLaneHeaders(m *message, api llmapi.API, wanted *catalog.HeaderSet) (kept []call.ClientHeader) {
	for _, h := range m.headers {
		if !wanted.Has(h.name) {
			continue
		}
		earlier := slices.IndexFunc(kept, func(k call.ClientHeader) bool { return k.Name == string(h.name) })
		if earlier >= 0 {
			kept[earlier].Value += ", " + string(h.value)
			continue
		}
		kept = append(kept, call.ClientHeader{
			Name: string(h.name), Value: string(h.value), ForEveryLane: forProvider(api, h.name),
		})
	}
	return kept
}

// forLane leaves a request with the client's headers that lane gets, and with none of another lane's.
func (e edit) forLane(c *call.Call, lane *catalog.Lane) edit {
	remove, set := c.HeadersFor(lane)
	for _, name := range remove {
		e = e.remove([]byte(name))
	}
	for _, h := range set {
		e = e.set(h.Name, h.Value)
	}
	return e
}

func isPseudo(name []byte) bool { return len(name) > 0 && name[0] == ':' }

// removeOthers removes from m's headers those that keep does not list.
func (e edit) removeOthers(m *message, keep func(header) bool) edit {
	for _, h := range m.headers {
		if !keep(h) {
			e = e.remove(h.name)
		}
	}
	return e
}
