package main

import (
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/demo"
	"github.com/spillway-gateway/spillway/internal/gateway"
)

func demoCommand() *cobra.Command {
	opts := gateway.Options{Drain: 2 * time.Second}
	var historyDays uint8
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try Spillway with simulated models and traffic",
		Long: `Run a gateway on loopback with simulated models, traffic and history, and print a curl command and a
link to the console. It needs no configuration, and keeps nothing when it stops. If a default port
is taken, it uses a free one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for flag, address := range map[string]*string{"listen": &opts.Listen, "admin": &opts.Admin} {
				if !cmd.Flags().Changed(flag) && taken(*address) {
					*address = "127.0.0.1:0"
				}
			}
			opts.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return demo.Run(cmd.Context(), opts, int(historyDays), cmd.OutOrStdout())
		},
	}
	gatewayFlags(cmd.Flags(), &opts)
	cmd.Flags().Uint8Var(&historyDays, "history", 21, "how many `days` of past calls to make up, in the background")
	return cmd
}

func taken(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err != nil || listener.Close() != nil
}
