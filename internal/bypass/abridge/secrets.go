package abridge

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
)

// StartSize is the length of each of Permit.SecretStarts.
const StartSize = 12

// A secret is looked for by samples, since bytes.Contains reads a byte at a time as Wasm and would take longer than
// all the rest. Wherever a start lies in a text, it covers one of the groups of four bytes that begin every eight.
const sampleEvery = 8

// secretWatch looks for the starts of secrets in a body, however that is cut into chunks.
type secretWatch struct {
	starts [][]byte
	// samples has a bit for the hash of each sample that a start can give.
	samples [1 << 16 / 8]byte
	// tail is the end of the body so far, where a start may have begun.
	tail []byte
}

func (w *secretWatch) watchFor(starts []string) {
	for _, start := range starts {
		start := []byte(start)
		w.starts = append(w.starts, start)
		for i := range sampleEvery {
			hash := hashOfSample(binary.LittleEndian.Uint32(start[i:]))
			w.samples[hash/8] |= 1 << (hash % 8)
		}
	}
}

func hashOfSample(sample uint32) uint16 {
	const goldenRatio = 0x9e3779b1
	return uint16(sample * goldenRatio >> 16)
}

// finds reports whether a start ends in the next chunk.
func (w *secretWatch) finds(chunk []byte) bool {
	if len(w.starts) == 0 {
		return false
	}
	const overlap = StartSize - 1
	w.tail = append(w.tail, chunk[:min(overlap, len(chunk))]...)
	isAtSeam := w.isIn(w.tail)
	if len(chunk) > overlap {
		w.tail = append(w.tail[:0], chunk[len(chunk)-overlap:]...)
	}
	w.tail = slices.Delete(w.tail, 0, max(0, len(w.tail)-overlap))
	return isAtSeam || w.isSampledIn(chunk)
}

// isSampledIn takes four samples at a time, since each turn of a loop is dear as Wasm.
func (w *secretWatch) isSampledIn(chunk []byte) bool {
	const blockSize = 4 * sampleEvery
	i := 0
	for ; i+blockSize <= len(chunk); i += blockSize {
		block := (*[blockSize]byte)(chunk[i:])
		first := w.bitOf((*[8]byte)(block[:8])) | w.bitOf((*[8]byte)(block[8:16]))
		second := w.bitOf((*[8]byte)(block[16:24])) | w.bitOf((*[8]byte)(block[24:]))
		if first|second != 0 && w.isIn(chunk[max(0, i-StartSize):min(i+blockSize+StartSize, len(chunk))]) {
			return true
		}
	}
	return w.isIn(chunk[max(0, i-StartSize):])
}

// bitOf is 1 if the first four bytes may be a sample of a start.
func (w *secretWatch) bitOf(eight *[8]byte) byte {
	hash := hashOfSample(uint32(jsonscan.Word(eight)))
	return w.samples[hash/8] >> (hash % 8) & 1
}

func (w *secretWatch) isIn(text []byte) bool {
	return slices.ContainsFunc(w.starts, func(start []byte) bool { return bytes.Contains(text, start) })
}
