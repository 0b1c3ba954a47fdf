package state

import (
	"context"
	"iter"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/ref"
)

// People yields, in no order, the id of each principal that c lists and of each other person who has signed in.
// It checks no permission.
func (s *State) People(c *catalog.Catalog) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range c.Principals {
			if !yield(id) {
				return
			}
		}
		s.onlySignedIn(c)(yield)
	}
}

// onlySignedIn yields those of People whom c does not list.
func (s *State) onlySignedIn(c *catalog.Catalog) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range s.activity.SignedIn() {
			isOnlySignedIn := c.Principals[id] == nil && c.SignInOf(id) != nil
			if isOnlySignedIn && !yield(id) {
				return
			}
		}
	}
}

// principal returns the entry of a user or a service principal, or nil.
func (v view) principal(id string) any {
	kind, name := ref.Split(id)
	return v.find(Kind(kind+"s"), name).value
}

// WrittenKeyLastUsed returns the minute in which a principal's api_key was last accepted, or zero.
// It checks no permission.
func (s *State) WrittenKeyLastUsed(ctx context.Context, principalID string) (time.Time, error) {
	// The principal's id stands for that of such a key.
	lastUses, err := s.activity.LastUses(ctx, []string{principalID})
	if err != nil {
		return time.Time{}, unavailable{err}
	}
	if lastUses[principalID].Before(s.Catalog().Since[principalID].Truncate(time.Minute)) {
		return time.Time{}, nil
	}
	return lastUses[principalID], nil
}

// deleteUnlisted deletes a person who has no entry, but has signed in or has keys. Otherwise those keys
// would work again for whoever next signs in under the name.
func (d *draft) deleteUnlisted(n named) error {
	isKnown := d.catalog.SignInOf(n.id()) != nil
	for key := range d.keys().of(n.id()) {
		isKnown = isKnown || !key.isRevoked()
	}
	if n.kind != Users || !isKnown {
		return notFound(n.kind)
	}
	d.deleted.add(n.kind, n.name)
	d.note(n.kind, n.name, encode(config.Principal{Name: n.name}), "")
	return nil
}
