package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const soakStreams = 5000

// soak keeps soakStreams streams open while the configuration changes each second, in its limits,
// its routes, its keys and its clusters. It calls sample after each change, and fails if a stream is cut.
func soak(tb testing.TB, start func(testing.TB, string, ...string) *gateway, changes int, sample func(g *gateway)) {
	const eventEvery = 2 * time.Second
	over := make(chan struct{})
	model := serve(tb, simulator.New(simulator.Options{Hook: func(c *simulator.Call) simulator.Behaviour {
		if strings.Contains(c.Body, "short") {
			return simulator.Behaviour{PerToken: 50 * time.Millisecond}
		}
		// The gate keeps a stream open to the end, however slow the changes are.
		return simulator.Behaviour{OutputTokens: changes / 2, PerToken: eventEvery, Gate: over, GateAfter: changes / 2}
	}}))
	yaml := func(change int) string {
		return fmt.Sprintf(`
endpoints:
  - {name: first, model: m, url: '%[1]s/%[2]d/v1', upstream_key: key-%[2]d}
  - {name: second, model: m, url: '%[1]s/v1', upstream_key: key-%[2]d}
services:
  - {name: chat, can_query: [everyone], destinations: [first], fallbacks: [second], rate_limits: {user_default: {tpm: 10000000%[2]d}}}
  - {name: extra-%[2]d, can_query: [everyone], destinations: [second]}`, model.URL, change)
	}
	g := start(tb, yaml(0))
	sample(g)

	var opened, streams sync.WaitGroup
	stream := func(prompt string, begun func()) {
		resp, err := open(tb.Context(), http.MethodPost, g.URL+chatPath, ana, promptBody("chat", prompt, `"stream":true`))
		begun()
		if r := finish(resp, err); r.Status != http.StatusOK || r.Err != nil || !strings.HasSuffix(r.Body, "[DONE]\n\n") {
			tb.Errorf("a stream was cut: %v", r)
		}
	}
	opened.Add(soakStreams)
	for i := range soakStreams {
		streams.Go(func() {
			time.Sleep(time.Duration(i) * eventEvery / soakStreams)
			stream("long", opened.Done)
		})
	}
	// Others begin and end all the while.
	for range 50 {
		streams.Go(func() {
			for !closed(over) && !tb.Failed() {
				stream("short", func() {})
			}
		})
	}
	opened.Wait()
	for change := 1; change <= changes && !tb.Failed(); change++ {
		next := time.After(time.Second)
		g.edit(yaml(change))
		sample(g)
		<-next
	}
	close(over)
	streams.Wait()
	testenv.Eventually(tb, "every call to be recorded", func() bool { return g.metric("spillway_calls_live") == 0 })
	testenv.Eventually(tb, "the retired clusters to go", func() bool { return strings.Count(g.envoyAdmin("/clusters"), "added_via_api::true") == 3 })
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestNoStreamIsCutByChangesUnderLoad(t *testing.T) {
	var most float64
	soak(t, startOnWarmEnvoy, 10, func(g *gateway) { most = max(most, g.metric("spillway_calls_live")) })
	if most < soakStreams {
		t.Errorf("at most %v streams were open at once", most)
	}
}

const megabyte = 1 << 20

func resident(tb testing.TB, pid int) float64 { return float64(processStat(tb, pid).ResidentMemory()) }

// BenchmarkSoak reports resident memory: when idle, for each open stream, and how it drifts from the
// second quarter of a three-minute soak to the last.
func BenchmarkSoak(b *testing.B) {
	const changes = 180
	defer func(usual time.Duration) { client.Timeout = usual }(client.Timeout)
	client.Timeout = 10 * time.Minute
	var own, envoy, heap []float64
	soak(b, startGateway, changes, func(g *gateway) {
		own, envoy = append(own, resident(b, g.cmd.Process.Pid)), append(envoy, resident(b, g.envoyPID()))
		// The collector's goal follows the live heap, where resident memory also counts garbage.
		heap = append(heap, g.metric("go_memstats_next_gc_bytes"))
	})
	if b.Failed() {
		return
	}
	drift := func(samples []float64) float64 {
		return median(slices.Clone(samples[3*changes/4:])) / median(slices.Clone(samples[changes/4:changes/2]))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own[0]/megabyte, "idle-MB")
	b.ReportMetric((slices.Max(own)-own[0])/soakStreams/1024, "KB/stream")
	b.ReportMetric(drift(own), "drift")
	b.ReportMetric(drift(heap), "live-heap-drift")
	b.ReportMetric(drift(envoy), "envoy-drift")
}

// BenchmarkLargeRequestMemory reports how many times over Spillway holds a request of the largest size, at its
// peak. With -benchtime above 1x that includes earlier requests that await the collector.
func BenchmarkLargeRequestMemory(b *testing.B) {
	model := startBenchModel(b, simulator.Options{})
	b.Run("passed", func(b *testing.B) { measureLargeRequest(b, startGateway(b, model.everythingOn())) })
	b.Run("translated", func(b *testing.B) { measureLargeRequest(b, startGateway(b, model.onlyMessages())) })
}

func measureLargeRequest(b *testing.B, g *gateway) {
	peak := func() float64 {
		process, err := procfs.NewProc(g.cmd.Process.Pid)
		check(b, err)
		status, err := process.NewStatus()
		check(b, err)
		return float64(status.VmHWM)
	}
	g.chat(ana, "chat").expect(b, http.StatusOK)
	before, body := peak(), conversation(31*megabyte)
	for b.Loop() {
		g.post(ana, chatPath, body).expect(b, http.StatusOK)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((peak()-before)/float64(len(body)), "copies")
}
