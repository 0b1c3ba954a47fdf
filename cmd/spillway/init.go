package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
	"github.com/spillway-gateway/spillway/internal/state"
)

const firstConfig = `# Edits apply while Spillway runs. To find mistakes first: spillway check FILE
version: 1
%s
endpoints:
  - name: main
    provider: %s
    %s
    model: %s
%s
services:
  - name: chat                # what clients send as their model
    can_query: [everyone]     # everyone who has a key
    destinations: [main]
    rate_limits:
      user_default: {qpm: 60, tpm: 100000}

users:
  - name: admin
    api_key_sha256: "%x"

admins: [user:admin]
`

// firstService is the service in firstConfig.
const firstService = "chat"

// firstPriceList is the name that `spillway init` gives the price list.
const firstPriceList = "prices.json"

// defaultModelPrices is a price list with OpenAI's default model alone, so that its calls are priced before any download.
//
//go:embed init_prices.json
var defaultModelPrices []byte

// What the configuration and the next steps say of prices, with a price list and without one.
const (
	listLine   = "price_list: " + firstPriceList + "       # to bring it up to date: spillway prices update\n"
	noListLine = "# For a hosted model's prices, remove the # below, and then run: spillway prices update\n" +
		"# price_list: " + firstPriceList + "\n"

	listStep   = "\nFor today's prices, of this model and of any that you add:\n\n"
	noListStep = "\nTo price a hosted model's calls, remove the # before price_list in the file, and then:\n\n"
)

const nextSteps = `Wrote %[1]s. This is the admin's key, which is shown only now:

  export SPILLWAY_KEY=%[2]s

Check the set-up, and start the gateway:

%[3]s  spillway doctor --config %[4]s
  spillway run --config %[4]s

Then, in another terminal with SPILLWAY_KEY set, call it and give somebody a key:

  curl http://127.0.0.1:8400%[5]s -H "Authorization: Bearer $SPILLWAY_KEY" \
    -H 'Content-Type: application/json' -d '%[6]s'
  spillway users set ana@example.com
  spillway keys create ana@example.com
%[7]s  spillway prices update --config %[4]s
`

func initCommand() *cobra.Command {
	var e firstEndpoint
	var quiet bool
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a first configuration, by default spillway.yaml, with a new admin key",
		Long: "Write a configuration with one endpoint, one service and an admin, and print that admin's key once.\n" +
			"The file names the environment variable with the provider's key, and holds no key itself. An existing file is left alone.",
		Example: "  spillway init\n  spillway init --provider anthropic\n" +
			"  spillway init --provider vllm --url http://127.0.0.1:8000/v1 --model llama-3",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := e.fillDefaults(); err != nil {
				return err
			}
			path := append(args, defaultConfig)[0]
			_, key := state.NewSecret()
			text := e.configuration(key)
			c, err := e.check(path, text)
			if err != nil {
				return fmt.Errorf("nothing was written, since the flags give no valid configuration:\n%w", err)
			}
			if err := e.write(path, text); err != nil {
				return err
			}
			if quiet {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), key)
				return err
			}
			example := c.Services[firstService].UsualAPI().Example(firstService)
			_, err = fmt.Fprint(cmd.OutOrStdout(), e.nextSteps(path, key, example))
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&e.provider, "provider", provider.Default().Name, "the `kind` of server: "+providerChoices())
	flags.StringArrayVar(&e.urls, "url", nil,
		"the base `URL`, once for each replica (default: the provider's own, where it has only one)")
	flags.StringVar(&e.model, "model", "",
		"the `model`, as the provider names it (default: a small one, where the provider has only one URL)")
	flags.StringVar(&e.keyVariable, "key-variable", "",
		"the environment `variable` with the provider's key (default: the provider's usual one, such as "+
			provider.Default().KeyVariable+"; none for a compatible server at another --url)")
	flags.BoolVar(&e.signsIn, "auth", false,
		"use the gateway's identity in the provider's cloud in place of a key (the default where a key is not usual)")
	cmd.MarkFlagsMutuallyExclusive("key-variable", "auth")
	flags.BoolVarP(&quiet, "quiet", "q", false, "print only the admin's key, so that a script can take it")
	return cmd
}

func providerChoices() string {
	names := provider.Names()
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

func (e *firstEndpoint) configuration(key string) []byte {
	prices := noListLine
	if e.isDefault() {
		prices = listLine
	}
	return fmt.Appendf(nil, firstConfig, prices,
		strconv.Quote(e.provider), e.addressLine(), strconv.Quote(e.model), e.credentialLine(), sha256.Sum256([]byte(key)))
}

func (e *firstEndpoint) check(path string, text []byte) (*catalog.Catalog, error) {
	// The provider's key need not be set until the gateway runs.
	source, err := config.Parse(path, text, func(name string) (string, bool) { return "later", name == e.keyVariable })
	if err != nil {
		return nil, err
	}
	// Nor is the price list there yet.
	source.File.PriceList = ""
	return catalog.FromSource(source)
}

// write leaves a price list that is there already, which another configuration may share.
func (e *firstEndpoint) write(path string, text []byte) error {
	err := writeNewFile(path, text)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and is left as it is; name another file", path)
	}
	if err != nil || !e.isDefault() {
		return err
	}
	err = writeNewFile(filepath.Join(filepath.Dir(path), firstPriceList), defaultModelPrices)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func writeNewFile(path string, text []byte) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	return errors.Join(err, f.Close())
}

func (e *firstEndpoint) nextSteps(path, key string, example llmapi.Example) string {
	export := ""
	if e.keyVariable != "" && os.Getenv(e.keyVariable) == "" {
		export = "  export " + e.keyVariable + "=...\n"
	}
	word := path
	if !config.Printable(path) || strings.ContainsAny(path, "'|#~") {
		word = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	request := example.Path
	if example.Header != "" {
		request += " -H '" + example.Header + "'"
	}
	written, prices := path, noListStep
	if e.isDefault() {
		written, prices = path+", with its prices in "+firstPriceList, listStep
	}
	return fmt.Sprintf(nextSteps, written, key, export, word, request, example.Body, prices)
}
