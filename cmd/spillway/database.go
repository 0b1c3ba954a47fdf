package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/state"
)

// storageFlags say where a gateway keeps things. locate fills in their defaults.
func storageFlags(flags *pflag.FlagSet, opts *gateway.Options) {
	flags.StringVar(&opts.Data, "data", "",
		"the `folder` in which the gateway keeps its data (default: beside the configuration, such as "+
			"'spillway.data' for 'spillway.yaml')")
	flags.StringVar(&opts.Database, "database", "",
		"the gateway's database: a 'postgres://' `URL` or a SQLite file (default: '$SPILLWAY_DATABASE', else "+
			"SQLite in the data folder)")
}

func locate(opts *gateway.Options) {
	opts.Data = cmp.Or(opts.Data, strings.TrimSuffix(opts.Config, filepath.Ext(opts.Config))+".data")
	opts.Database = cmp.Or(opts.Database, os.Getenv("SPILLWAY_DATABASE"))
}

// openExisting opens the database of a gateway of this release that has run.
func openExisting(ctx context.Context, opts gateway.Options) (*db.DB, error) {
	return openSince(ctx, opts, db.ThisSchema)
}

// openSince is openExisting that also takes an earlier release's database, from the schema oldest on.
func openSince(ctx context.Context, opts gateway.Options, oldest int64) (*db.DB, error) {
	d, err := openAnySchema(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := d.CheckSchema(ctx, oldest); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// openAnySchema never migrates a database, nor makes an empty file in its place.
func openAnySchema(_ context.Context, opts gateway.Options) (*db.DB, error) {
	locate(&opts)
	url := opts.DatabaseURL()
	path := strings.TrimPrefix(strings.TrimPrefix(url, "sqlite:"), "//")
	isFile := !strings.Contains(path, "://") && !strings.Contains(path, "=")
	if isFile {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%w; pass the --config, --data or --database that the gateway runs with", err)
		}
	}
	return db.OpenWithoutMigrating(url)
}

// joinedCatalog joins a file with what was made and bought through the admin API, unless d is nil.
func joinedCatalog(ctx context.Context, d *db.DB, opts gateway.Options, source *config.Source) (*catalog.Catalog, error) {
	if d == nil {
		return catalog.FromSource(source)
	}
	locate(&opts)
	secrets := state.Secrets{Key: os.Getenv("SPILLWAY_SECRET_KEY"), File: filepath.Join(opts.Data, "secret.key")}
	return state.New(state.Options{DB: d, Now: time.Now, Secrets: secrets}).Peek(ctx, source)
}

// onDatabase makes cmd open a gateway's database, run work on it and print what that returns.
func onDatabase(
	cmd *cobra.Command, open func(context.Context, gateway.Options) (*db.DB, error),
	work func(ctx context.Context, d *db.DB, args []string) (string, error),
) *cobra.Command {
	var opts gateway.Options
	cmd.Flags().StringVar(&opts.Config, "config", defaultConfig, "the gateway's configuration `file`")
	storageFlags(cmd.Flags(), &opts)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := open(cmd.Context(), opts)
		if err != nil {
			return err
		}
		report, err := work(cmd.Context(), d, args)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), report)
		}
		return errors.Join(err, d.Close())
	}
	return cmd
}

const keepSecretKey = "Stored provider keys open only with the same SPILLWAY_SECRET_KEY, " +
	"or secret.key from the data folder."

func backupCommand() *cobra.Command {
	return onDatabase(&cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite database to a new file",
		Long: `Write a consistent copy of the SQLite database to a new file. The gateway may be running. The copy
does not hold the secret key that encrypts stored provider keys, so keep that too. For PostgreSQL,
use 'pg_dump'.`,
		Example: "  spillway backup spillway-2027-01-31.db",
		Args:    cobra.ExactArgs(1),
	}, openAnySchema, func(ctx context.Context, d *db.DB, args []string) (string, error) {
		return fmt.Sprintf("Backed up %s to %s.\n%s", d, args[0], keepSecretKey), d.Backup(ctx, args[0])
	})
}

func databaseCommand() *cobra.Command {
	return group("database", "Move or repair the database",
		onDatabase(&cobra.Command{
			Use:   "move URL",
			Short: "Copy a SQLite database into PostgreSQL",
			Long: `Copy a gateway's SQLite database into an empty PostgreSQL database, all or nothing. Stop the gateway
first, and then start it with --database and the same URL. The SQLite file is left as it is.`,
			Example: "  spillway database move postgres://spillway@db.example.com/spillway",
			Args:    cobra.ExactArgs(1),
		}, openExisting, moveDatabase),
		onDatabase(&cobra.Command{
			Use:   "drop-provider-keys",
			Short: "Remove the stored provider keys, when the secret key is lost",
			Long: `Remove the secrets that were stored through the admin API: provider keys, keys in URLs, fixed
headers and budgets' webhooks. Use it when the secret key that encrypts them is lost, so that the
gateway can start. It lists the resources whose secrets you must then enter again.`,
			Args: cobra.NoArgs,
		}, openExisting, func(ctx context.Context, d *db.DB, _ []string) (string, error) {
			names, err := state.DropProviderKeys(ctx, d)
			if len(names) == 0 {
				return "No secrets were stored, so nothing was removed.", err
			}
			return "Give these their upstream_key and headers again: " + strings.Join(names, ", ") + ".", err
		}))
}

func moveDatabase(ctx context.Context, from *db.DB, args []string) (string, error) {
	if from.Dialect() != db.SQLite || !strings.HasPrefix(strings.ToLower(args[0]), "postgres") {
		return "", errors.New("a database moves from SQLite to a postgres:// URL")
	}
	lock := gateway.InUse(from)
	if held, err := lock.TryLock(); !held {
		return "", cmp.Or(err,
			errors.New("a gateway is running on this database, and what it writes meanwhile would be left behind; stop it first"))
	}
	defer func() { _ = lock.Unlock() }()
	to, err := db.Open(ctx, args[0])
	if err != nil {
		return "", err
	}
	counts, err := db.Copy(ctx, from, to)
	var rows int64
	for _, n := range counts {
		rows += n
	}
	report := fmt.Sprintf("Copied %d rows to %s; %s is unchanged. Start the gateway with --database and that URL.\n%s",
		rows, to, from, keepSecretKey)
	return report, errors.Join(err, to.Close())
}
