package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

func keysCommand() *cobra.Command {
	api := &clientFlags{}
	cmd := group("keys", "Generate, list, rotate and revoke API keys", listKeysCommand(api), getKeyCommand(api),
		createKeyCommand(api), rotateKeyCommand(api), revokeKeyCommand(api))
	api.add(cmd)
	return cmd
}

// principalID takes a bare name for a user's.
func principalID(text string) string {
	if text == "" || ref.IsPrincipal(text) {
		return text
	}
	return ref.Join(ref.User, text)
}

// keyID takes a whole key too. Whoever found a leaked one may paste all of it, and only its id belongs in a URL.
func keyID(text string) string {
	if ref.IsPrincipal(text) {
		return text // That of a written key.
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(text, "spw_"), "_")
	return id
}

func keysTable(keys ...state.KeyReport) *table.Table {
	t := table.New("ID", "Principal", "Status", "Created", "Expires", "Last used", "Services", "Tags", "Note")
	for _, key := range keys {
		status := string(key.Status)
		if key.ReplacedBy != "" {
			status += ", rotated to " + key.ReplacedBy
		}
		t.Add(key.ID, key.Principal, status,
			timeOr(key.Created, table.None), timeOr(key.Expires, "never"), timeOr(key.LastUsed, "never"),
			cmp.Or(strings.Join(key.ScopeLabels(), ","), "all"),
			cmp.Or(strings.Join(catalog.TagPairs(key.Tags), ","), table.None), cmp.Or(key.Note, table.None))
	}
	return t
}

func timeOr(t time.Time, ifZero string) string {
	if t.IsZero() {
		return ifZero
	}
	return formatTime(t)
}

