// Command spillway is a gateway for LLM traffic on Envoy. This package holds flags and wiring only.
package main

import (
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
		Use:           "spillway",
		Short:         "Rate limits, priority and reserved throughput for LLM traffic, on Envoy",
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		demoCommand(),
		simulateCommand(),
		runCommand(),
		bootstrapCommand(),
		checkCommand(),
		doctorCommand(),
		pricesCommand(),
		estimateCommand(),
		planCommand(),
		forecastCommand(),
		previewCommand(),
		explainCommand(),
		usageCommand(),
		initCommand(),
		loginCommand(),
		tokenCommand(),
		logoutCommand(),
		whoamiCommand(),
		reservationsCommand(),
		keysCommand(),
		applyCommand(),
		auditCommand(),
		backupCommand(),
		databaseCommand(),
		rateLimitCommand(),
		schemaCommand(),
		versionCommand(),
	)
	root.AddCommand(resourceCommands()...)
	return root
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
