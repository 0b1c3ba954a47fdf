package state

import (
	"iter"
	"slices"

	"github.com/spillway-gateway/spillway/internal/catalog"
)

// GroupSize counts the members of a group.
type GroupSize struct {
	Members int
	// FromProvider counts those of them whom the identity provider put in it at their latest sign-in.
	FromProvider int
}

// Membership has the sorted groups that the configuration gives a principal, and those of its latest sign-in.
type Membership struct{ Configured, FromProvider []string }

// MembershipOf returns the groups of a principal, who need not be listed.
func MembershipOf(c *catalog.Catalog, principalID string) (m Membership) {
	if listed := c.Principals[principalID]; listed != nil {
		m.Configured = listed.Groups
	} else {
		m.Configured = c.Memberships[principalID]
	}
	m.FromProvider = groupsFromProvider(c, principalID)
	return m
}

func groupsFromProvider(c *catalog.Catalog, principalID string) []string {
	if signIn := c.SignInOf(principalID); signIn != nil {
		return signIn.Groups
	}
	return nil
}

func hasSorted(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}

// memberships yields People, and those whom only a group's list names.
func (s *State) memberships(c *catalog.Catalog) iter.Seq2[string, Membership] {
	return func(yield func(string, Membership) bool) {
		// Looking each of very many people up again, as MembershipOf does, would take most of the time.
		for id, listed := range c.Principals {
			if !yield(id, Membership{listed.Groups, groupsFromProvider(c, id)}) {
				return
			}
		}
		for id := range s.onlySignedIn(c) {
			if !yield(id, MembershipOf(c, id)) {
				return
			}
		}
		for id, groups := range c.Memberships {
			if c.SignInOf(id) == nil && !yield(id, Membership{Configured: groups}) {
				return
			}
		}
	}
}

// GroupSizes has every group that has an entry or a member, by name. It checks no permission.
func (s *State) GroupSizes(c *catalog.Catalog) map[string]*GroupSize {
	sizes := map[string]*GroupSize{}
	sizeOf := func(group string) *GroupSize {
		size := sizes[group]
		if size == nil {
			size = &GroupSize{}
			sizes[group] = size
		}
		return size
	}
	for _, entry := range c.Config.Groups {
		sizeOf(entry.Name)
	}
	for _, m := range s.memberships(c) {
		for _, group := range m.FromProvider {
			size := sizeOf(group)
			size.Members++
			size.FromProvider++
		}
		for _, group := range m.Configured {
			if !hasSorted(m.FromProvider, group) {
				sizeOf(group).Members++
			}
		}
	}
	return sizes
}

// Members yields, in no order, the id of each principal in a group. It checks no permission.
func (s *State) Members(c *catalog.Catalog, group string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id, m := range s.memberships(c) {
			isMember := hasSorted(m.Configured, group) || hasSorted(m.FromProvider, group)
			if isMember && !yield(id) {
				return
			}
		}
	}
}
