package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/pricelist"
)

// settings is the kind of the one record that holds the file's other keys.
const settings Kind = "settings"

// fileEdit is a version of the file, and the view of the last one that was recorded.
type fileEdit struct {
	source    *config.Source
	priceList *pricelist.List
	before    *view
	// upgrade is set until this process has recorded a file.
	upgrade *upgrade
	// warnings are those of the edit itself, once it has been planned.
	warnings config.Problems
}

// ApplyFile puts a version of the file in force, or leaves the last good one and says why. It
// returns the warnings. While the database is down, an edit is put in force at once unless it changes
// reservations or reuses a deleted name. Run records it, or applies such a one, when the database is back.
func (s *State) ApplyFile(ctx context.Context, source *config.Source) (warnings config.Problems, err error) {
	edit := &fileEdit{source: source}
	edit.priceList, err = catalog.ReadPriceList(source.File, s.current.Load().priceList)
	if err != nil {
		return nil, source.Explain(err)
	}
	starting := s.Catalog() == nil
	if starting {
		edit.upgrade, err = s.readUpgrade(ctx)
		if err != nil {
			return nil, err
		}
		if err := s.activity.ReadSignIns(ctx); err != nil {
			return nil, fmt.Errorf("database %s: %w", s.opts.DB, err)
		}
	} else {
		_, err = s.latestRevision(ctx, 300*time.Millisecond)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	edit.before = s.current.Load().view
	if s.pending != nil {
		edit.before, edit.upgrade = s.pending.before, s.pending.upgrade
	}
	if err == nil {
		err = s.recordFileLocked(ctx, edit)
	}
	outage, databaseDown := errors.AsType[unavailable](err)
	if databaseDown && starting {
		err = s.startUnrecordedLocked(ctx, edit, outage.cause)
	} else if databaseDown {
		err = s.applyUnrecordedLocked(ctx, edit)
	}
	if err != nil {
		return nil, source.Explain(err)
	}
	return source.Annotate(slices.Concat(edit.warnings, s.Warnings(s.Catalog()))), nil
}

func (s *State) recordFileLocked(ctx context.Context, edit *fileEdit) error {
	apply := s.applyLocked
	if edit.upgrade != nil {
		apply = s.applyAndHideURLsLocked
	}
	err := apply(ctx, func(latest *view) (*draft, error) { return s.planFile(latest, edit, s.removed) })
	if err == nil {
		s.pending = nil
		clear(s.removed)
	}
	return err
}

// startUnrecordedLocked starts from a database that can be read but not written, as on a full disk.
func (s *State) startUnrecordedLocked(ctx context.Context, edit *fileEdit, cause error) error {
	stored, err := s.read(ctx, edit.before)
	if err == nil {
		s.current.Store(&snapshot{view: stored})
		err = s.applyUnrecordedLocked(ctx, edit)
	}
	if errors.Is(err, ErrUnavailable) {
		return fmt.Errorf("database %s: %w", s.opts.DB, cause)
	}
	return err
}

// applyUnrecordedLocked puts an edit in force without its records, which wait for the database.
func (s *State) applyUnrecordedLocked(ctx context.Context, edit *fileEdit) error {
	inForce := s.current.Load().view
	d, err := s.planFile(inForce, edit, s.removed)
	if err != nil {
		return err
	}
	if len(d.rows[reservations]) > 0 || d.reused {
		s.pending = edit
		return Refuse(ErrUnavailable, "the edit changes reservations or adds a deleted name again, and the database "+
			"does not answer; it will be applied when the database is back")
	}
	next := d.snapshot
	s.offerLocked(ctx, next)
	if next.fault != nil {
		return next.fault
	}
	// The draft has the names that the last recorded file had, and the loop those added since.
	maps.Copy(s.removed, d.deleted)
	for _, kind := range heldKinds {
		for _, r := range inForce.file[kind] {
			if next.file[kind].find(r.name).value == nil {
				s.removed.add(kind, r.name)
			}
		}
	}
	s.pending = edit
	s.commitLocked(ctx, next)
	return nil
}

func (s *State) recordPendingLocked(ctx context.Context) {
	edit := s.pending
	if edit == nil {
		return
	}
	switch err := s.recordFileLocked(ctx, edit); {
	case err == nil:
		s.opts.Log.Info("the edit that waited for the database is recorded and in force", "file", edit.source.Name)
	case !errors.Is(err, ErrUnavailable):
		s.pending = nil
		s.opts.Log.Error("the edit that waited for the database conflicts with what it holds; correct the file",
			"error", edit.source.Explain(err))
	}
}

// planFile returns the draft of an edit. Unlike other drafts, its snapshot has the new file.
// The names in removed count as deleted even if the file has them again.
func (s *State) planFile(latest *view, edit *fileEdit, removed names) (*draft, error) {
	v := latest.withFile(edit.source, edit.priceList)
	c, err := s.build(v)
	if err != nil {
		return nil, err
	}
	if err := c.CheckPricesKept(latest.priceList, s.Now()); err != nil {
		return nil, err
	}
	d := s.newDraft(&snapshot{view: v, catalog: c}, nil)
	for _, r := range v.stored[Endpoints.inFile()] {
		if now := v.file[Endpoints].find(r.name).value; now != nil {
			if err := checkCapacity(r.value.(*config.Endpoint), now.(*config.Endpoint)); err != nil {
				return nil, err
			}
		}
	}
	edit.warnings = d.fileShrinkage()
	if err := d.recordFileReservations(); err != nil {
		return nil, err
	}
	for _, kind := range Kinds {
		d.recordFileResources(kind, v.file[kind], edit.before.file[kind])
	}
	d.recordFileResources(settings, records{{name: "file", value: settingsOf(v)}}, nil)
	if edit.upgrade != nil {
		edit.upgrade.recordDeletions(d)
	}
	for n := range removed {
		d.deleted[n] = true
		if v.file[n.kind].find(n.name).value != nil {
			d.added[n] = true
		}
	}
	return d, d.separateHolders()
}

// settingsOf leaves out identity and alerts, whose addresses and keys may be secret.
func settingsOf(v *view) *config.File {
	f := v.source.File
	return &config.File{
		Version: f.Version, Currency: f.Currency, MaxRequestSize: f.MaxRequestSize, Admins: f.Admins,
		Viewers: f.Viewers, Keys: f.Keys, Ledger: f.Ledger, PriceList: v.describePriceList(),
	}
}

// recordFileResources audits how the file differs from the one last recorded, by any replica. No
// trace of a secret is stored, so only previous, from this process, can show that one was replaced.
func (d *draft) recordFileResources(kind Kind, now, previous records) {
	recorded := d.stored[kind.inFile()]
	for _, r := range now {
		before, after := recorded.find(r.name).body, encode(redactChange(previous.find(r.name).value, r.value))
		if before == "" {
			d.added.add(kind, r.name)
		}
		if before != after {
			d.write(kind.inFile(), r.name, redact(r.value))
		}
		// An earlier release recorded a URL whole, and masking it is no edit.
		if maskBody(before) != after {
			d.note(kind, r.name, maskBody(before), after)
		}
	}
	for _, r := range recorded {
		if now.find(r.name).value == nil {
			d.deleted.add(kind, r.name)
			d.write(kind.inFile(), r.name, nil)
			d.note(kind, r.name, maskBody(r.body), "")
		}
	}
}
