package state

import (
	"errors"
	"slices"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// successor returns the snapshot of v, which is a later view than base's. A change of keys alone
// needs no new build, so that a revocation takes a moment however large the rest is.
func (s *State) successor(base *snapshot, v *view) *snapshot {
	if base.differsOnlyInKeys(v) {
		return &snapshot{view: v, catalog: base.catalog.WithKeyring(s.keyringOf(v))}
	}
	c, fault := s.build(v)
	return &snapshot{view: v, catalog: c, fault: fault}
}

// build returns the catalog of v. The error is a config.Problems.
func (s *State) build(v *view) (*catalog.Catalog, error) { return s.buildAbout(v, nil) }

// buildAbout is build with only the warnings that isSubject picks, unless that is nil.
func (s *State) buildAbout(v *view, isSubject func(config.Path) bool) (*catalog.Catalog, error) {
	file := *v.source.File
	roster := v.roster
	hasCallers := roster.Restore(&file)
	if v.overlay && !hasCallers {
		// An overlay excuses a name that has two owners, which the view's other builds must not.
		roster = nil
	}
	var problems config.Problems
	for _, kind := range Kinds {
		if !hasCallers || !slices.Contains(callerKinds, kind) {
			problems.Add(s.addStored(&file, v, kind)...)
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	c, err := catalog.BuildWith(&file, catalog.Recorded{
		Keyring: s.keyringOf(v), Reservations: v.schedules(file.Endpoints), Since: v.heldSince(), KeyFiles: s.keyFiles(),
		PriceList: v.priceList, Now: s.Now(), WarnsOf: isSubject, Roster: roster,
	})
	if err != nil {
		return nil, err
	}
	return v.warnOfVoidEntries(c), nil
}

// addStored adds v's stored resources of one kind to file's own.
func (s *State) addStored(file *config.File, v *view, kind Kind) (problems config.Problems) {
	if len(v.stored[kind]) == 0 {
		return nil
	}
	values := shapes[kind].get(file)
	if v.overlay {
		values = slices.DeleteFunc(values, func(value any) bool { return v.stored[kind].find(*nameOf(value)).value != nil })
	}
	values = slices.Grow(values, len(v.stored[kind]))
	for _, r := range v.stored[kind] {
		at := config.Path{Kind: string(kind), Name: r.name}
		if !v.overlay && v.file[kind].find(r.name).value != nil {
			problems.Add(config.Problem{Path: at, Message: "is in the file and was also made through the admin API, " +
				"but a resource has one owner; rename or remove it in the file, or delete the API's first"})
		}
		value, err := s.opts.Secrets.open(kind, r)
		unreadable, _ := errors.AsType[config.Problems](err)
		problems.Add(unreadable...)
		values = append(values, withKeyFileResolved(v.source, value))
	}
	shapes[kind].set(file, values)
	return problems
}

func isReserved(e *config.Endpoint) bool { return e.Capacity == config.Reserved }
