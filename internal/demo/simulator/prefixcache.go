package simulator

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	blockTokens = 16 // vLLM's default
	blockBytes  = blockTokens * bytesPerToken
)

// A prefixCache remembers prompts as a model server's automatic prefix caching does. A prompt is
// cut into blocks, and each is known by a hash of itself and of all that precedes it. A call reuses
// its leading blocks up to the first that is missing. The least recently used blocks are dropped.
type prefixCache struct {
	seed maphash.Seed

	mu     sync.Mutex
	blocks simplelru.LRUCache[uint64, struct{}]
}

// newPrefixCache returns a cache of that many tokens, or nil if they do not make one block.
func newPrefixCache(tokens int) *prefixCache {
	blocks, err := simplelru.NewLRU[uint64, struct{}](tokens/blockTokens, nil)
	if err != nil {
		return nil
	}
	return &prefixCache{seed: maphash.MakeSeed(), blocks: blocks}
}

// use stores a prompt and returns how many of its leading tokens were there already.
func (c *prefixCache) use(model, prompt string) (cachedTokens int) {
	keys := c.blockKeys(model, prompt)

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if !c.blocks.Contains(key) {
			break
		}
		cachedTokens += blockTokens
	}
	// Backwards, so that a prompt's end is dropped before its start, without which the end is useless.
	for _, key := range slices.Backward(keys) {
		c.blocks.Add(key, struct{}{})
	}
	return cachedTokens
}

// blockKeys returns the key of each whole block.
func (c *prefixCache) blockKeys(model, prompt string) []uint64 {
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	hash.WriteString(model)
	keys := make([]uint64, len(prompt)/blockBytes)
	for i := range keys {
		hash.WriteString(prompt[i*blockBytes : (i+1)*blockBytes])
		keys[i] = hash.Sum64()
	}
	return keys
}
