package planner

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

// writeTraffic writes about 28 calls a second, which spill nothing from about 2,000 units of model.
func writeTraffic(w io.Writer, calls int) error {
	random, at, out := rand.New(rand.NewPCG(1, 2)), today, bufio.NewWriter(w)
	fmt.Fprintln(out, "TIMESTAMP,ContextTokens,GeneratedTokens")
	for range calls {
		at = at.Add(time.Duration(random.ExpFloat64() * float64(36500*time.Microsecond)))
		fmt.Fprintf(out, "%s,%d,%d\n", at.Format("2006-01-02 15:04:05.0000000"), random.IntN(2000), random.IntN(400))
	}
	return out.Flush()
}

// benchmarkPlan reads calls from CSV, and times their plan. Its memory is all that the process has
// taken from the system, so run it alone.
func benchmarkPlan(b *testing.B, calls int) {
	r, w := io.Pipe()
	go func() { w.CloseWithError(writeTraffic(w, calls)) }()
	recorded, err := trace.Read(b.Context(), r, trace.Options{})
	if err != nil {
		b.Fatal(err)
	}
	c, sizes := catalogtest.Build(b, model), 0
	for b.Loop() {
		p, err := NewPlan(b.Context(), c, recorded, PlanRequest{Model: "m"})
		if err != nil {
			b.Fatal(err)
		}
		sizes = len(p.Options)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(sizes), "sizes")
	b.ReportMetric(float64(b.N*calls*sizes)/b.Elapsed().Seconds()/float64(runtime.GOMAXPROCS(0)), "replays/s/core")
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
}

func BenchmarkPlan(b *testing.B) { benchmarkPlan(b, 100_000) }

func BenchmarkPlanTenMillion(b *testing.B) {
	if testing.Short() {
		b.Skip("takes minutes")
	}
	benchmarkPlan(b, 10_000_000)
}

// BenchmarkForecastOfManyEndpoints has 100 reserved endpoints with a few calls each, among 100,000 principals.
func BenchmarkForecastOfManyEndpoints(b *testing.B) {
	var models, endpoints, services, users strings.Builder
	var recorded trace.Builder
	for i := range 100 {
		fmt.Fprintf(&models, "\n  - {name: m%d, price: {input: 1, output: 2}, unit: {tokens_per_minute: 1000}}", i)
		fmt.Fprintf(&endpoints, "\n  - {name: shared%d, model: m%[1]d, url: 'http://a.example'}", i)
		fmt.Fprintf(&endpoints, "\n  - {name: pool%d, model: m%[1]d, url: 'http://a.example', capacity: reserved, "+
			"reservations: [{name: r, units: 50, term: 1_month, start: %s}]}", i, today.Format(time.DateOnly))
		fmt.Fprintf(&services, "\n  - {name: s%d, destinations: [pool%[1]d], fallbacks: [shared%[1]d]}", i)
		for n := range 100 {
			call := trace.Call{At: today.Add(time.Duration(n) * time.Minute).UnixNano(), Input: 1000, Output: 100}
			if err := recorded.Add(call, trace.Origin{Service: fmt.Sprint("s", i), Principal: fmt.Sprint("user:u", n)}); err != nil {
				b.Fatal(err)
			}
		}
	}
	for i := range 100_000 {
		fmt.Fprintf(&users, "\n  - {name: u%d}", i)
	}
	c := catalogtest.Build(b, fmt.Sprintf("models:%s\nendpoints:%s\nservices:%s\nusers:%s", &models, &endpoints, &services, &users))
	calls := recorded.Trace()
	for b.Loop() {
		f, err := NewForecast(b.Context(), c, calls, ForecastRequest{At: today})
		if err != nil || len(f.Expiries) != 100 {
			b.Fatal(f, err)
		}
	}
}
