package stored

import (
	"context"
	"time"
)

const (
	// gatherFor is how long records wait for others to share a transaction with, where no call waits for them.
	gatherFor = 200 * time.Millisecond
	// retryAfter is the pause after a write that failed.
	retryAfter = 250 * time.Millisecond
	pruneEvery = 10 * time.Minute
	// journalSize is the size at which a journal whose records have been stored gives way to a new one.
	journalSize = 256 << 10
)

func (s *Store) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Store) keepWriting(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		if !s.shared.Load() {
			sleep(ctx, gatherFor)
		}
		if !s.flush(ctx) {
			sleep(ctx, retryAfter)
			s.wakeWriter()
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// flush reports whether every record that was added before it began is in the database. Only one may run at a time.
func (s *Store) flush(ctx context.Context) bool {
	err := s.storeBatches(ctx)
	if err == nil {
		err = s.storeSetAside(ctx)
	}
	wasFailing := s.lastFlushFailed
	s.lastFlushFailed = err != nil
	if err == nil {
		s.failing.Store(false)
		return true
	}
	s.outages.note(s.now(), err)
	if !wasFailing && ctx.Err() == nil {
		s.log.Error("ids of stored state cannot be written to the database, and wait in the data folder", "error", err)
	}
	return false
}

// storeBatches stores the batch that has failed before, if there is one, and then the open one.
func (s *Store) storeBatches(ctx context.Context) error {
	for {
		b, isRetry := s.seal()
		if b == nil {
			return nil
		}
		err := s.table.store(ctx, b.sorted())
		if err != nil {
			return err
		}
		close(b.stored)
		s.dropSealed()
		if !isRetry {
			return nil
		}
	}
}

// seal returns the batch to store, or nil if there is none.
func (s *Store) seal() (b *batch, isRetry bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isRetry = s.sealed != nil
	if !isRetry && s.open.size > 0 {
		s.sealed, s.open = s.open, newBatch()
	}
	return s.sealed, isRetry
}

// dropSealed forgets the batch that has been stored, and keeps the journal from growing.
func (s *Store) dropSealed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealed = nil
	if s.journal.size < journalSize && !s.journal.hasGaps {
		return
	}
	old := s.journal
	s.journal = journal{dir: old.dir}
	s.appendToJournalLocked(s.open.sorted())
	_ = old.remove() // one that stays is only stored twice
}

func (s *Store) storeSetAside(ctx context.Context) error {
	s.mu.Lock()
	dir, count := s.journal.dir, s.setAside
	s.mu.Unlock()
	if count == 0 {
		return nil
	}
	err := replayJournals(dir, func(b *batch) error { return s.table.store(ctx, b.sorted()) })
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setAside -= count
	return nil
}

func (s *Store) keepPruning(ctx context.Context) {
	for sleep(ctx, pruneEvery); ctx.Err() == nil; sleep(ctx, pruneEvery) {
		err := s.table.prune(ctx, s.now())
		if err != nil && ctx.Err() == nil {
			s.log.Warn("expired ids of stored state cannot be deleted", "error", err)
		}
	}
}
