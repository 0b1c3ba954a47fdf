package ledger

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// A call waits writeEvery for its batch and spoolAfter for the database before it is spooled, so
	// it is on some disk within a second.
	writeEvery = 250 * time.Millisecond
	spoolAfter = 500 * time.Millisecond

	writeTimeout = 30 * time.Second
	replayEvery  = time.Second
	batchSize    = 4096
	// maxQueued is reached only when the spool's disk hangs too.
	maxQueued = 32 * batchSize
)

// probe is the id of the empty batch.
const probe = 1

var errSlow = errors.New("the database is slow to answer")

// incrementsInOutage is how many of one caller's summaries a batch takes while the database is down, so
// that a flood does not fill the spool. The rest go on counting in memory.
const incrementsInOutage = 2

// takeQueue returns what is to be written now.
func (l *Ledger) takeQueue() []record {
	// With no room on any disk, what memory is left is for admitted calls.
	noRoom := l.spool.inMemory()
	l.mu.Lock()
	defer l.mu.Unlock()
	increments := anyNumber
	if noRoom && !l.closed {
		increments = 0
	} else if l.failing.Load() && !l.closed {
		increments = incrementsInOutage
	}
	queue, left := l.summaries.take(l.queue, increments, time.Now())
	l.incrementsLeft.Store(left)
	l.summaries.onlySummaries = noRoom
	l.queue = make([]record, 0, min(len(queue)+len(queue)/4, batchSize))
	return queue
}

// drain moves the queue to the database, or else to the spool.
func (l *Ledger) drain(context.Context) (err error) {
	// The changes are taken first and saved last, so a provisional row goes only once the real one is safe.
	defer l.saveRunning(l.running.takeChanges())
	for records := range slices.Chunk(l.takeQueue(), batchSize) {
		for i := range records {
			clean(&records[i].Call)
		}
		b := &batch{id: rand.Int64(), records: records}
		err = cmp.Or(l.save(b), err)
		l.pending.Add(-b.calls())
	}
	return err
}

func (l *Ledger) saveRunning(changes map[string]*Call) {
	if changes == nil && !l.cannotSaveRunning {
		return
	}
	err := l.running.save(changes)
	if err != nil && !l.cannotSaveRunning {
		l.log.Error("running calls cannot be saved, so they would have no rows if the process were killed", "error", err)
	}
	l.cannotSaveRunning = err != nil
}

// save writes b, or else spools it. It fails if b is lost.
func (l *Ledger) save(b *batch) error {
	writeErr := l.writePromptly(b)
	if writeErr == nil {
		l.wrote(b)
		return nil
	}
	spoolErr := l.spool.put(b)
	if spoolErr == nil {
		return nil
	}
	if l.isWrittenLate(b) {
		l.wrote(b)
		return nil
	}
	l.dropped.Add(b.calls())
	l.log.Error("the ledger lost calls", "calls", b.calls(), "database", writeErr, "spool", spoolErr)
	return spoolErr
}

// batchWrite is a write of one batch, which may outlast the writer's patience.
type batchWrite struct {
	id int64
	// done is closed once err is set.
	done chan struct{}
	err  error
}

// isWrittenLate waits for b's write if that is still running, so that no call counts as lost which the database
// then takes. It does not hold up Close.
func (l *Ledger) isWrittenLate(b *batch) bool {
	for l.lastWrite.id == b.id && !l.isClosed() {
		select {
		case <-l.lastWrite.done:
			return l.lastWrite.err == nil
		case <-time.After(spoolAfter):
		}
	}
	return false
}

func (l *Ledger) isClosed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

// writePromptly stops waiting after spoolAfter. The write goes on, and its receipt keeps the spooled
// copy from counting again.
func (l *Ledger) writePromptly(b *batch) error {
	select {
	case <-l.lastWrite.done:
	default:
		return errSlow
	}
	w, settled := &batchWrite{id: b.id, done: make(chan struct{})}, l.settled
	l.lastWrite = w
	go func() {
		defer close(w.done)
		w.err = l.write(l.life, b, settled)
	}()
	select {
	case <-w.done:
		if w.err == nil {
			l.settled = b.id
		}
		return w.err
	case <-time.After(spoolAfter):
		return errSlow
	}
}

// replay moves the spool to the database.
func (l *Ledger) replay(ctx context.Context) error {
	l.adoptAbandoned()
	err := l.spool.drain(func(b *batch) error {
		err := l.write(ctx, b, 0)
		if err == nil {
			l.wrote(b)
		}
		return err
	}, func(path string, calls int64, err error) {
		l.dropped.Add(calls)
		l.log.Error("the ledger set aside a spool file that it cannot read", "file", path, "calls", calls, "error", err)
	})
	if err == nil && l.failing.Load() {
		// With no calls left to write, an empty batch finds out whether the database is back.
		_ = l.write(ctx, &batch{id: probe}, probe)
	}
	return err
}

// write stores b, and keeps track of the database's health.
func (l *Ledger) write(parent context.Context, b *batch, settled int64) error {
	ctx, cancel := context.WithTimeout(parent, writeTimeout)
	defer cancel()
	hung := time.AfterFunc(10*spoolAfter, func() { l.setHealth(errSlow) })
	err := l.store.write(ctx, b, settled)
	hung.Stop()
	if parent.Err() == nil {
		l.setHealth(err)
	}
	return err
}

func (l *Ledger) setHealth(err error) {
	wasFailing := l.failing.Swap(err != nil)
	switch {
	case err != nil && !wasFailing:
		l.log.Error("the ledger cannot write to its database, and keeps calls until it can", "error", err)
	case err == nil && wasFailing:
		l.log.Info("the ledger writes to its database again")
	}
}

func (l *Ledger) wrote(b *batch) {
	l.written.Add(b.calls())
	if l.unfolded.Add(int64(len(b.records))) >= foldAfter {
		l.unfolded.Store(0)
		l.folder.wake()
	}
}
