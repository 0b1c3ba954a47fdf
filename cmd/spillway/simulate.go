package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

// maxSimulatedOutput bounds a reply, which the simulator builds in memory.
const maxSimulatedOutput = 100_000

func simulateCommand() *cobra.Command {
	var (
		address string
		opts    simulator.Options
	)
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Run a simulated model server, to try a configuration at no cost",
		Long: "Run a model server that has no model. It answers OpenAI's, Anthropic's and Gemini's APIs with a made-up\n" +
			"reply and a count of tokens, for any model's name and with no key.",
		Example: "  spillway simulate\n  spillway init --url http://127.0.0.1:8410/v1 --model toy",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.OutputTokens < 1 || opts.OutputTokens > maxSimulatedOutput {
				return fmt.Errorf("--output-tokens must be from 1 to %d", maxSimulatedOutput)
			}
			return simulate(cmd.Context(), address, opts, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8410", "the `address` to serve at")
	flags.IntVar(&opts.OutputTokens, "output-tokens", 200, "the `tokens` in a reply, unless the call sets a lower maximum")
	return cmd
}

// simulate serves until ctx ends, and then cuts its connections as a server that fails would.
func simulate(ctx context.Context, address string, opts simulator.Options, out io.Writer) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", simulator.New(opts))
	// For `spillway doctor`, which asks what models there are.
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"object": "list", "data": [{"id": "*", "object": "model"}]}`)
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })

	_, _ = fmt.Fprintf(out, "A simulated model is at http://%s/v1\n", listener.Addr())
	err = server.Serve(listener)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
