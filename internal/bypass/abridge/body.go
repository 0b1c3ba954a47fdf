package abridge

import (
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

const (
	// shortestRun is the shortest that is worth a mark.
	shortestRun = 256
	// mostRead is how much of a body the module reads whatever comes of it. Beyond that, most must have been skipped.
	mostRead = 32 << 10
)

// A trip to Spillway costs more than abridging a chunk, so chunks that follow each other closely go in one batch.
const (
	// A batch goes once it stands for batchSize of the provider's bytes, or itself has largestBatch.
	batchSize    = 512 << 10
	largestBatch = 64 << 10
	// batchEvery is the time since the last batch after which a chunk waits for no other.
	batchEvery = 250 * time.Millisecond
)

// Body is one answer, between the entrance and the exit.
type Body struct {
	marks   Marks
	meter   *meter.Meter
	secrets secretWatch
	// batch is what Spillway gets next, and runs are those whose marks have not come to the exit.
	batch []byte
	runs  heldRuns

	// Of the provider's bytes, read were given to the meter and skipped were not.
	received, read, skipped int
	// sent is how many the batches so far stand for, and lastSent is when the last of those went.
	sent     int
	lastSent time.Duration
	// hasStopped is set once the rest of the body goes to Spillway as it is.
	hasStopped bool
}

// NewBody begins an answer. It returns nil for a permit that it cannot follow.
func NewBody(p Permit, store *Store) *Body {
	format := meter.FormatOf(p.API)
	hasOtherSize := func(start string) bool { return len(start) != StartSize }
	if format == nil || p.Marks == "" || slices.ContainsFunc(p.SecretStarts, hasOtherSize) {
		return nil
	}
	b := &Body{marks: p.Marks, meter: meter.New(format, meter.Options{}), runs: heldRuns{store: store}}
	b.secrets.watchFor(p.SecretStarts)
	return b
}

// Close gives the store back what b still holds.
func (b *Body) Close() { b.runs.drop() }

// HasStopped reports whether Abridge would return all further chunks as they are.
func (b *Body) HasStopped() bool { return b.hasStopped }

// Abridge takes the next chunk; end says that it is the last. It returns what Spillway gets now, which may be nothing
// and is valid until the next call. now is on any one clock.
func (b *Body) Abridge(chunk []byte, end bool, now time.Duration) []byte {
	b.received += len(chunk)
	if b.hasStopped || b.secrets.finds(chunk) {
		b.batch, b.hasStopped = append(b.batch, chunk...), true
	} else {
		b.addToBatch(chunk)
		b.hasStopped = b.read > max(mostRead, b.skipped)
	}

	mayHoldHeaders := b.sent <= guard.MostHeld
	isFull := b.received-b.sent >= batchSize || len(b.batch) >= largestBatch
	isDue := end || b.hasStopped || mayHoldHeaders || isFull || now-b.lastSent >= batchEvery
	if !isDue {
		return nil
	}
	batch := b.batch
	b.batch, b.sent, b.lastSent = batch[:0], b.received, now
	if cap(batch) > largestBatch {
		// A chunk that went whole must not leave each of many answers with that much of Wasm's memory.
		b.batch = nil
	}
	return batch
}

// addToBatch puts a mark in the place of each long run that the meter skips.
func (b *Body) addToBatch(chunk []byte) {
	// A secret that begins in the last bytes shows only with the next chunk, so those always go to Spillway.
	searched := chunk[:max(0, len(chunk)-StartSize)]
	metered, added := 0, 0
	for start, end := nextRun(searched, 0); start < end; start, end = nextRun(searched, end) {
		b.readOn(chunk[metered:start])
		metered = start
		if !b.meter.IsSkipping() {
			continue
		}
		metered, b.skipped = end, b.skipped+end-start
		if b.runs.hold(chunk[start:end]) {
			b.batch = b.marks.appendOne(append(b.batch, chunk[added:start]...), end-start)
			added = end
		}
	}
	b.readOn(chunk[metered:])
	b.batch = append(b.batch, chunk[added:]...)
}

// nextRun returns the first long run without quotes, backslashes and brackets, or an empty one.
func nextRun(text []byte, from int) (start, end int) {
	for start = from; start+shortestRun <= len(text); start = end + 1 {
		if end = jsonscan.FlatEnd(text, start); end-start >= shortestRun {
			return start, end
		}
	}
	return 0, 0
}

func (b *Body) readOn(text []byte) {
	b.meter.Write(text, false)
	b.read += len(text)
}

// IsHolding reports whether any mark has yet to come to the exit.
func (b *Body) IsHolding() bool { return len(b.runs.pages) > 0 }

// Restore appends to dst what the client gets of a chunk that comes back from Spillway.
func (b *Body) Restore(dst, chunk []byte) []byte {
	for {
		before, length, after, found := b.marks.cut(chunk)
		dst, chunk = b.runs.release(append(dst, before...), length), after
		if !found {
			return dst
		}
	}
}
