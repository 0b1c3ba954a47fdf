package stored

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// batch is records on their way to the database. It has the latest of each.
type batch struct {
	byKey map[llmapi.StateKey][]record
	size  int
	// stored is closed once the writer has stored the batch.
	stored chan struct{}
}

func newBatch() *batch {
	return &batch{byKey: map[llmapi.StateKey][]record{}, stored: make(chan struct{})}
}

func (b *batch) add(r record) {
	records := b.byKey[r.Key]
	i := slices.IndexFunc(records, func(earlier record) bool { return earlier.Owner == r.Owner })
	if i >= 0 {
		records[i] = r
		return
	}
	b.byKey[r.Key] = append(records, r)
	b.size++
}

// search gives each record with key to offer. b may be nil.
func (b *batch) search(key llmapi.StateKey, offer func(record)) {
	if b == nil {
		return
	}
	for _, r := range b.byKey[key] {
		offer(r)
	}
}

// sorted returns the records in the one order in which every replica locks rows.
func (b *batch) sorted() []record {
	all := make([]record, 0, b.size)
	for _, records := range b.byKey {
		all = append(all, records...)
	}
	slices.SortFunc(all, func(a, b record) int {
		return cmp.Or(bytes.Compare(a.Key[:], b.Key[:]), cmp.Compare(a.Owner, b.Owner))
	})
	return all
}
