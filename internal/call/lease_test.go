package call

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// bypassed is an answer with the module's part before it.
type bypassed struct {
	bypass.Stream
	answer *Answer
	// lease is the latest that the answer gave.
	lease string
	now   time.Duration
}

// underWay has had one event, which went to Spillway.
func underWay(t *testing.T) (*world, *Call, *bypassed) {
	w, c, a := priorityStream(t)
	b := &bypassed{answer: a}
	b.forward(textEvent)
	return w, c, b
}

func (b *bypassed) passes(chunk string) bool {
	hasLease := b.HasLease() || b.TakeLease([]byte(b.lease))
	return hasLease && b.Pass(&meter.Meter{}, []byte(chunk), b.now)
}

func (b *bypassed) mustPass(t *testing.T, chunks ...string) {
	t.Helper()
	for _, chunk := range chunks {
		if !b.passes(chunk) {
			t.Fatalf("%q did not take the bypass", chunk)
		}
	}
}

// forward returns what the client gets.
func (b *bypassed) forward(chunk string) string {
	out, _, _ := b.answer.Write(append(b.Forward(len(chunk), b.now), chunk...), false)
	b.answer.Headers(nil)
	if lease, ok := b.answer.Lease(); ok {
		b.lease = lease.String()
	}
	return string(out)
}

func TestOnlyOrdinaryEventsTakeTheBypass(t *testing.T) {
	for chunk, want := range map[string]bool{
		textEvent:             true,
		textEvent + textEvent: true,
		": ping\n\n":          true,
		`data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":null}` + "\r\n\r\n": true,

		usageEvent:                   false,
		errorEvent:                   false,
		textEvent + doneEvent:        false,
		textEvent + textEvent[:30]:   false,
		textEvent[:len(textEvent)-1]: false,
		": the-providers-key\n\n":    false,
		"event: delta\n: ping\n":     false,
		`data: {"choices":[{"delta":{"audio":{"id":"audio_1"}}}]}` + "\n\n": false,
	} {
		synctest.Test(t, func(t *testing.T) {
			_, c, b := underWay(t)
			defer c.End()
			b.mustPass(t, textEvent)
			if got := b.passes(chunk); got != want {
				t.Errorf("%q takes the bypass: %t", chunk, got)
			}
		})
	}
}

func TestNoEventTakesTheBypassWithoutALeaseInForce(t *testing.T) {
	for name, spoil := range map[string]func(*Call, *bypassed){
		"Spillway has yet to reply": func(_ *Call, b *bypassed) { b.Forward(len(textEvent), b.now) },
		"an event is half read":     func(_ *Call, b *bypassed) { b.forward(textEvent[:30]) },
		"the answer has failed":     func(_ *Call, b *bypassed) { b.forward(errorEvent) },
		"the term is over":          func(_ *Call, b *bypassed) { b.now += bypass.Term },
		"the gateway is draining": func(c *Call, b *bypassed) {
			c.registry.Draining()
			b.forward(textEvent)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, c, b := underWay(t)
			defer c.End()
			b.mustPass(t, textEvent)
			if spoil(c, b); b.passes(textEvent) {
				t.Errorf("an event passed though %s", name)
			}
		})
	}
}

func TestEachEventThatTookTheBypassIsChargedOnce(t *testing.T) {
	// Each has four events pass after the first, which makes 55 bytes of text.
	for name, finish := range map[string]func(*testing.T, *Call, *bypassed){
		"the receipt comes with a chunk": func(t *testing.T, c *Call, b *bypassed) {
			b.mustPass(t, textEvent, textEvent)
			if got := b.forward(textEvent); got != textEvent {
				t.Errorf("the client got %q", got)
			}
			b.mustPass(t, textEvent)
			b.forward(": ping\n\n")
			c.BrokeAfter(b.LastReceipt(), ledger.UpstreamCut, 0)
			c.End()
		},
		"the report comes after the end": func(t *testing.T, c *Call, b *bypassed) {
			b.mustPass(t, textEvent, textEvent, textEvent, textEvent)
			c.End()
			c.BrokeAfter(b.LastReceipt(), ledger.UpstreamCut, 0)
		},
		"the chunk with the receipt is lost": func(t *testing.T, c *Call, b *bypassed) {
			b.mustPass(t, textEvent, textEvent, textEvent, textEvent)
			b.Forward(len(doneEvent), b.now)
			c.BrokeAfter(b.LastReceipt(), ledger.UpstreamCut, 0)
			c.End()
		},
		"reports come out of order, and then none": func(t *testing.T, c *Call, b *bypassed) {
			b.mustPass(t, textEvent, textEvent)
			early := b.Receipt()
			b.mustPass(t, textEvent, textEvent)
			b.answer.TakeReceipt(b.Receipt())
			b.answer.TakeReceipt(early)
			c.End()
			pass(breakageWait)
		},
		"a chunk is taken back": func(t *testing.T, c *Call, b *bypassed) {
			b.mustPass(t, textEvent, textEvent, textEvent)
			b.TakeBack()
			b.forward(textEvent + textEvent)
			c.End()
			pass(breakageWait)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, c, b := underWay(t)
				finish(t, c, b)
				if row := w.rows[0]; row.OutputTokens != 14 || !row.Estimated {
					t.Errorf("the row is %+v", row)
				}
			})
		})
	}
}

func TestEventsWhoseReceiptIsLostAreEstimatedFromTheTime(t *testing.T) {
	for cause, lose := range map[string]func(*Call){
		"Envoy has died":        func(*Call) { pass(breakageWait) },
		"the module has failed": func(c *Call) { c.BrokeAfter(nil, ledger.UpstreamCut, 0) },
	} {
		// The first event has 3 tokens, and a lane that is not known yet makes 50 a second.
		for lasted, want := range map[time.Duration]int64{0: 3, 2 * time.Second: 100, 3 * bypass.Term: 153} {
			synctest.Test(t, func(t *testing.T) {
				w, c, b := underWay(t)
				b.mustPass(t, textEvent)
				pass(lasted)
				c.End()
				lose(c)
				if row := w.rows[0]; row.OutputTokens != want || !row.Estimated {
					t.Errorf("%s after %s: the row has %d tokens, want %d", cause, lasted, row.OutputTokens, want)
				}
			})
		}
	}
}

func TestALeaseUnderWhichNothingPassedCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, c, b := underWay(t)
		pass(2 * time.Second)
		c.End()
		c.BrokeAfter(b.LastReceipt(), ledger.UpstreamCut, 0)
		if row := w.rows[0]; row.OutputTokens != 3 {
			t.Errorf("the row has %d tokens, want the first event's 3", row.OutputTokens)
		}
	})
}

func TestBytesThatTwoReceiptsTellOfAreCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, c, b := underWay(t)
		defer c.End()
		b.mustPass(t, textEvent, textEvent)
		b.answer.TakeReceipt(b.Receipt())
		b.mustPass(t, textEvent)
		b.forward(textEvent)
		if got, want := c.registry.Bypassed(), int64(3*len(textEvent)); got != want {
			t.Errorf("%d bytes are counted as bypassed, and %d were", got, want)
		}
	})
}

func TestAProviderCannotWriteAReceipt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, other, ofOther := underWay(t)
		defer other.End()
		ofOther.mustPass(t, textEvent)
		_, c, b := underWay(t)
		defer c.End()
		forged := string(ofOther.Receipt())
		if got := b.forward(forged + "\n\n"); !strings.HasPrefix(got, forged) {
			t.Errorf("the client got %q", got)
		}
	})
}
