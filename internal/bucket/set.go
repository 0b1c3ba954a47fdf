package bucket

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"sync"
)

// Decider sets the Charge and Hold of each entry from their Levels, or leaves all at 0 to refuse. It may be
// asked again with fresher levels, and only its last answer counts.
type Decider interface{ Decide() }

// shards fit one machine word, whose set bits give the order in which to lock them.
const shards = 64

// Set keeps buckets in memory. A bucket that is not in it is full. Calls contend only when their
// buckets share a shard. Make one with NewSet.
type Set struct {
	seed   maphash.Seed
	shards [shards]shard
}

type shard struct {
	sync.Mutex
	states map[Key]*kept
	// recent has those of them that were used lately, and listings counts all that were ever put there.
	recent   []recentBucket
	listings uint64
	// lastUnlisted is the latest use of any bucket that was taken off recent.
	lastUnlisted int64
	_            [8]byte // keeps neighbours' locks on separate cache lines
}

// kept is a bucket in a Set. Its holds stand beside its State, so that All leaves them out and none is saved.
type kept struct {
	State
	// held is what running calls have set aside of a budget, and adopted the part of that which is another process's.
	held, adopted float64
	// listing numbers its present stay in the shard's recent buckets, and is 0 while it is not there.
	listing uint64
	// charged is the sum of what this process's calls have taken during that stay, and wasCharged is set by the first.
	charged    float64
	wasCharged bool
	swept      bool
}

// NewSet returns a Set of full buckets.
func NewSet() *Set {
	s := &Set{seed: maphash.MakeSeed()}
	for i := range s.shards {
		s.shards[i].states = map[Key]*kept{}
	}
	return s
}

// Decide reads the entries' levels, lets d choose the charges and takes them, all as one step.
// No key may appear twice.
func (s *Set) Decide(now int64, entries []Entry, d Decider) {
	locked := s.lock(entries)
	defer s.unlock(locked)
	s.readLocked(now, entries)
	d.Decide()
	s.writeLocked(now, entries)
	addToAccounts(entries)
}

// Charge takes the entries' charges whatever their levels.
func (s *Set) Charge(now int64, entries []Entry) {
	locked := s.lock(entries)
	defer s.unlock(locked)
	s.readLocked(now, entries)
	s.writeLocked(now, entries)
	addToAccounts(entries)
}

func addToAccounts(entries []Entry) {
	for i := range entries {
		if e := &entries[i]; e.kept != nil && e.Charge != 0 {
			e.kept.charged += e.Charge
			e.kept.wasCharged = true
		}
	}
}

// Peek fills in the entries' levels and takes nothing.
func (s *Set) Peek(now int64, entries []Entry) {
	locked := s.lock(entries)
	defer s.unlock(locked)
	s.readLocked(now, entries)
}

// Raise makes sure that at least spent has been taken from e's bucket.
func (s *Set) Raise(now int64, e Entry, spent float64) {
	entries := []Entry{e}
	locked := s.lock(entries)
	defer s.unlock(locked)
	s.readLocked(now, entries)
	taken := entries[0].Limit.Capacity - entries[0].Level
	entries[0].Charge = max(0, spent-taken)
	s.writeLocked(now, entries)
}

// Sweep forgets the buckets that are full again.
func (s *Set) Sweep(now int64) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.Lock()
		for key, state := range sh.states {
			refilled := state.State
			refilled.refill(now)
			if state.held == 0 && refilled.FullIn() <= 0 {
				delete(sh.states, key)
				state.swept = true
			}
		}
		sh.unlistLocked(now - recentFor)
		sh.Unlock()
	}
}

// All yields every bucket that may not be full. The loop's body must not use the Set.
func (s *Set) All() iter.Seq2[Key, State] {
	return func(yield func(Key, State) bool) {
		yieldState := func(key Key, k *kept) bool { return yield(key, k.State) }
		for i := range s.shards {
			if !s.shards[i].each(yieldState) {
				return
			}
		}
	}
}

func (sh *shard) each(yield func(Key, *kept) bool) bool {
	sh.Lock()
	defer sh.Unlock()
	return sh.eachLocked(yield)
}

func (sh *shard) eachLocked(yield func(Key, *kept) bool) bool {
	for key, state := range sh.states {
		if !yield(key, state) {
			return false
		}
	}
	return true
}

// Restore puts back a bucket that All yielded.
func (s *Set) Restore(key Key, state State) {
	sh := &s.shards[s.shardOf(key)]
	sh.Lock()
	defer sh.Unlock()
	if sh.states[key] == nil {
		sh.states[key] = &kept{}
	}
	sh.states[key].State = state
	sh.listLocked(key, sh.states[key])
}

func (s *Set) shardOf(key Key) uint8 {
	return uint8((maphash.String(s.seed, key.Scope) + maphash.String(s.seed, key.Name)) % shards)
}

// lock locks the shards of the entries, and returns a bit for each of them.
func (s *Set) lock(entries []Entry) (locked uint64) {
	for i := range entries {
		entries[i].shard = s.shardOf(entries[i].Key)
		locked |= 1 << entries[i].shard
	}
	for rest := locked; rest != 0; rest &= rest - 1 {
		s.shards[bits.TrailingZeros64(rest)].Lock()
	}
	return locked
}

func (s *Set) unlock(locked uint64) {
	for rest := locked; rest != 0; rest &= rest - 1 {
		s.shards[bits.TrailingZeros64(rest)].Unlock()
	}
}

func (s *Set) readLocked(now int64, entries []Entry) {
	for i := range entries {
		e := &entries[i]
		e.kept = s.shards[e.shard].states[e.Key]
		if e.kept == nil {
			e.ShowFull()
			continue
		}
		s.shards[e.shard].listLocked(e.Key, e.kept)
		e.kept.advance(e.Limit, e.Since, now)
		e.Show(&e.kept.State, e.kept.held)
	}
}

// keepLocked returns e's bucket, which it adds if e takes anything. It returns nil for one that stays full.
func (s *Set) keepLocked(now int64, e *Entry) *kept {
	if takes := e.Charge > 0 || e.Hold > 0; e.kept == nil && takes {
		e.kept = &kept{State: State{At: now, Limit: e.Limit, Since: e.Since}}
		s.shards[e.shard].states[e.Key] = e.kept
		s.shards[e.shard].listLocked(e.Key, e.kept)
	}
	return e.kept
}

func (s *Set) writeLocked(now int64, entries []Entry) {
	for i := range entries {
		e := &entries[i]
		if e.kept == nil && s.keepLocked(now, e) == nil {
			continue
		}
		if e.Charge != 0 {
			e.kept.State = e.kept.ChargeTo(e.Payer, e.Charge)
		}
		e.kept.held = max(0, e.kept.held+e.Hold)
	}
}