func listKeysCommand(api *clientFlags) *cobra.Command {
	var principal string
	var revoked bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List generated keys",
		Long: `List generated keys by their owner, with the newest first. Admins and viewers see all keys, and
others see their own.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter := map[string]string{"principal": principalID(principal), "revoked": strconv.FormatBool(revoked)}
			keys, err := listAll[state.KeyReport](api, cmd, "/keys", filter, 0)
			if err != nil {
				return err
			}
			return api.print(cmd, keys, keysTable(keys...).WriteText)
		},
	}
	cmd.Flags().StringVar(&principal, "principal", "",
		"only the keys of this `principal`, such as 'ana' or 'service_principal:nightly'")
	cmd.Flags().BoolVar(&revoked, "revoked", false, "list revoked keys too")
	return cmd
}

func getKeyCommand(api *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "get ID",
		Short: "Show a key's owner, status and last use",
		Long: `Show a key's owner, status and last use, even if it is revoked. For an 'api_key' that is written in
the configuration, the ID is its owner, such as 'user:ana'.`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: api.complete(0, "/keys", "id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var key state.KeyReport
			if err := api.call(cmd, adminclient.Request{Path: adminclient.Path("keys", keyID(args[0]))}, &key); err != nil {
				return err
			}
			return api.print(cmd, key, keysTable(key).WriteText)
		},
	}
}

func createKeyCommand(api *clientFlags) *cobra.Command {
	var note, expiresIn string
	var pairs, services []string
	cmd := &cobra.Command{
		Use:   "create [PRINCIPAL]",
		Short: "Generate a key, and show it once",
		Long: `Generate an API key for a user or a service principal, by default for yourself. Only admins may make
keys for others. The key is shown only this once. It is all that goes to standard output, so a
script can capture it.`,
		Example: "  spillway keys create --note laptop\n" +
			"  spillway keys create ana@example.com\n" +
			"  spillway keys create service_principal:nightly --service chat --expires-in 365d --tag project=search",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: api.complete(0, "/users", "name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			tags, err := catalog.ParseTags(pairs)
			if err != nil {
				return fmt.Errorf("--tag: %w", err)
			}
			body := map[string]any{"note": note}
			if len(args) > 0 {
				// A script's unset variable must not give somebody the caller's own key.
				if args[0] == "" {
					return errors.New("the principal is empty; leave it out to make a key for yourself")
				}
				body["principal"] = principalID(args[0])
			}
			if expiresIn != "" {
				body["expires_in"] = expiresIn
			}
			if tags != nil {
				body["tags"] = tags
			}
			if cmd.Flags().Changed("service") {
				body["services"] = append([]string{}, services...)
			}
			return issueKey(api, cmd, "/keys", body)
		},
	}
	cmd.Flags().StringVar(&note, "note", "", "a `text` that says what the key is for")
	cmd.Flags().StringVar(&expiresIn, "expires-in", "",
		"the key's `lifetime` (default: '90d', or the longest that you may ask for if that is shorter)")
	cmd.Flags().StringSliceVar(&pairs, "tag", nil,
		"a tag that all the key's calls have, as `KEY=VALUE`; may be repeated")
	cmd.Flags().StringSliceVar(&services, "service", nil,
		"let the key call only this `service`; may be repeated (default: all that its owner may call)")
	_ = cmd.RegisterFlagCompletionFunc("service", api.complete(-1, "/services", "name"))
	return cmd
}

func rotateKeyCommand(api *clientFlags) *cobra.Command {
	var overlap, expiresIn string
	cmd := &cobra.Command{
		Use:   "rotate ID",
		Short: "Replace a key with a new one",
		Long: `Generate a key in place of another. The old key goes on working for --overlap, so that its clients
have time to change. The new key is all that goes to standard output.`,
		Example:           "  spillway keys rotate \"$KEY_ID\" --overlap 1h",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: api.complete(0, "/keys", "id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			body := map[string]any{"overlap": overlap}
			if expiresIn != "" {
				body["expires_in"] = expiresIn
			}
			return issueKey(api, cmd, adminclient.Path("keys", keyID(args[0]), "rotate"), body)
		},
	}
	cmd.Flags().StringVar(&overlap, "overlap", config.Duration(state.DefaultOverlap).String(),
		"the `time` for which the old key, and any made with it, go on working")
	cmd.Flags().StringVar(&expiresIn, "expires-in", "", "the new key's `lifetime` (default: that of the old one)")
	return cmd
}

// issueKey asks for a key and prints it. Only the key goes to standard output, so that a script can take it.
func issueKey(api *clientFlags, cmd *cobra.Command, path string, body map[string]any) error {
	var key state.KeyReport
	if err := api.call(cmd, adminclient.Request{Method: http.MethodPost, Path: path, Body: body}, &key); err != nil {
		return err
	}
	if !api.asJSON {
		if key.Status == catalog.KeyLapsed {
			cmd.PrintErrf("The key will work once %s has signed in through the identity provider.\n", key.Principal)
		} else if !key.Lapses.IsZero() && key.Lapses.Before(key.Expires) {
			cmd.PrintErrf("The key stops at %s unless %s signs in again.\n", formatTime(key.Lapses), key.Principal)
		}
		cmd.PrintErrf("Key %s for %s expires at %s. It is shown only now:\n", key.ID, key.Principal, formatTime(key.Expires))
	}
	return api.say(cmd, key, "%s", key.Secret)
}

func revokeKeyCommand(api *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a key at once",
		Long: `Revoke a key at once, with any keys that were made with it. You may give the whole key in place of
its ID.`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: api.complete(0, "/keys", "id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id := keyID(args[0])
			path := adminclient.Path("keys", id)
			// It is read first, since it may be the caller's own. Only a warning depends on that.
			var key state.KeyReport
			_ = api.call(cmd, adminclient.Request{Path: path}, &key)
			if err := api.call(cmd, adminclient.Request{Method: http.MethodDelete, Path: path}, nil); err != nil {
				return err
			}
			if key.ReplacedBy != "" {
				cmd.PrintErrf("warning: it had been rotated to %s; if it was stolen, revoke that one too\n", key.ReplacedBy)
			}
			return api.say(cmd, map[string]string{"revoked": id}, "Revoked %s.", id)
		},
	}
}
