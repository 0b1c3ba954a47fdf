package admission

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// A conversation keeps its destination because all its calls have one seed, which follows from the call
// alone. But a first turn with no key looks just like a prompt that a program sends over and over, and such
// calls must split by percentage. Only their number tells them apart, so first turns are counted.
//
// No later turn depends on that count. It goes where the first few copies of its opening went, and so finds
// that opening cached even if its own first turn was one of those that were split.

const (
	// keptCopies is how many copies of a first turn keep their conversation's destination: a call and the two
	// retries that SDKs make.
	keptCopies = 3
	// cacheLife is about how long a provider keeps a prompt. After such a pause the count starts again.
	cacheLife = 5 * time.Minute
	// maxOpenings bounds the first turns that are counted. One that is pushed out between its copies is too
	// small a part of the traffic to upset the split.
	maxOpenings = 16_384
)

// Seed returns the Request.Seed of a call that caller makes in a conversation, or in none.
func (e *Engine) Seed(now time.Time, caller *catalog.Principal, conversation llmapi.Conversation) uint64 {
	if conversation.ID == 0 {
		return rand.Uint64()
	}
	seed := hashOf(conversation.ID, caller.ID)
	if conversation.Tentative && e.openings.count(now, seed) > keptCopies {
		return rand.Uint64()
	}
	return seed
}

// hashOf is the same in every process.
func hashOf(seed uint64, name string) uint64 {
	var hash xxhash.Digest
	hash.ResetWithSeed(seed)
	_, _ = hash.WriteString(name)
	return hash.Sum64()
}

// openingCounts counts the copies of recent first turns, by their seeds.
type openingCounts struct {
	mu     sync.Mutex
	recent simplelru.LRUCache[uint64, copies]
}

type copies struct {
	count int
	last  time.Time
}

func newOpeningCounts() *openingCounts {
	recent, _ := simplelru.NewLRU[uint64, copies](maxOpenings, nil) // fails only for a size below 1
	return &openingCounts{recent: recent}
}

// count notes one more copy, and returns how many that makes.
func (o *openingCounts) count(now time.Time, seed uint64) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	seen, _ := o.recent.Peek(seed)
	if now.Sub(seen.last) > cacheLife {
		seen.count = 0
	}
	o.recent.Add(seed, copies{count: seen.count + 1, last: now})
	return seen.count + 1
}
