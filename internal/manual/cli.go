package manual

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// CommandLine is what docs/reference/cli.md is made from.
type CommandLine struct {
	Root *cobra.Command
	// Shared are listed once, and a command that takes all the flags of one links to it.
	Shared []SharedFlags
	// Variables has the name and the meaning of each environment variable.
	Variables [][2]string
}

// SharedFlags are flags that many commands take.
type SharedFlags struct {
	Title, Intro string
	// Of takes the place of those two if the flags are listed under one command, and others link to that.
	Of    *cobra.Command
	Flags []*pflag.Flag
}

const cliOpening = `<!-- Written by 'go generate ./cmd/spillway'. Edit the help texts in cmd/spillway. -->

# Command line

This page lists every command of 'spillway', with its flags. 'spillway COMMAND --help' prints the same text.
[Concepts](../start/concepts.md) explains words such as service, endpoint, tier and reservation.
Several commands also read [environment variables](#environment-variables). A command that fails exits with status 1.
`

// Page returns docs/reference/cli.md. It fails if one of the root's commands is in no group.
func (c CommandLine) Page() (string, error) {
	for _, cmd := range c.Root.Commands() {
		if cmd.IsAvailableCommand() && cmd.GroupID == "" {
			return "", fmt.Errorf("`%s` is in none of the groups of `spillway --help`", cmd.CommandPath())
		}
	}
	index := [][]string{{"Group", "Commands"}}
	var sections []string
	for _, group := range c.Root.Groups() {
		title := strings.TrimSuffix(group.Title, ":")
		sections = append(sections, "## "+title+"\n")
		var links []string
		for _, cmd := range c.Root.Commands() {
			if cmd.GroupID == group.ID {
				links = append(links, link(code(cmd.Name()), anchor(cmd.CommandPath())))
				sections = append(sections, c.describe(cmd, "###")...)
			}
		}
		index = append(index, []string{title, strings.Join(links, ", ")})
	}

	sections = append(sections, "## Flags that commands share\n")
	for _, shared := range c.Shared {
		if shared.Of == nil {
			sections = append(sections, "### "+shared.Title+"\n", markdown(shared.Intro)+"\n", flagTable(shared.Flags))
		}
	}
	variables := [][]string{{"Variable", "Meaning"}}
	for _, v := range c.Variables {
		variables = append(variables, []string{code(v[0]), markdown(v[1])})
	}
	sections = append(sections, "## Environment variables\n", table(variables))
	return strings.Join(append([]string{markdown(cliOpening), table(index)}, sections...), "\n"), nil
}

// describe returns the paragraphs for cmd and for the commands below it.
func (c CommandLine) describe(cmd *cobra.Command, level string) []string {
	parts := []string{level + " " + code(cmd.CommandPath()) + "\n"}
	// A command that only holds others has nothing of its own to show.
	isLeaf := !cmd.HasAvailableSubCommands() || cmd.Example != ""
	if isLeaf && cmd.Use != cmd.Name() {
		parts = append(parts, "Usage: "+code(cmd.Parent().CommandPath()+" "+cmd.Use)+"\n")
	}
	parts = append(parts, markdown(cmp.Or(cmd.Long, cmd.Short+"."))+"\n")
	if cmd.Example != "" {
		parts = append(parts, "```sh\n"+strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:]+"\n```\n")
	}
	if isLeaf {
		parts = append(parts, c.describeFlags(cmd)...)
	}
	for _, below := range cmd.Commands() {
		if below.IsAvailableCommand() {
			parts = append(parts, c.describe(below, "####")...)
		}
	}
	return parts
}

// FlagsOf returns the flags that cmd takes, those of the commands above it included, by name.
func FlagsOf(cmd *cobra.Command) (flags []*pflag.Flag) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.AddFlagSet(cmd.LocalFlags())
	all.AddFlagSet(cmd.InheritedFlags())
	all.VisitAll(func(f *pflag.Flag) { flags = append(flags, f) })
	return flags
}

func (c CommandLine) describeFlags(cmd *cobra.Command) (parts []string) {
	own := FlagsOf(cmd)
	var links []string
	for _, shared := range c.Shared {
		rest := slices.DeleteFunc(slices.Clone(own), shared.has)
		takesAll := len(own)-len(rest) == len(shared.Flags)
		if !takesAll || shared.Of == cmd {
			continue
		}
		var hidden []string
		for _, f := range own {
			if f.Hidden && shared.has(f) {
				hidden = append(hidden, code("--"+f.Name))
			}
		}
		text := shared.link()
		if len(hidden) > 0 {
			text += " (except " + english.WordSeries(hidden, "and") + ")"
		}
		own, links = rest, append(links, text)
	}
	own = slices.DeleteFunc(own, func(f *pflag.Flag) bool { return f.Hidden })
	if len(own) > 0 {
		parts = append(parts, flagTable(own))
	}
	if len(links) > 0 {
		opening := "It takes the flags for "
		if len(own) > 0 {
			opening = "It also takes the flags for "
		}
		parts = append(parts, opening+english.WordSeries(links, "and")+".\n")
	}
	return parts
}

func (s SharedFlags) link() string {
	if s.Of != nil {
		return link(code(s.Of.CommandPath()), anchor(s.Of.CommandPath()))
	}
	return link(strings.ToLower(s.Title), anchor(s.Title))
}

func (s SharedFlags) has(f *pflag.Flag) bool {
	return slices.ContainsFunc(s.Flags, func(own *pflag.Flag) bool { return own.Name == f.Name && own.Usage == f.Usage })
}

// statedDefault ends the help of a flag whose default is no plain value.
var statedDefault = regexp.MustCompile(` \(default:? (.*)\)$`)

func flagTable(flags []*pflag.Flag) string {
	rows := [][]string{{"Flag", "Default", "Meaning"}}
	for _, f := range flags {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.NoOptDefVal != "" {
			name = "--" + f.Name
		}
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		absent := ""
		if stated := statedDefault.FindStringSubmatch(usage); stated != nil {
			usage, absent = strings.TrimSuffix(usage, stated[0]), markdown(stated[1])
		} else if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			absent = "**required**"
		} else if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			absent = code(strings.Trim(f.DefValue, "[]"))
		}
		rows = append(rows, []string{code(name), absent, markdown(strings.ToUpper(usage[:1]) + usage[1:] + ".")})
	}
	return table(rows)
}
