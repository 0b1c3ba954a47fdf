package main

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/doctor"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/state"
)

// examineDatabase also returns the database, if what is stored in it can be read.
func examineDatabase(ctx context.Context, opts gateway.Options, timeout time.Duration) (*db.DB, doctor.Finding) {
	const check doctor.Check = "database"
	d, err := openAnySchema(ctx, opts)
	if errors.Is(err, fs.ErrNotExist) && opts.Database == "" {
		return nil, check.Is(doctor.OK, "the first start will make %s", opts.DatabaseURL())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, check.Is(doctor.Warning, "there is no such SQLite file, so the first start will make an empty one").
			WithFix("If a gateway has run before, correct --database or SPILLWAY_DATABASE.")
	}
	if err != nil {
		return nil, check.Is(doctor.Failed, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = d.CheckSchema(ctx, state.OldestSchema)
	if err != nil {
		_ = d.Close()
	}
	switch {
	case errors.Is(err, db.ErrNoSchema):
		return nil, check.Is(doctor.OK, "%s is empty; the first start will make its tables", d)
	case errors.Is(err, db.ErrOldSchema):
		return nil, check.Is(doctor.Warning, "%v", err).WithFix("Until it is upgraded, the endpoints in it cannot be checked.")
	case err != nil:
		return nil, check.Is(doctor.Failed, "%v", err).WithFix("Check the database, and --database or SPILLWAY_DATABASE.")
	}
	found, known, err := d.Schemas(ctx)
	switch {
	case err != nil:
		return d, check.Is(doctor.Failed, "%v", err)
	case found < known:
		return d, check.Is(doctor.Warning, "%s has schema %d, and the next start will migrate it to %d", d, found, known).
			WithFix("Back it up first, since the earlier release cannot use it afterwards.")
	}
	return d, check.Is(doctor.OK, "%s has schema %d, which is this release's", d, found)
}

// examineConfiguration joins the file with d, which may be nil. The catalog is nil if they are not valid.
func examineConfiguration(
	ctx context.Context, opts gateway.Options, d *db.DB, timeout time.Duration,
) (*catalog.Catalog, []doctor.Finding) {
	const check doctor.Check = "configuration"
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var c *catalog.Catalog
	source, err := config.Load(opts.Config)
	if err == nil {
		c, err = joinedCatalog(ctx, d, opts, source)
	}
	if err != nil {
		var findings []doctor.Finding
		for _, problem := range problemsIn(err) {
			findings = append(findings, check.Is(doctor.Failed, "%s", problem))
		}
		return nil, append(findings, doctor.Check("endpoints").Is(doctor.NotChecked, "the configuration is not valid"))
	}
	findings := []doctor.Finding{check.Is(doctor.OK, "valid, with %s", contentsOf(c))}
	for _, warning := range c.Warnings {
		findings = append(findings, check.Is(doctor.Warning, "%s", warning))
	}
	return c, findings
}
