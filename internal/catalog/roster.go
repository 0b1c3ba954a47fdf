package catalog

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/spillway-gateway/spillway/internal/config"
)

// A Roster remembers the callers of a build: its users, service principals and groups. In a large organisation
// those are nearly all of a build's work, and most changes leave them alone.
//
// The first build that finds no fault in them fills the Roster, and later builds share what it made. So whoever
// passes a Roster to BuildWith must take a new one once the callers or the identity settings change. The zero
// value is empty. A Roster is safe for concurrent use.
type Roster struct {
	// built has built nothing but callers. Its Config has only their three lists.
	built atomic.Pointer[builder]
}

// Restore gives file the lists of callers that r was filled from, and reports whether there were any.
func (r *Roster) Restore(file *config.File) bool {
	built := r.load()
	if built != nil {
		copyCallers(file, built.Config)
	}
	return built != nil
}

func (r *Roster) load() *builder {
	if r == nil {
		return nil
	}
	return r.built.Load()
}

func copyCallers(to, from *config.File) {
	to.Users, to.ServicePrincipals, to.Groups = from.Users, from.ServicePrincipals, from.Groups
}

// Roster returns one that has c's callers, for building a variant of c.
func (c *Catalog) Roster() *Roster { return c.roster }

// callers builds file's, or takes them from the Roster.
func (b *builder) callers(file *config.File) {
	b.roster = cmp.Or(b.recorded.Roster, &Roster{})
	built, wantsAllWarnings := b.roster.load(), b.recorded.WarnsOf == nil
	// A list that is full may lack the very warnings that are wanted.
	mayLackWarnings := built != nil && !wantsAllWarnings && (built.Warnings.Full() || built.lastWarnings.Full())
	if built == nil || mayLackWarnings {
		built = &builder{
			Catalog: &Catalog{Config: &config.File{}, Identity: b.Identity}, recorded: Recorded{WarnsOf: b.recorded.WarnsOf},
		}
		copyCallers(built.Config, file)
		built.principals(file)
		if wantsAllWarnings && len(built.problems) == 0 {
			b.roster.built.Store(built)
		}
	}
	b.Principals, b.Keys, b.Memberships, b.groups = built.Principals, built.Keys, built.Memberships, built.groups
	b.Unlisted = slices.Concat(b.Unlisted, built.Unlisted)
	b.problems.Add(built.problems...)
	b.Warnings.Add(b.wanted(built.Warnings)...)
	b.lastWarnings.Add(b.wanted(built.lastWarnings)...)
}

func (b *builder) wanted(warnings Problems) Problems {
	return slices.DeleteFunc(slices.Clone(warnings), func(p Problem) bool { return !b.warnsOf(p.Path) })
}
