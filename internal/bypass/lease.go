package bypass

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
	"github.com/spillway-gateway/spillway/internal/llmapi/packed"
)

const (
	// Header is set by Spillway on a request for a stream or with a permit to abridge, to the version of its own module.
	// Envoy runs the bypass only if it has that one: after an upgrade it may still have another release's,
	// whose meter would read a lease or an event otherwise. No client or provider sees the header.
	Header = "x-spillway-bypass"
	// Ready is Header's value on a response that has met the entrance.
	Ready = "1"
)

// Namespace is the module's in a call's dynamic metadata, and LeaseKey is where a lease is there.
const (
	Namespace = "spillway"
	LeaseKey  = "lease"
)

// The module files an idle stream's receipt as ReceiptProperty, and Stream.LastReceipt as LastReceiptProperty.
// Envoy keeps each as a filter state.
const (
	ReceiptProperty     = "spillway_receipt"
	ReceiptState        = "wasm." + ReceiptProperty
	LastReceiptProperty = "spillway_last_receipt"
	LastReceiptState    = "wasm." + LastReceiptProperty
)

// Lease lets the ordinary events that follow a place in a body take the bypass.
type Lease struct {
	// At is that place, in bytes of the body as the provider sends it.
	At int
	// Seal begins the receipt. A provider cannot guess it, and so cannot write a receipt of its own.
	Seal string
	// SecretStarts send a chunk that has one of them to Spillway. None may have a line ending.
	SecretStarts []string
	Bookmark     meter.Bookmark
}

// NewSeal returns a value for Lease.Seal.
func NewSeal() string {
	high, low := rand.Int64(), rand.Int64()
	return string(packed.Append(nil, func(c *packed.Codec) {
		packed.Number(c, &high)
		packed.Number(c, &low)
	}))
}

func (l *Lease) fields(c *packed.Codec) {
	packed.Number(c, &l.At)
	packed.Text(c, &l.Seal)
	packed.Texts(c, &l.SecretStarts)
	l.Bookmark.Fields(c)
}

// String is the value at LeaseKey.
func (l *Lease) String() string { return packed.AsText(l.fields) }

func parseLease(text []byte) (l Lease, ok bool) {
	ok = packed.ReadText(text, l.fields)
	return l, ok
}

// CanWatchFor reports whether texts can be a lease's SecretStarts. Chunks take the bypass only up to
// the end of a line, so a text without one is never cut in two there.
func CanWatchFor(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return strings.ContainsAny(text, "\r\n") })
}

// Receipt says what has taken the bypass under one lease.
type Receipt struct {
	// From is the lease's place, and To the end of the last chunk that passed.
	From, To int
	// Progress is the meter's there.
	Progress meter.Progress
}

func (r *Receipt) fields(c *packed.Codec) {
	packed.Number(c, &r.From)
	packed.Number(c, &r.To)
	r.Progress.Fields(c)
}

// Cut reads the receipt with this seal that data begins with, and returns what follows it. Without one it returns
// data and false. Set r.Progress to the meter's own first, since a receipt has only the values that may have changed.
func (r *Receipt) Cut(data []byte, seal string) (rest []byte, found bool) {
	rest, isSealed := bytes.CutPrefix(data, []byte(seal))
	if seal == "" || !isSealed {
		return data, false
	}
	if rest, found = packed.Read(rest, r.fields); !found {
		return data, false
	}
	return rest, true
}
