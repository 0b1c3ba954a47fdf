package state

import (
	"context"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// Check refuses what Apply would refuse of confirmed edits, but for Envoy's own objections, and changes
// nothing. It returns the warnings that the edits would cause, without those that there are already.
func (s *State) Check(caller *catalog.Principal, edits ...Edit) (config.Problems, error) {
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].Confirmed = true
	}
	plan, err := s.planEdits(edits)
	if err != nil {
		return nil, err
	}
	now := s.current.Load()
	d := s.newDraft(now, caller)
	if err := d.run(plan); err != nil {
		return nil, err
	}
	caused, err := s.warningsCausedBy(d)
	if err != nil {
		return nil, errorFor(now.catalog, caller, err)
	}
	return problemsFor(now.catalog, caller, append(d.warnings, caused...)), nil
}

func (s *State) warningsCausedBy(d *draft) (config.Problems, error) {
	before := d.catalog
	var isSubject func(config.Path) bool
	// A list that is full would hide the new ones, so only those of the changed resources are looked for.
	if len(before.Warnings) >= config.MaxProblems {
		isSubject = func(at config.Path) bool { return d.rows[Kind(at.Kind)][at.Name].value != nil }
		if narrowed, err := s.buildAbout(d.view, isSubject); err == nil {
			before = narrowed
		}
	}
	after, err := s.buildAbout(d.result(), isSubject)
	if err != nil {
		return nil, err
	}
	return append(newWarnings(before, after), s.newStrangers(before, after)...), nil
}

func newWarnings(before, after *catalog.Catalog) (caused config.Problems) {
	known := map[string]bool{}
	for _, w := range before.Warnings {
		known[w.String()] = true
	}
	for _, w := range after.Warnings {
		if !known[w.String()] {
			caused = append(caused, w)
		}
	}
	return caused
}

// CatchUp is Refresh for somebody who may just have made a change on another replica. It waits for a
// change that is under way here only if this replica is behind.
func (s *State) CatchUp(ctx context.Context) error {
	latest, err := s.latestRevision(ctx, 2*time.Second)
	if err != nil || latest == s.current.Load().revision {
		return err
	}
	// A caller who leaves must not make it seem that Envoy has rejected the change.
	return s.Refresh(context.WithoutCancel(ctx))
}
