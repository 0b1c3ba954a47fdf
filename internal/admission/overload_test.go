package admission_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// running are the calls that are yet to settle, soonest first.
type running []flight

type flight struct {
	end    time.Time
	ticket *admission.Ticket
	used   billing.Usage
}

func (r *running) add(end time.Time, ticket *admission.Ticket, used billing.Usage) {
	at, _ := slices.BinarySearchFunc(*r, end, func(f flight, end time.Time) int { return f.end.Compare(end) })
	*r = slices.Insert(*r, at, flight{end, ticket, used})
}

func (r *running) of(user string) (calls int) {
	for _, f := range *r {
		if f.ticket.Caller.Name == user {
			calls++
		}
	}
	return calls
}

// runUntil moves the clock, settling calls as they end.
func (w *world) runUntil(r *running, until time.Time) {
	for ; len(*r) > 0 && !(*r)[0].end.After(until); *r = (*r)[1:] {
		w.now = (*r)[0].end
		w.settle((*r)[0].ticket, (*r)[0].used)
	}
	w.now = until
}

type arrival struct {
	at   time.Duration
	used billing.Usage
}

type traffic []arrival

func (tr traffic) minutes() float64 { return tr[len(tr)-1].at.Minutes() }

func (tr traffic) tpm() (total float64) {
	for _, a := range tr {
		total += float64(a.used.Total())
	}
	return total / tr.minutes()
}

// eachTraffic runs a test on an hour of generated traffic, and on the named production traces when they are at hand.
func eachTraffic(t *testing.T, test func(t *testing.T, name string, tr traffic), traces ...string) {
	testenv.Bulk(t)
	t.Run("generated", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		var tr traffic
		for at := time.Duration(0); at < time.Hour; at += time.Duration(random.ExpFloat64() * float64(200*time.Millisecond)) {
			tr = append(tr, arrival{at, billing.Usage{Input: 1 + int64(random.ExpFloat64()*1000), Output: 1 + int64(random.ExpFloat64()*200)}})
		}
		test(t, "generated", tr)
	})
	for _, name := range traces {
		t.Run(name, func(t *testing.T) { test(t, name, readTrace(t, name)) })
	}
}

