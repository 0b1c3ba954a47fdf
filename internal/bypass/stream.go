package bypass

import (
	"bytes"
	"time"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
	"github.com/spillway-gateway/spillway/internal/llmapi/packed"
	"github.com/spillway-gateway/spillway/internal/llmapi/sse"
)

const (
	// Term is how long a lease lasts, from the chunk that it answers. It is well below
	// the silence after which Spillway sends a keep-alive.
	Term = 3 * time.Second
	// LargestChunk is the largest that is worth reading inside Envoy. Spillway reads faster, which for a
	// larger one makes up for the trip.
	LargestChunk = 8 << 10
	// idleAfter is the silence after which a stream's receipt is filed.
	idleAfter = time.Second
)

// Stream is the entrance's view of one response. Every chunk must be given to Forward, unless Pass has taken it.
// Its times are on any one clock. The zero value is at the start of a body.
type Stream struct {
	// at is the end of the chunks so far.
	at int

	// lease is the latest, with its bookmark moved to passedTo. It is in force while hasLease is set.
	lease    Lease
	hasLease bool
	expires  time.Duration
	passedTo int

	// beforeLast is the state before the chunk that passed last, and lastPassed is when that did.
	beforeLast struct {
		at       int
		progress meter.Progress
	}
	lastPassed time.Duration
	// isFiled is set if Receipt has been called since then.
	isFiled bool
}

// HasLease reports whether a lease is in force.
func (s *Stream) HasLease() bool { return s.hasLease }

// TakeLease takes Spillway's latest lease, and reports true, if Spillway has replied to every chunk so far.
func (s *Stream) TakeLease(text []byte) bool {
	lease, ok := parseLease(text)
	if !ok || lease.At != s.at {
		return false
	}
	s.lease, s.hasLease, s.passedTo = lease, true, s.at
	return true
}

// Pass meters chunk with skimmer, and reports true, if it may take the bypass.
func (s *Stream) Pass(skimmer *meter.Meter, chunk []byte, now time.Duration) bool {
	isLeased := s.hasLease && now < s.expires
	// A keep-alive may follow any chunk that passes. The meter takes a comment's line as whole, even within an event.
	if !isLeased || !sse.EndsInBlankLine(chunk) || s.mayHaveSecret(chunk) {
		return false
	}
	s.beforeLast.at, s.beforeLast.progress = s.at, s.lease.Bookmark.Progress
	if !skimmer.Skim(&s.lease.Bookmark, chunk) {
		return false
	}
	s.at += len(chunk)
	s.passedTo, s.lastPassed, s.isFiled = s.at, now, false
	return true
}

func (s *Stream) mayHaveSecret(chunk []byte) bool {
	for _, start := range s.lease.SecretStarts {
		if bytes.Contains(chunk, []byte(start)) {
			return true
		}
	}
	return false
}

// TakeBack undoes the Pass that has just reported true, for a chunk that has not left after all.
func (s *Stream) TakeBack() {
	s.at, s.passedTo, s.lease.Bookmark.Progress = s.beforeLast.at, s.beforeLast.at, s.beforeLast.progress
}

// Forward notes a chunk that goes to Spillway, which ends the lease. It returns the receipt to put before it, or nil.
func (s *Stream) Forward(size int, now time.Duration) (receipt []byte) {
	if s.hasLease {
		receipt = s.Receipt()
	}
	s.at += size
	s.hasLease, s.expires = false, now+Term
	return receipt
}

// HasGoneIdle reports whether chunks have passed that no receipt has told of, and none has followed for a while.
func (s *Stream) HasGoneIdle(now time.Duration) bool {
	return s.hasLease && !s.isFiled && now-s.lastPassed >= idleAfter
}

// Receipt returns the one for the latest lease, or nil if nothing has passed under that.
func (s *Stream) Receipt() []byte {
	s.isFiled = true
	if s.passedTo == s.lease.At {
		return nil
	}
	r := Receipt{From: s.lease.At, To: s.passedTo, Progress: s.lease.Bookmark.Progress}
	return packed.Append(append(make([]byte, 0, 128), s.lease.Seal...), r.fields)
}

// LastReceipt is Receipt for a call that has ended. It is never empty, so a report without one shows that the
// module has failed.
func (s *Stream) LastReceipt() []byte {
	if receipt := s.Receipt(); receipt != nil {
		return receipt
	}
	return []byte("none")
}
