package integration

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// subject is a proxy under load, with every process that it takes to run.
type subject struct {
	name, url string
	pids      []int
}

func (g *gateway) subject(name string) subject {
	return subject{name, g.URL, []int{g.envoyPID(), g.cmd.Process.Pid}}
}

func processStat(tb testing.TB, pid int) procfs.ProcStat {
	process, err := procfs.NewProc(pid)
	check(tb, err)
	stat, err := process.Stat()
	check(tb, err)
	return stat
}

// load is a closed loop: each connection sends its next call when its last has been answered.
type load struct {
	name, path, body string
	// headers has names and values in turn.
	headers []string
	// keys has a credential for any subject that is not called as ana.
	keys        map[string]string
	connections int
	lasts       time.Duration
	// events is the length of each stream. Such a load is measured by the event, unless byCall is set.
	events int
	byCall bool
	// tokens is the length of a whole answer, or 0 for a short one.
	tokens int
	// byLatency measures the median call's time, not CPU.
	byLatency bool
}

// measure runs the load, and returns microseconds for each call or event: of each process's CPU, or of latency.
func (l load) measure(tb testing.TB, s subject) []float64 {
	cpu := func() (seconds []float64) {
		for _, pid := range s.pids {
			seconds = append(seconds, processStat(tb, pid).CPUTime())
		}
		return seconds
	}
	before, began := cpu(), time.Now()
	latencies := make([][]float64, l.connections)
	var connections sync.WaitGroup
	for i := range l.connections {
		connections.Go(func() {
			// Spread out, so that the streams' events do not arrive in step.
			time.Sleep(time.Duration(i) * 20 * time.Millisecond / time.Duration(l.connections))
			for sent := time.Now(); sent.Sub(began) < l.lasts && l.call(tb, s); sent = time.Now() {
				latencies[i] = append(latencies[i], time.Since(sent).Seconds()*1e6)
			}
		})
	}
	connections.Wait()
	all := slices.Concat(latencies...)
	if tb.Failed() {
		tb.FailNow()
	}
	if l.byLatency {
		return []float64{median(all)}
	}
	// The ledger writes a call's row a moment after the call.
	time.Sleep(500 * time.Millisecond)
	spent, units := cpu(), len(all)
	if l.events > 0 && !l.byCall {
		units *= l.events
	}
	for i := range spent {
		spent[i] = (spent[i] - before[i]) * 1e6 / float64(units)
	}
	return spent
}

func (l load) call(tb testing.TB, s subject) bool {
	resp, err := open(tb.Context(), http.MethodPost, s.url+cmp.Or(l.path, chatPath), cmp.Or(l.keys[s.name], ana), l.body, l.headers...)
	if err == nil && resp.StatusCode == http.StatusOK {
		defer resp.Body.Close()
		if _, err = io.Copy(io.Discard, resp.Body); err == nil {
			return true
		}
	}
	tb.Errorf("%s: %v", s.name, finish(resp, err))
	return false
}

// compare measures the subjects in turn, several times, and reports each one's median and its ratio to the first's.
func (l load) compare(b *testing.B, subjects ...subject) map[string]float64 {
	const rounds = 3
	samples := make([][][]float64, len(subjects))
	warmUp := l
	warmUp.lasts = min(l.lasts, 300*time.Millisecond)
	for _, s := range subjects {
		warmUp.measure(b, s)
	}
	for range rounds {
		for i, s := range subjects {
			samples[i] = append(samples[i], l.measure(b, s))
		}
	}
	medians := map[string]float64{}
	for i, s := range subjects {
		slices.SortFunc(samples[i], func(a, b []float64) int { return cmp.Compare(sum(a), sum(b)) })
		parts := samples[i][rounds/2]
		medians[s.name] = sum(parts)
		b.ReportMetric(sum(parts), s.name+"-µs")
		if i > 0 {
			b.ReportMetric(sum(parts)/medians[subjects[0].name], s.name+"/"+subjects[0].name)
		}
		if len(parts) > 1 {
			b.Logf("%s by process, Envoy first: %.1f µs", s.name, parts)
		}
	}
	b.ReportMetric(0, "ns/op")
	return medians
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// conversation is a request to the service chat of about size bytes, in turns of prose with the escapes that prose has.
func conversation(size int, fields ...string) string {
	const sentence = `The \"reserved\" pool served the nightly batch, and the rest spilled over to the shared one.\n`
	turn := `{"role":"user","content":"` + strings.Repeat(sentence, 10) + `"}`
	turns := slices.Repeat([]string{turn}, max(1, size/len(turn)))
	return `{"model":"chat","messages":[` + strings.Join(turns, ",") + "]" + strings.Join(append([]string{""}, fields...), ",") + "}"
}
