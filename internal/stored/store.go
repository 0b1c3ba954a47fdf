package stored

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

const (
	// maxRecent bounds the records that are kept in memory to spare the database.
	maxRecent = 250_000
	// maxBatch bounds each of the two batches.
	maxBatch = 100_000
)

// Options are a Store's settings.
type Options struct {
	// Dir is the folder of its journals.
	Dir string
	// Shared is set if other processes take calls on the same database.
	Shared bool
	// Log and Now may be nil.
	Log *slog.Logger
	Now func() time.Time
}

// recentRecords is an lru.Cache. It is an interface for the reason that package syncmap gives.
type recentRecords interface {
	simplelru.LRUCache[recordID, record]
	ContainsOrAdd(recordID, record) (found, evicted bool)
}

// Store has the records of one process. It is safe for concurrent use.
type Store struct {
	table  *table
	recent recentRecords
	log    *slog.Logger
	now    func() time.Time
	// longestWait is how long a call waits for the database, to read or to write.
	longestWait time.Duration

	shared atomic.Bool
	// failing is set from the time that a call has waited in vain for the writer until the next write that works.
	failing       atomic.Bool
	failedLookups atomic.Int64
	outages       outages
	// lastFlushFailed belongs to whoever runs flush.
	lastFlushFailed bool

	wake    chan struct{}
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu sync.Mutex
	// open takes new records. sealed is the batch that the writer is storing, or nil.
	open, sealed *batch
	journal      journal
	// setAside counts the times that journals were left to be stored later, and is 0 once they all have been.
	setAside int
	lost     int64
}

// recordID is a record's primary key.
type recordID struct {
	key   llmapi.StateKey
	owner owner
}

func (r record) id() recordID { return recordID{r.Key, r.Owner} }

// Open stores what earlier processes have left in their journals, and starts the workers.
func Open(ctx context.Context, database *db.DB, opts Options) *Store {
	s := &Store{
		table: newTable(database), log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler)), now: opts.Now,
		wake: make(chan struct{}, 1), open: newBatch(), journal: journal{dir: opts.Dir}, longestWait: 2 * time.Second,
		// Any journal in the folder is an earlier process's.
		setAside: 1,
	}
	if s.now == nil {
		s.now = time.Now
	}
	s.recent, _ = lru.New[recordID, record](maxRecent) // fails only for a size below 1
	s.shared.Store(opts.Shared)
	if !s.flush(ctx) {
		s.wakeWriter()
	}

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.workers.Go(func() { s.keepWriting(running) })
	s.workers.Go(func() { s.keepProbing(running) })
	s.workers.Go(func() { s.keepPruning(running) })
	return s
}

// Share says that another process takes calls on the same database from now on. It returns once that can find
// the records so far, or the database is seen to fail.
func (s *Store) Share() {
	s.shared.Store(true)
	s.mu.Lock()
	newest := s.open
	if newest.size == 0 {
		newest = s.sealed
	}
	s.mu.Unlock()
	s.await(newest)
}

// Close stores what is left, or else leaves it in the journal for the next process. No call may be running.
func (s *Store) Close() error {
	s.stop()
	s.workers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), s.longestWait)
	defer cancel()
	isStored := s.flush(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	if isStored {
		return s.journal.remove()
	}
	return s.journal.close()
}

// Stats is how a Store is doing.
type Stats struct {
	// Backlog is how many records wait in memory for the database.
	Backlog int
	// FailedLookups counts the calls whose state could not all be looked up, and Lost the records that were dropped.
	FailedLookups, Lost int64
}

// Stats returns the present figures.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Backlog: s.open.size, FailedLookups: s.failedLookups.Load(), Lost: s.lost}
	if s.sealed != nil {
		stats.Backlog += s.sealed.size
	}
	return stats
}

// findings has, for each key, the asker's own record, or else that of another principal who owns the state.
type findings map[llmapi.StateKey]record

func (f findings) offer(asker owner, r record) {
	known, isKnown := f[r.Key]
	hasOwn := isKnown && known.Owner == asker
	if !hasOwn && (r.Owner == asker || r.IsOwned) {
		f[r.Key] = r
	}
}

// find looks for the records of states. With isComplete, a state that has none was never seen.
func (s *Store) find(now time.Time, asker owner, states []llmapi.State) (found findings, isComplete bool) {
	found = make(findings, len(states))
	var missing []llmapi.StateKey
	for _, state := range states {
		r, _ := s.recent.Get(recordID{state.Key, asker})
		if r.Expires > now.Unix() {
			found[state.Key] = r
		} else {
			missing = append(missing, state.Key)
		}
	}
	if len(missing) == 0 {
		return found, true
	}

	// The batches come first, since a record leaves them for the database.
	offer := func(r record) { found.offer(asker, r) }
	hasAll := s.searchBatches(missing, offer)
	othersMayBeBehind := s.shared.Load() && s.outages.mayHideRecords(now)
	ctx, cancel := context.WithTimeout(context.Background(), s.longestWait)
	defer cancel()
	err := s.table.search(ctx, now, asker, missing, offer)
	for _, key := range missing {
		if r, isKnown := found[key]; isKnown && r.Owner == asker {
			s.recent.ContainsOrAdd(r.id(), r)
		}
	}
	if err != nil {
		s.failedLookups.Add(1)
	}
	return found, hasAll && !othersMayBeBehind && err == nil
}

// searchBatches reports whether they have all that is not yet in the database.
func (s *Store) searchBatches(keys []llmapi.StateKey, offer func(record)) (hasAll bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		s.open.search(key, offer)
		s.sealed.search(key, offer)
	}
	return s.setAside == 0
}

// add gives records to the journal and the writer. It returns their batch, or nil if there are none.
func (s *Store) add(records []record) *batch {
	if len(records) == 0 {
		return nil
	}
	defer s.wakeWriter()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.size+len(records) > maxBatch {
		s.setAsideLocked()
	}
	s.appendToJournalLocked(records)
	for _, r := range records {
		s.open.add(r)
		s.recent.Add(r.id(), r)
	}
	return s.open
}

// await returns once other processes can find the records of b, or the database has failed for longestWait.
func (s *Store) await(b *batch) {
	if b == nil || !s.shared.Load() || s.failing.Load() {
		return
	}
	select {
	case <-b.stored:
	case <-time.After(s.longestWait):
		s.failing.Store(true)
	}
}

func (s *Store) appendToJournalLocked(records []record) {
	wasWhole := !s.journal.hasGaps
	err := s.journal.append(records)
	if err != nil && wasWhole {
		s.log.Error("new ids of stored state cannot be journaled, so a kill would lose their owners", "error", err)
	}
}

// setAsideLocked drops the open batch from memory, and leaves its records to its journal.
func (s *Store) setAsideLocked() {
	if s.journal.canBeSetAside() {
		s.setAside++
		_ = s.journal.close() // its bytes are the system's by now
	} else {
		s.log.Error("ids of stored state are dropped, since neither the database nor the data folder takes them",
			"ids", s.open.size)
		s.lost += int64(s.open.size)
		_ = s.journal.remove() // one that stays is only stored twice
	}
	s.open = newBatch()
}