func readTrace(t *testing.T, name string) (tr traffic) {
	file, err := os.Open(testenv.Shared(t, "traces/AzureLLMInferenceTrace_"+name+".csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	start, _ := time.Parse(time.DateTime, rows[1][0])
	for _, row := range rows[1:] {
		at, _ := time.Parse(time.DateTime, row[0])
		input, _ := strconv.ParseInt(row[1], 10, 64)
		output, _ := strconv.ParseInt(row[2], 10, 64)
		tr = append(tr, arrival{at.Sub(start), billing.Usage{Input: input, Output: output}})
	}
	return tr
}

// tally is what one class of calls was offered and served.
type tally struct{ offered, served, tokens, downgraded float64 }

func (c *tally) rate() float64 { return c.served / c.offered }

// class is a kind of caller, with its part of the traffic and the tier that counts as served.
type class struct {
	user string
	part float64
	tier billing.Tier
}

// lasts is 0.5 s, and 25 ms for each output token.
func lasts(u billing.Usage) time.Duration {
	return 500*time.Millisecond + time.Duration(u.Output)*time.Second/40
}

// replay deals the traffic out among classes.
// The figures are the mean of several deals, since on bursty traffic one deal is largely luck.
func (w *world) replay(tr traffic, classes ...class) []tally {
	tallies := make([]tally, len(classes))
	const deals = 8
	for deal := range uint64(deals) {
		fresh := *w
		fresh.engine = admission.New(bucket.NewSet())
		fresh.deal(rand.New(rand.NewPCG(deal, deal)), tr, classes, tallies)
	}
	for i := range tallies {
		tallies[i].tokens /= deals
		tallies[i].downgraded /= deals
	}
	return tallies
}

func (w *world) deal(random *rand.Rand, tr traffic, classes []class, tallies []tally) {
	start, calls := w.now, &running{}
	for _, a := range tr {
		w.runUntil(calls, start.Add(a.at))
		i, roll := 0, random.Float64()
		for ; i < len(classes)-1 && roll >= classes[i].part; i++ {
			roll -= classes[i].part
		}
		tallies[i].offered++
		ticket := w.call(classes[i].user, a.used.Input, unbounded, askingFor(classes[i].tier))
		if !ticket.Admitted() {
			continue
		}
		calls.add(w.now.Add(lasts(a.used)), ticket, a.used)
		if ticket.Lane().Tier == classes[i].tier {
			tallies[i].served++
			tallies[i].tokens += float64(a.used.Total())
		} else {
			tallies[i].downgraded += float64(a.used.Total())
		}
	}
}

func atLeast(t *testing.T, what string, got, want float64) {
	t.Helper()
	if t.Logf("%s: %.2f%%", what, 100*got); got < want {
		t.Errorf("%s is %.2f%%, want at least %.2f%%", what, 100*got, 100*want)
	}
}

func TestOverloadAdmitsTheLimitAndNoMore(t *testing.T) {
	eachTraffic(t, func(t *testing.T, _ string, tr traffic) {
		for _, part := range []float64{0.05, 0.1, 0.25, 0.5} {
			tpm := int(part * tr.tpm())
			w := newWorld(t, limited(fmt.Sprintf(`{service: {tpm: %d}}`, tpm)))
			used := w.replay(tr, class{"ana", 1, billing.Standard})[0].tokens / (float64(tpm) * (tr.minutes() + 1))
			atLeast(t, fmt.Sprintf("admitted of a limit at %v of demand", part), used, 0.98)
			if used > 1.001 {
				t.Errorf("%.3f%% of the bound was admitted", 100*used)
			}
		}
	}, "conv")
}

func halfCapacity(t *testing.T, tr traffic) (*world, float64) {
	tpm := int(tr.tpm() / 2)
	return newWorld(t, lanes(`]`, fmt.Sprintf(`tpm: %d, priority: {}`, tpm), `destinations: [shared]`)), float64(tpm) * tr.minutes()
}

func TestPriorityIsServedAtTwiceTheLoad(t *testing.T) {
	eachTraffic(t, func(t *testing.T, name string, tr traffic) {
		w, _ := halfCapacity(t, tr)
		want := 0.999
		if name == "code" {
			want = 0.94
		}
		atLeast(t, "priority served", w.replay(tr, class{"ana", 0.2, billing.Priority}, class{"bob", 0.8, billing.Standard})[0].rate(), want)
	}, "conv", "code")
}

func TestStandardIsNotStarved(t *testing.T) {
	eachTraffic(t, func(t *testing.T, _ string, tr traffic) {
		w, capacity := halfCapacity(t, tr)
		tallies := w.replay(tr, class{"ana", 0.75, billing.Priority}, class{"bob", 0.25, billing.Standard})
		atLeast(t, "the standard tier's part of the rate", (tallies[0].downgraded+tallies[1].tokens)/capacity, 0.18)
		t.Logf("of which calls that asked for standard: %.2f%%", 100*tallies[1].tokens/capacity)
	}, "conv")
}

func TestSharesProtectGroupsFromAHog(t *testing.T) {
	eachTraffic(t, func(t *testing.T, _ string, tr traffic) {
		rate := tr.tpm() / 2
		w := newWorld(t, fmt.Sprintf(`
models: [{name: m, unit: {tokens_per_minute: %f}}]
endpoints:
  - name: pool
    model: m
    capacity: reserved
    url: http://127.0.0.1:1
    reservations: [{name: a, units: 50, term: 1_month, start: 2027-01-01}]
    shares: {research: 50, ops: 30, sales: 20}
services: [{name: chat, can_query: [everyone], destinations: [pool]}]`, rate/50))
		// The two larger groups ask for 60% of their shares on average, which at the trace's peak is
		// all of them. The smallest asks for the rest.
		tallies := w.replay(tr, class{"ana", 0.15, billing.Reserved}, class{"eve", 0.09, billing.Reserved}, class{"dan", 0.76, billing.Reserved})
		atLeast(t, "served of the 50% share", tallies[0].rate(), 0.98)
		atLeast(t, "served of the 30% share", tallies[1].rate(), 0.98)
		atLeast(t, "use of the reservation", (tallies[0].tokens+tallies[1].tokens+tallies[2].tokens)/(rate*tr.minutes()), 0.99)
	}, "conv")
}

func TestHeavyCallerCausesNoRefusalsForLightOnes(t *testing.T) {
	for name, heavy := range map[string]struct {
		estimate int64
		used     billing.Usage
		lasts    time.Duration
		atOnce   int
	}{
		"huge prompts that are rejected": {8_000_000, billing.Usage{}, 2 * time.Second, 1000},
		"very long outputs":              {100, billing.Usage{Input: 100, Output: 30_000}, 750 * time.Second, 16},
	} {
		t.Run(name, func(t *testing.T) {
			eachTraffic(t, func(t *testing.T, _ string, tr traffic) {
				w := newWorld(t, limited(`{service: {tpm: 1000000}, user_default: {tpm: 20000}, users: {ana: {tpm: 1000000}}}`))
				start, calls := w.now, &running{}
				for _, a := range tr {
					w.runUntil(calls, start.Add(a.at))
					if calls.of("bob") < heavy.atOnce {
						if ticket := w.call("bob", heavy.estimate, unbounded); ticket.Admitted() {
							calls.add(w.now.Add(heavy.lasts), ticket, heavy.used)
						}
					}
					calls.add(w.now.Add(lasts(a.used)), w.allowed("ana", a.used.Input, unbounded), a.used)
				}
			}, "conv")
		})
	}
}

func BenchmarkAdmitAndSettle(b *testing.B) {
	w := newWorld(b, lanes(`]`, `tpm: 1000000000, priority: {}`, spills+`, rate_limits: {service: {qpm: 1000000000, tpm: 1000000000}, user_default: {qpm: 1000000000}}`))
	req := w.request("ana", 1, unbounded)
	var ticket admission.Ticket
	for b.Loop() {
		w.wait(time.Millisecond)
		w.engine.Admit(w.now, req, &ticket)
		w.settle(&ticket, billing.Usage{Input: 1})
	}
}
