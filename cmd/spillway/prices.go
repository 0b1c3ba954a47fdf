package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/durable"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/pricelist"
)

// priceUpdate is what `spillway prices update` is told.
type priceUpdate struct {
	storage     gateway.Options
	from        string
	dryRun, all bool
}

func pricesCommand() *cobra.Command {
	var u priceUpdate
	update := &cobra.Command{
		Use:   "update",
		Short: "Download the price list, and show what changed",
		Long: `Download LiteLLM's price list into the file that the configuration names in 'price_list', and show
what changed. A running gateway applies the new file by itself.

Nothing is written if the download is not a price list, or if it would take an endpoint's price
away. That covers the endpoints that were made through the admin API too.`,
		Example: "  spillway prices update\n  spillway prices update --from https://mirror.example.com/prices.json --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return u.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := update.Flags()
	flags.StringVar(&u.storage.Config, "config", defaultConfig, "the gateway's configuration `file`")
	flags.StringVar(&u.from, "from", pricelist.Home, "the `URL` or the file to take the list from")
	flags.BoolVar(&u.dryRun, "dry-run", false, "show what would change, and write nothing")
	flags.BoolVar(&u.all, "all", false, "also show the changes to models that you do not use")
	storageFlags(flags, &u.storage)

	cmd := &cobra.Command{Use: "prices", Short: "Keep the price list up to date"}
	cmd.AddCommand(update)
	return cmd
}

func (u *priceUpdate) run(ctx context.Context, out io.Writer) error {
	source, err := loadDraft(u.storage.Config)
	if err != nil {
		return err
	}
	path := source.File.PriceList
	if path == "" {
		return fmt.Errorf("%s names no price list; add the line `price_list: %s` to it, and run this again",
			u.storage.Config, firstPriceList)
	}
	// A draft keeps the name of a variable that is not set.
	if strings.Contains(path, "${") {
		return fmt.Errorf("price_list needs a variable that is not set here: %s", path)
	}
	changes := priceChanges{now: time.Now(), all: u.all}
	changes.before, changes.unreadable = pricelist.Load(path, nil)
	if errors.Is(changes.unreadable, fs.ErrNotExist) {
		changes.unreadable = nil
	}

	data, err := u.download(ctx, path)
	if err == nil {
		changes.after, err = u.tryList(ctx, source, data, changes.before)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}

	page := changes.page()
	page.Break()
	switch {
	case changes.isSameList():
		page.Say("%s is up to date.", path)
	case u.dryRun:
		page.Say("%s was not written, since this is a dry run.", path)
	default:
		if err := durable.ReplaceShared(path, data); err != nil {
			return fmt.Errorf("%s cannot be written: %w", path, err)
		}
		page.Say("Wrote %s. A gateway that runs with it applies it by itself.", path)
	}
	return page.Write(out)
}

// download returns a price list, as the file at path is to hold it.
func (u *priceUpdate) download(ctx context.Context, path string) ([]byte, error) {
	data, err := pricelist.Fetch(ctx, u.from)
	if err != nil {
		return nil, fmt.Errorf("the list could not be fetched: %w", err)
	}
	if _, err := pricelist.Parse(data, nil); err != nil {
		return nil, fmt.Errorf("what was fetched is no price list: %w", err)
	}
	return pricelist.Encode(path, data)
}

// tryList returns the catalog that a gateway would have with data as its price list, or why it would refuse that.
func (u *priceUpdate) tryList(
	ctx context.Context, source *config.Source, data []byte, before *pricelist.List,
) (*catalog.Catalog, error) {
	trial, err := os.CreateTemp("", "spillway-prices-*")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(trial.Name()) }()
	_, err = trial.Write(data)
	if err := errors.Join(err, trial.Close()); err != nil {
		return nil, err
	}
	source.File.PriceList = trial.Name()
	c, _, err := catalogOf(ctx, u.storage, source)
	if err == nil {
		err = source.Explain(c.CheckPricesKept(before, time.Now()))
	}
	if err != nil {
		return nil, fmt.Errorf("a gateway would refuse the new list:\n%w", err)
	}
	return c, nil
}
