package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/admin"
	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/login"
	"github.com/spillway-gateway/spillway/internal/state"
)

const (
	defaultAdmin = "127.0.0.1:8401"
	adminUsage   = "the gateway's admin `address` (default: '$SPILLWAY_ADMIN'; else, with no key, that of your latest login; " +
		"else '" + defaultAdmin + "')"
)

var errNoCredential = errors.New("set SPILLWAY_KEY to your API key, or pass --key, or sign in with `spillway login`")

// clientFlags are those of every command that calls the admin API.
type clientFlags struct {
	admin, key string
	asJSON     bool
}

// add gives the flags to cmd and to the commands below it.
func (f *clientFlags) add(cmd *cobra.Command) {
	// The environment is read later, so that --help never prints a key as a default.
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.admin, "admin", "", adminUsage)
	flags.StringVar(&f.key, "key", "",
		"your API `key` or token; other users of the machine can see a flag, so prefer the variable (default: "+
			"'$SPILLWAY_KEY', else your login)")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON in place of text")
}

func (f *clientFlags) client() (*adminclient.Client, error) {
	key := cmp.Or(f.key, os.Getenv("SPILLWAY_KEY"))
	if key != "" {
		// A key never goes to the gateway of a login, which may be another one.
		return adminclient.New(cmp.Or(f.admin, os.Getenv("SPILLWAY_ADMIN"), defaultAdmin), key)
	}
	store, gateway, err := openLogins(f.admin)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoCredential, err)
	}
	token, err := store.Token(context.Background(), gateway)
	if errors.Is(err, login.ErrNone) {
		return nil, fmt.Errorf("%w; %w", err, errNoCredential)
	}
	if err != nil {
		return nil, err
	}
	return adminclient.New(string(gateway), token)
}

// call makes one request, and reads its answer into out unless that is nil.
func (f *clientFlags) call(cmd *cobra.Command, r adminclient.Request, out any) error {
	client, err := f.client()
	if err == nil {
		_, err = client.Do(cmd.Context(), r, out)
	}
	return err
}

// print writes value as JSON under --json, and otherwise calls text.
func (f *clientFlags) print(cmd *cobra.Command, value any, text func(io.Writer) error) error {
	if !f.asJSON {
		return text(cmd.OutOrStdout())
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// say prints a line for people, or value under --json.
func (f *clientFlags) say(cmd *cobra.Command, value any, format string, args ...any) error {
	return f.print(cmd, value, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, format+"\n", args...)
		return err
	})
}

// listAll follows a list's pages until it has most items, or all of them if most is 0.
func listAll[T any](f *clientFlags, cmd *cobra.Command, path string, filter map[string]string, most int) ([]T, error) {
	items, query := []T{}, map[string]string{}
	maps.Copy(query, filter)
	for {
		query["limit"] = strconv.Itoa(min(state.MaxPageSize, cmp.Or(max(0, most-len(items)), state.MaxPageSize)))
		var page admin.Page[T]
		if err := f.call(cmd, adminclient.Request{Path: path, Query: query}, &page); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		hasEnough := most > 0 && len(items) >= most
		if page.NextCursor == "" || hasEnough {
			return items, nil
		}
		query["cursor"] = page.NextCursor
	}
}

// complete returns a completion of the argument at a position, or of a flag if position is negative.
// It offers the field at a gjson path of each item of a list.
func (f *clientFlags) complete(position int, path, field string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		if position >= 0 && len(args) != position {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		cmd.SetContext(ctx)
		// A shell has nowhere to show an error.
		items, _ := listAll[json.RawMessage](f, cmd, path, nil, 10*state.MaxPageSize)
		for _, item := range items {
			if word := gjson.GetBytes(item, field).Str; strings.HasPrefix(word, typed) {
				words = append(words, word)
			}
		}
		slices.Sort(words)
		return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
	}
}

// group returns a command that only holds others. Unlike cobra's own, it fails on an unknown one.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
