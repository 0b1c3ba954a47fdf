package state

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/ref"
)

// A stranger is a user or a group that the configuration names, but that it does not list and that no sign-in has
// brought. It is probably misspelt. A catalog cannot warn of those itself, since it outlasts many sign-ins.

// Warnings returns all those of c, as `spillway check` has them. It checks no permission.
func (s *State) Warnings(c *catalog.Catalog) config.Problems {
	return s.warningsOf(c, func(config.Path) bool { return true })
}

// warningsOf returns the warnings of c, with those of strangers at the places that isSubject picks.
func (s *State) warningsOf(c *catalog.Catalog, isSubject func(config.Path) bool) (warnings config.Problems) {
	warnings.Add(c.Warnings...)
	// Until the first sign-in, all of the identity provider's people and groups are strangers.
	if s.activity.HasSignIns() {
		warnings.Add(s.strangers(c, func(m catalog.Mention) bool { return isSubject(m.At) })...)
	}
	return warnings
}

// newStrangers warns of those that a resource names in after, and did not name in before.
func (s *State) newStrangers(before, after *catalog.Catalog) config.Problems {
	// A reference that has only moved within its resource is not new.
	inResource := func(m catalog.Mention) catalog.Mention {
		m.At = config.Path{Kind: m.At.Kind, Name: m.At.Name}
		return m
	}
	known := make(map[catalog.Mention]bool, len(before.Unlisted))
	for _, m := range before.Unlisted {
		known[inResource(m)] = true
	}
	return s.strangers(after, func(m catalog.Mention) bool { return !known[inResource(m)] })
}

// mostSuggestions bounds the searches for a near name. Each takes a millisecond or two, and a page waits for them.
const mostSuggestions = 10

func (s *State) strangers(c *catalog.Catalog, isWanted func(catalog.Mention) bool) (warnings config.Problems) {
	warn := func(at config.Path, relation, name string, known iter.Seq[string]) {
		if len(warnings) >= mostSuggestions {
			known = slices.Values([]string{})
		}
		warnings.Add(catalog.StrangerWarning(at, relation, name, known))
	}
	for _, m := range c.Unlisted {
		if warnings.Full() {
			break
		}
		if !isWanted(m) {
			continue
		}
		kind, name := ref.Split(m.Reference)
		if kind == ref.Group && !s.activity.HasSeenGroup(name) {
			warn(m.At, "in the group", name, s.knownGroups(c))
		}
		if kind == ref.User && c.SignInOf(m.Reference) == nil {
			warn(m.At, "known as", m.Reference, s.People(c))
		}
	}
	return warnings
}

// knownGroups may yield a group twice.
func (s *State) knownGroups(c *catalog.Catalog) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, groups := range []iter.Seq[string]{c.Groups(), s.activity.SeenGroups()} {
			for group := range groups {
				if !yield(group) {
					return
				}
			}
		}
	}
}

// signInsSchema is the first database schema that has sign-ins.
const signInsSchema = 10

// readSignInsToPeekAt reads them if c's warnings depend on them, and the database is new enough to have any.
func (s *State) readSignInsToPeekAt(ctx context.Context, c *catalog.Catalog) error {
	if len(c.Unlisted) == 0 || errors.Is(s.opts.DB.CheckSchema(ctx, signInsSchema), db.ErrOldSchema) {
		return nil
	}
	if err := s.activity.ReadSignIns(ctx); err != nil {
		return fmt.Errorf("database %s: %w", s.opts.DB, err)
	}
	return nil
}
