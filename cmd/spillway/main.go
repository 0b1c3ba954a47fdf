// Command spillway is a gateway for LLM traffic on Envoy. This package holds flags and wiring only.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set for a release with -ldflags "-X main.version=...".
var version string

// errReported ends a command with status 1 when it has already said what went wrong.
var errReported = errors.New("already reported")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a drain. A second one then ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Main runs the command that args name, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	// Given nil, cobra would read os.Args.
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		_, _ = fmt.Fprintln(stderr, "spillway:", err)
	}
	return 1
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "spillway",
		Short: "Rate limits, priority and reserved throughput for LLM traffic, on Envoy",
		Long: `Spillway is a gateway for LLM traffic that runs on Envoy. It applies rate limits and budgets, spills
from reserved throughput to pay-per-token, and records what every call cost.

To look around, run 'spillway demo'. To put it in front of a model, start with 'spillway init'.`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		// Cobra would check these next, and give no pointer to the help.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return cmd.FlagErrorFunc()(cmd, err)
			}
			return nil
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	addGroup(root, "Setting up and running",
		demoCommand(),
		initCommand(),
		checkCommand(),
		doctorCommand(),
		runCommand(),
		simulateCommand(),
		pricesCommand(),
		schemaCommand(),
	)
	addGroup(root, "Managing resources",
		append(resourceCommands(), keysCommand(), reservationsCommand(), applyCommand())...)
	addGroup(root, "Seeing what happened", usageCommand(), explainCommand(), auditCommand())
	addGroup(root, "Planning capacity", estimateCommand(), planCommand(), forecastCommand(), previewCommand())
	addGroup(root, "Signing in", loginCommand(), whoamiCommand(), tokenCommand(), logoutCommand())
	addGroup(root, "Looking after the database", backupCommand(), databaseCommand())
	addGroup(root, "Working with your own Envoy", bootstrapCommand(), rateLimitCommand())
	addGroup(root, otherCommands, versionCommand())
	root.SetHelpCommandGroupID(otherCommands)
	root.SetCompletionCommandGroupID(otherCommands)
	root.AddCommand(environmentTopic())
	return root
}

const otherCommands = "Other commands"

// The help lists commands in the order in which they are added, which is that in which people need them.
func init() { cobra.EnableCommandSorting = false }

// addGroup adds commands under a heading of the help.
func addGroup(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, cmd := range commands {
		cmd.GroupID = heading
		root.AddCommand(cmd)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "spillway version", buildVersion())
			return err
		},
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
