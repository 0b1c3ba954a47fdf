package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
)

// Options are a Ledger's settings.
type Options struct {
	// Log defaults to slog's default.
	Log *slog.Logger
	// SpoolDir is the folder where calls wait while the database takes none. Processes that use
	// the same database may share it. Without it, a limited number wait in memory, and NoteRunning keeps nothing.
	SpoolDir string
}

// Ledger records calls and answers queries about them. It is safe for concurrent use, and any
// number of them may share a database.
type Ledger struct {
	*Reader
	log   *slog.Logger
	store store
	spool spool
	// running is nil without a spool folder. cannotSaveRunning is the writer's.
	running           *runningCalls
	cannotSaveRunning bool

	mu        sync.Mutex
	queue     []record
	summaries summarizer
	closed    bool

	writer, replayer, folder, pruner *worker
	// lastWrite is the writer's latest, and settled is its last batch
	// that needed no spooling.
	lastWrite *batchWrite
	settled   int64
	// life ends the writes that Close gives up on.
	life context.Context
	end  context.CancelFunc

	retention                           atomic.Int64
	pending, written, dropped, unfolded atomic.Int64
	failing                             atomic.Bool
	// incrementsLeft is set when the writer's last turn left counts in memory.
	incrementsLeft atomic.Bool
}

// Open starts a ledger on d, which must stay open until Close returns. It writes what an earlier
// process left in the spool.
func Open(d *db.DB, opts Options) *Ledger {
	l := &Ledger{log: cmp.Or(opts.Log, slog.Default()), store: store{db: d}, spool: spool{dir: opts.SpoolDir}}
	l.Reader = &Reader{db: d, catchUp: l.flushForQuery}
	l.running = newRunningCalls(opts.SpoolDir)
	// This is not left to the replayer, so that the first query counts those calls.
	l.adoptAbandoned()
	l.life, l.end = context.WithCancel(context.Background())
	l.lastWrite = &batchWrite{done: make(chan struct{})}
	close(l.lastWrite.done)
	l.folder = startWorker(foldEvery, l.logged("roll up the ledger", l.fold))
	l.pruner = startWorker(pruneEvery, l.logged("prune the ledger", l.prune))
	l.replayer = startWorker(replayEvery, l.replay)
	l.writer = startWorker(writeEvery, l.drain)
	l.replayer.wake()
	return l
}

// Record queues a copy of c, and never waits. What c points to must not change afterwards. A call
// that was not admitted is always counted, but may share its row: see Call.Repeats.
func (l *Ledger) Record(c *Call) {
	// This comes last, so that the writer has the row before it hears that the provisional one can go.
	defer l.running.end(c.RequestID)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed && !admitted(c) && l.summaries.absorb(c, time.Now()) {
		l.pending.Add(1)
		return
	}
	l.queueLocked(c)
}

// NoteRunning takes the row that a call would have if it were cut now. If the process is killed before the call's
// Record, the next Ledger with the same SpoolDir records its latest such row. Like Record, it never waits.
func (l *Ledger) NoteRunning(c *Call) { l.running.note(c) }

// Import is Record for the calls of a history, which come faster than they were made. Each has a row.
func (l *Ledger) Import(c *Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueLocked(c)
}

func (l *Ledger) queueLocked(c *Call) {
	if l.closed || len(l.queue) >= maxQueued {
		l.dropped.Add(c.Count())
		return
	}
	l.pending.Add(c.Count())
	l.queue = append(l.queue, record{Call: *c})
	if len(l.queue) == batchSize {
		l.writer.wake()
	}
}

// Flush returns nil once every call recorded so far is in the database. Queries flush by themselves.
func (l *Ledger) Flush(ctx context.Context) error {
	for {
		if err := l.writer.run(ctx); err != nil {
			return err
		}
		// The writer takes those once the replayer has ended the outage.
		again := l.incrementsLeft.Load()
		if err := l.replayer.run(ctx); err != nil || !again {
			return err
		}
	}
}

// Close writes the calls that are queued, or spools them if the database does not take them
// promptly. It fails if any is lost. Queries still work afterwards.
func (l *Ledger) Close(ctx context.Context) error {
	l.mu.Lock()
	again := l.closed
	l.closed = true
	l.mu.Unlock()
	if again {
		return nil
	}
	defer l.end()
	l.pruner.stop()
	l.folder.stop()
	before := l.dropped.Load()
	// Even when ctx has ended: a database that hangs holds this up for only half a second.
	err := l.writer.run(context.WithoutCancel(ctx))
	l.writer.stop()
	if err := l.running.close(); err != nil {
		l.log.Warn("cannot remove the ledger's file of running calls", "error", err)
	}
	if !l.spool.inMemory() {
		// What is on disk is safe, and can wait for the next start.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
	}
	replayErr := l.replayer.run(ctx)
	l.replayer.stop()
	if lost := l.dropped.Add(l.spool.close()) - before; lost > 0 {
		return fmt.Errorf("the ledger lost %d calls that neither the database nor the spool would take: %w",
			lost, errors.Join(err, replayErr))
	}
	return nil
}

// SetRetention sets how long single calls are kept. With 0, as at first, they are kept for good.
// Totals always are.
func (l *Ledger) SetRetention(d time.Duration) {
	if l.retention.Swap(int64(d)) != int64(d) {
		l.pruner.wake()
	}
}

// Stats are a Ledger's counts of calls since it was opened.
type Stats struct {
	// Backlog is the calls that are not in the database yet, and Spooled those of them that wait on disk.
	Backlog int64 `json:"backlog"`
	Spooled int64 `json:"spooled"`
	Written int64 `json:"written"`
	// Dropped calls are lost.
	Dropped int64 `json:"dropped"`
	// Healthy is false from a write that fails or hangs until the next that succeeds.
	Healthy bool `json:"healthy"`
}

// Stats does not touch the database.
func (l *Ledger) Stats() Stats {
	memory, disk := l.spool.size()
	return Stats{
		Backlog: l.pending.Load() + memory + disk, Spooled: disk,
		Written: l.written.Load(), Dropped: l.dropped.Load(), Healthy: !l.failing.Load(),
	}
}

// logged logs the failures of upkeep, which is tried again at its next turn.
func (l *Ledger) logged(what string, job func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := job(ctx)
		if err != nil && ctx.Err() == nil && !l.failing.Load() {
			l.log.Warn("cannot "+what, "error", err)
		}
		return err
	}
}
