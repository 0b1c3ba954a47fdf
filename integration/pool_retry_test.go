package integration

import (
	"net/http"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

// A retry searches Envoy's hash table from where the conversation falls in it. Some names leave long stretches
// of that table without their replica. This one was picked for that, and the proxy lets a replica have any name.
func TestRetryFindsTheOnlyFreeReplicaWhateverItsName(t *testing.T) {
	t.Parallel()
	const unevenlySpread = "gpu-269474.test"
	replicas := startPool(t, 2, simulator.Options{})
	busy, free := replicas[0], replicas[1]
	busy.behave(always(simulator.Behaviour{Status: http.StatusTooManyRequests}))
	proxy := &connectProxy{addresses: map[string]string{
		"a.test:80":            busy.Listener.Addr().String(),
		"b.test:80":            busy.Listener.Addr().String(),
		unevenlySpread + ":80": free.Listener.Addr().String(),
	}}
	g := startPoolGateway(t, startProvider(t, simulator.Options{}), proxy)
	g.add("uneven", []string{"http://a.test", "http://b.test", "http://" + unevenlySpread})

	for conversation := range 100 {
		g.converse("uneven", conversation, "hi").expect(t, http.StatusOK, "x-spillway-endpoint", "uneven")
	}
}
