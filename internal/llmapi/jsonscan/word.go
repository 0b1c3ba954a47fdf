//go:build !wasm

package jsonscan

import "encoding/binary"

// Word returns eight bytes as one number, with the first lowest.
func Word(eight *[8]byte) uint64 { return binary.LittleEndian.Uint64(eight[:]) }
