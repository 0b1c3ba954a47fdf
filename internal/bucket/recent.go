package bucket

import (
	"iter"
	"slices"
	"time"
)

// A Set may keep a budget for each of very many people for a whole month, of whom few call in any one
// second. So that those who save it need not look at all of them, each shard lists its recent buckets.

// recentFor is how long a bucket stays listed after its last use, unless something is held of it.
const recentFor = int64(5 * time.Second)

type recentBucket struct {
	key Key
	*kept
}

// listLocked notes a use of k.
func (sh *shard) listLocked(key Key, k *kept) {
	if k.listing == 0 {
		sh.listings++
		k.listing = sh.listings
		sh.recent = append(sh.recent, recentBucket{key, k})
	}
}

// unlistLocked takes off the list the buckets that were last used before a time, or that have been swept.
func (sh *shard) unlistLocked(before int64) {
	sh.recent = slices.DeleteFunc(sh.recent, func(r recentBucket) bool {
		isIdle := r.At < before && r.held == 0
		if isIdle {
			r.listing, r.charged, r.wasCharged = 0, 0, false
			sh.lastUnlisted = max(sh.lastUnlisted, r.At)
		}
		return isIdle || r.swept
	})
}

// UsedSince is All for the buckets that were used at or after since. If that is no earlier than it was
// the time before, it looks only at the recent ones.
func (s *Set) UsedSince(since int64) iter.Seq2[Key, State] {
	return func(yield func(Key, State) bool) {
		yieldUsed := func(key Key, k *kept) bool { return k.At < since || yield(key, k.State) }
		for i := range s.shards {
			if !s.shards[i].eachSince(since, yieldUsed) {
				return
			}
		}
	}
}

// eachSince yields at least the buckets that were used at or after since.
func (sh *shard) eachSince(since int64, yield func(Key, *kept) bool) bool {
	sh.Lock()
	defer sh.Unlock()
	if since <= sh.lastUnlisted {
		return sh.eachLocked(yield)
	}
	sh.unlistLocked(since - recentFor)
	for _, r := range sh.recent {
		if !yield(r.key, r.kept) {
			return false
		}
	}
	return true
}

// Len returns how many buckets All would yield.
func (s *Set) Len() (n int) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.Lock()
		n += len(sh.states)
		sh.Unlock()
	}
	return n
}
