package state

import (
	"context"
	"slices"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// OldestSchema is the first database schema that Peek can read. So a new release can check a file
// before it has migrated anything.
const OldestSchema = 4

// Peek returns the catalog that ApplyFile would put in force, or why it would refuse the file, and
// changes nothing. It needs no ApplyFile before it, and checks no permission. The catalog holds secrets.
func (s *State) Peek(ctx context.Context, source *config.Source) (*catalog.Catalog, error) {
	v, err := s.read(ctx, &view{})
	if err != nil {
		return nil, err
	}
	earlier, err := s.readUpgrade(ctx)
	if err != nil {
		return nil, err
	}
	priceList, err := s.priceListToPeekAt(source)
	if err != nil {
		return nil, source.Explain(err)
	}
	edit := &fileEdit{source: source, priceList: priceList, before: v, upgrade: earlier}
	d, err := s.planFile(v, edit, nil)
	if err != nil {
		return nil, source.Explain(err)
	}
	next := s.successor(d.snapshot, d.result())
	if next.fault != nil {
		return nil, source.Explain(next.fault)
	}
	if err := s.readSignInsToPeekAt(ctx, next.catalog); err != nil {
		return nil, err
	}
	warnings := slices.Concat(edit.warnings, s.Warnings(next.catalog))
	return next.catalog.WithWarnings(source.Annotate(warnings)), nil
}
