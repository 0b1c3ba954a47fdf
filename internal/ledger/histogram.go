package ledger

import (
	"encoding/binary"
	"math"
	"slices"
)

// growth is the ratio of a bucket's bounds, which puts a percentile within 2.5% of the truth.
// Stored histograms depend on it.
const (
	growth     = 1.05
	lastBucket = 600 // about two months
)

// mostInBucket is beyond any real count. It keeps a damaged one from overflowing the sums in percentiles.
const mostInBucket = 1 << 47

// A histogram counts durations in buckets, from the bucket numbered first. Histograms add up
// without loss. Packed, one is pairs of a step to the next bucket and that bucket's count.
type histogram struct {
	first  int
	counts []int64
}

// packOne appends the histogram of one duration, which is empty for 0.
func packOne(b []byte, micros int64) []byte {
	if micros <= 0 {
		return b
	}
	return append(binary.AppendUvarint(b, uint64(math.Log(float64(micros))/math.Log(growth))), 1)
}

func (h *histogram) pack(b []byte) []byte {
	last := 0
	for i, n := range h.counts {
		if n > 0 {
			b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(h.first+i-last)), uint64(n))
			last = h.first + i
		}
	}
	return b
}

func (h *histogram) add(packed []byte) {
	bucket := 0
	u := unpacker{packed: packed}
	for u.left() > 0 {
		bucket = min(bucket+int(min(u.number(), lastBucket)), lastBucket)
		switch {
		case h.counts == nil:
			h.first, h.counts = bucket, make([]int64, 1, 64)
		case bucket < h.first:
			h.first, h.counts = bucket, slices.Insert(h.counts, 0, make([]int64, h.first-bucket)...)
		case bucket >= h.first+len(h.counts):
			h.counts = append(h.counts, make([]int64, bucket+1-h.first-len(h.counts))...)
		}
		count := &h.counts[bucket-h.first]
		*count = min(*count+int64(min(u.number(), mostInBucket)), mostInBucket)
	}
}

// Percentiles are in milliseconds, and within 2.5% of the exact figures.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
}

// percentiles is nil for an empty histogram.
func (h *histogram) percentiles() *Percentiles {
	var total int64
	for _, n := range h.counts {
		total += n
	}
	if total == 0 {
		return nil
	}
	i, seen := 0, h.counts[0]
	next := func(percent int64) float64 {
		for seen*100 < total*percent {
			i++
			seen += h.counts[i]
		}
		return math.Round(math.Pow(growth, float64(h.first+i)+0.5)) / 1000
	}
	return &Percentiles{next(50), next(90), next(95), next(99)}
}
