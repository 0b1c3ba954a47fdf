// Package syncmap is xsync's concurrent map behind an interface. It knows nothing of Spillway.
//
// Go compiles every method of a generic struct again in each package that can reach it through fields, even
// unexported ones. With xsync's own type in the fields, that was most of the code in packages such as gateway.
// An interface hides the struct from them.
package syncmap

import (
	"iter"

	"github.com/puzpuzpuz/xsync/v4"
)

// Map has the methods of xsync.Map that are in use.
type Map[K comparable, V any] interface {
	Load(key K) (value V, found bool)
	Store(key K, value V)
	LoadOrStore(key K, value V) (actual V, found bool)
	LoadOrCompute(key K, compute func() (value V, cancel bool)) (actual V, found bool)
	Compute(key K, compute func(old V, found bool) (V, xsync.ComputeOp)) (actual V, isPresent bool)
	Delete(key K)
	Range(visit func(K, V) bool)
	All() iter.Seq2[K, V]
	Size() int
	Clear()
}

// New returns an empty map. If it were inlined, its callers' callers would compile the struct after all.
//
//go:noinline
func New[K comparable, V any]() Map[K, V] { return xsync.NewMap[K, V]() }
