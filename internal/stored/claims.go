package stored

import (
	"net/http"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

var errUnavailable = &llmapi.Error{
	Status: http.StatusServiceUnavailable, Code: llmapi.CodeStateUnavailable, RetryAfter: time.Second,
	Message: "Spillway cannot look up the stored state that this call names, since its database is failing or has just failed. Try again.",
}

// maxLearned bounds the records that one call adds by naming ids, which a server may have ignored.
const maxLearned = 16

// Claims is what is known of the state that one call names or carries.
type Claims struct {
	// homes are those of the state that the provider must load.
	homes []home
	// movable has the home of each piece that can be left out. One that may go nowhere has the zero home.
	movable map[llmapi.StateKey]home
	// unseen is state that was made elsewhere. An answer will show which account has it.
	unseen []llmapi.State
	// Seed is that of the conversation that the call goes on with, or 0.
	Seed uint64
}

// Check looks up the state of a call. It refuses one that names another principal's, as the provider would
// refuse an id that it does not know.
func (s *Store) Check(c *catalog.Catalog, caller *catalog.Principal, states []llmapi.State) (*Claims, *llmapi.Error) {
	now, asker := s.now(), ownerOf(c, caller)
	records, isComplete := s.find(now, asker, states)
	claims, homes := &Claims{movable: map[llmapi.StateKey]home{}}, map[origin]home{}
	var renewed []record
	for _, state := range states {
		r, isKnown := records[state.Key]
		if !isKnown || r.Owner != asker {
			if err := claims.addStrange(state, isKnown, isComplete); err != nil {
				return nil, err
			}
			continue
		}
		if _, isResolved := homes[r.Origin]; !isResolved {
			homes[r.Origin] = r.Origin.homeIn(c)
		}
		claims.addOwn(state, homes[r.Origin], r.Seed)
		if needed := neededUntil(now, state.Kind); r.Expires < needed {
			renewed = append(renewed, r.lastingUntil(needed))
		}
	}
	s.add(renewed)
	return claims, nil
}

func (c *Claims) addOwn(state llmapi.State, h home, seed uint64) {
	if state.Kind.CanBeLeftOut() {
		c.movable[state.Key] = h
		return
	}
	if state.Kind != llmapi.Session && !slices.Contains(c.homes, h) {
		c.homes = append(c.homes, h)
	}
	// One file may serve many conversations.
	if state.Kind != llmapi.Uploaded && c.Seed == 0 {
		c.Seed = seed
	}
}

// addStrange takes state of which the caller has no record. isComplete is unset if one may have been missed.
func (c *Claims) addStrange(state llmapi.State, isAnothers, isComplete bool) *llmapi.Error {
	isLearnable := state.Kind == llmapi.Appended || state.Kind == llmapi.Uploaded
	switch {
	case isAnothers && state.Kind != llmapi.Sealed:
		return state.NotFound()
	case isAnothers, !isComplete && state.Kind.CanBeLeftOut():
		c.movable[state.Key] = home{}
	case !isComplete:
		return errUnavailable
	case isLearnable && len(c.unseen) < maxLearned:
		c.unseen = append(c.unseen, state)
	}
	return nil
}

// Pins reports whether the call names state that only some endpoints have.
func (c *Claims) Pins() bool { return len(c.homes) > 0 }

// Allows reports whether e has all the state that the call names.
func (c *Claims) Allows(e *catalog.Endpoint) bool {
	return !slices.ContainsFunc(c.homes, func(h home) bool { return !h.isAt(e) })
}

// IsForeign reports whether the call must leave out the state with this key in order to go to e.
func (c *Claims) IsForeign(key llmapi.StateKey, e *catalog.Endpoint) bool {
	h, isMovable := c.movable[key]
	return isMovable && !h.unsealsAt(e)
}

// HasForeign reports whether the call must leave anything out in order to go to e.
func (c *Claims) HasForeign(e *catalog.Endpoint) bool {
	for _, h := range c.movable {
		if !h.unsealsAt(e) {
			return true
		}
	}
	return false
}

// Unseen returns the conversations, files and the like that the call names and Spillway has no record of.
func (c *Claims) Unseen() []llmapi.State { return c.unseen }

// Maker is a call that a lane has answered. Endpoint is nil for an MCP server.
type Maker struct {
	Catalog  *catalog.Catalog
	Caller   *catalog.Principal
	Endpoint *catalog.Endpoint
	Seed     uint64
}

// Keep records the state that an answer has made, and the Unseen state that it has shown to be at its account.
// It returns once the caller's next call will find them.
func (s *Store) Keep(by Maker, made, used []llmapi.State) {
	now := s.now()
	common := record{Owner: ownerOf(by.Catalog, by.Caller), Origin: originOf(by.Endpoint), Seed: by.Seed}
	var records []record
	keep := func(state llmapi.State, isOwned bool) {
		r, needed := common, neededUntil(now, state.Kind)
		r.Key, r.IsOwned = state.Key, isOwned
		// A stream gives most of its ids several times.
		known, _ := s.recent.Peek(r.id())
		isKept := known.Origin == r.Origin && known.Expires >= needed && (known.IsOwned || !isOwned)
		if !isKept {
			records = append(records, r.lastingUntil(needed))
		}
	}
	for _, state := range used {
		// Whoever writes to a conversation first makes it theirs. A file stays everybody's.
		keep(state, state.Kind == llmapi.Appended)
	}
	for _, state := range made {
		keep(state, true)
	}
	s.await(s.add(records))
}
