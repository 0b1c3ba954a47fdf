package jsonscan

import "unsafe"

// Word returns eight bytes as one number, with the first lowest. Wasm can load that from any address,
// but Go compiles binary.LittleEndian to eight loads there.
func Word(eight *[8]byte) uint64 { return *(*uint64)(unsafe.Pointer(eight)) }
