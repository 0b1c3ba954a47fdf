package abridge

import "slices"

// Wasm's memory never shrinks, and its collector runs on Envoy's thread. So runs are held in pages that are used again.
const (
	pageSize = 32 << 10
	// mostPages bounds what one of Envoy's workers holds back. Runs that find no room go to Spillway.
	mostPages = (4 << 20) / pageSize
)

// Store lends pages to the bodies of one of Envoy's workers. The zero value is ready.
type Store struct {
	free [][]byte
	lent int
}

func (s *Store) lend() []byte {
	s.lent++
	if len(s.free) == 0 {
		return make([]byte, 0, pageSize)
	}
	page := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return page
}

func (s *Store) takeBack(page []byte) {
	s.lent--
	s.free = append(s.free, page[:0])
}

// heldRuns is a queue of bytes in a store's pages.
type heldRuns struct {
	store *Store
	pages [][]byte
	// released is how much of the first page has left.
	released int
}

// hold reports false, and holds nothing, if the store may have no room for run.
func (h *heldRuns) hold(run []byte) bool {
	if h.store.lent+len(run)/pageSize+1 > mostPages {
		return false
	}
	for len(run) > 0 {
		if len(h.pages) == 0 || len(h.pages[len(h.pages)-1]) == pageSize {
			h.pages = append(h.pages, h.store.lend())
		}
		last := &h.pages[len(h.pages)-1]
		fits := min(len(run), pageSize-len(*last))
		*last, run = append(*last, run[:fits]...), run[fits:]
	}
	return true
}

// release appends the oldest length bytes to dst.
func (h *heldRuns) release(dst []byte, length int) []byte {
	for length > 0 && len(h.pages) > 0 {
		first := h.pages[0]
		part := first[h.released:min(h.released+length, len(first))]
		dst, length, h.released = append(dst, part...), length-len(part), h.released+len(part)
		if h.released == len(first) {
			h.store.takeBack(first)
			h.pages, h.released = slices.Delete(h.pages, 0, 1), 0
		}
	}
	return dst
}

func (h *heldRuns) drop() {
	for _, page := range h.pages {
		h.store.takeBack(page)
	}
	h.pages, h.released = nil, 0
}
