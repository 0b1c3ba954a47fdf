package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spillway-gateway/spillway/internal/manual"
	"github.com/spillway-gateway/spillway/internal/state"
)

var update = flag.Bool("update", false, "write the generated pages of docs/reference again")

func TestReferenceIsCurrent(t *testing.T) {
	// No machine has these folders, so a default that depends on them makes the page stale everywhere.
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	pages := map[string]func() (string, error){"configuration.md": manual.Configuration, "cli.md": commandLine().Page}
	for name, generate := range pages {
		want, err := generate()
		if err != nil {
			t.Fatal(err)
		}
		want = strings.ReplaceAll(want, socketFolder(), "~/.cache/spillway")
		path := filepath.Join("../../docs/reference", name)
		if *update {
			saveFile(t, path, want)
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("docs/reference/%s is stale; run `go generate ./cmd/spillway`", name)
		}
	}
}

func commandLine() manual.CommandLine {
	root := rootCommand()
	mergeKinds(root)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.RemoveCommand(completion.Commands()...)
	completion.Use = "completion {bash | zsh | fish | powershell}"
	completion.Long = "Print a script with which a shell completes commands, flags, and names from the running gateway. " +
		"'spillway completion bash --help' says how to install it."

	client := flagsFrom(new(clientFlags).add)
	filters := flagsFrom(func(cmd *cobra.Command) { new(usageFlags).add(cmd, "") }, "admin", "key", "json", "month")
	replay := flagsFrom(func(cmd *cobra.Command) { new(replayFlags).add(cmd, "config") }, "admin", "key", "json", "config")
	run, _, _ := root.Find([]string{"run"})
	return manual.CommandLine{Root: root, Variables: variables, Shared: []manual.SharedFlags{
		{Of: run, Flags: manual.FlagsOf(run)},
		{
			Title: "Managing a running gateway", Flags: client,
			Intro: "The commands with these flags call the [admin API](admin-api.md). With no key, they use your 'spillway login'.",
		},
		{
			Title: "Choosing calls", Flags: filters,
			Intro: "A [usage report](../guides/usage.md) covers the calls that match all the filters that you give.",
		},
		{
			Title: "Replaying calls", Flags: replay,
			Intro: "These say which calls a [replay](../guides/planning.md) takes: a period of the ledger, or a [trace file](traces.md). " +
				"--data and --database apply only when the command works without a gateway.",
		},
	}}
}

// flagsFrom returns the flags that add gives a command, without some.
func flagsFrom(add func(*cobra.Command), without ...string) []*pflag.Flag {
	cmd := &cobra.Command{}
	add(cmd)
	return slices.DeleteFunc(manual.FlagsOf(cmd), func(f *pflag.Flag) bool { return slices.Contains(without, f.Name) })
}

// mergeKinds replaces the commands that every kind of resource has by one set of them, under the name KIND.
func mergeKinds(root *cobra.Command) {
	k := &kindCommands{kind: "resources"}
	set := k.set()
	new(confirmation).add(set)
	merged := group("KIND", "", k.list(), k.get(), set, k.remove())
	k.add(merged)

	var names, examples []string
	for _, kind := range state.Kinds {
		cmd, _, _ := root.Find([]string{(&kindCommands{kind: kind}).use()})
		names, merged.GroupID = append(names, "'"+cmd.Name()+"'"), cmd.GroupID
		for _, common := range merged.Commands() {
			own, _, _ := cmd.Find([]string{common.Name()})
			if own.Example != "" {
				examples = append(examples, own.Example)
			}
			cmd.RemoveCommand(own)
		}
		cmd.Short = "The [commands of every kind](#spillway-kind) work on " + cmd.Name() + " too"
		if !cmd.HasSubCommands() {
			root.RemoveCommand(cmd)
		}
	}
	set.Example = strings.Join(examples, "\n")
	merged.Short = "KIND is one of " + strings.Join(names, ", ") + ". Only 'models set' takes --yes"
	others := slices.Clone(root.Commands())
	root.ResetCommands()
	root.AddCommand(append([]*cobra.Command{merged}, others...)...)
}

func TestEveryVariableOfOursIsListed(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil || strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, name := range regexp.MustCompile(`\bSPILLWAY_[A-Z_]+`).FindAllString(string(source), -1) {
			if !slices.ContainsFunc(variables, func(v [2]string) bool { return v[0] == name }) {
				t.Errorf("%s has %s, which environment.go does not list", file, name)
			}
		}
	}
}

// Nothing is run, since most examples need a gateway.
func TestEveryExampleNamesACommandAndItsFlags(t *testing.T) {
	root := rootCommand()
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = commands[1:] {
		commands = append(commands, commands[0].Commands()...)
		for line := range strings.Lines(commands[0].Example) {
			_, call, found := strings.Cut(line, "spillway ")
			if !found {
				continue
			}
			cmd, args, err := rootCommand().Find(strings.Fields(call))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
	}
}
