package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/spillway-gateway/spillway/internal/config"
)

// logFlags adds the flags of the log, and returns what opens it once they are parsed.
func logFlags(flags *pflag.FlagSet) func(io.Writer) (*slog.Logger, error) {
	format := flags.String("log-format", "text", "the log's `format`: 'text' or 'json'")
	least := flags.String("log-level", "info", "the lowest `level` that is logged: 'debug', 'info', 'warn' or 'error'")
	return func(w io.Writer) (*slog.Logger, error) {
		var level slog.Level
		if level.UnmarshalText([]byte(*least)) != nil {
			return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", *least)
		}
		opts := &slog.HandlerOptions{Level: level}
		switch chosen, err := config.Choose(*format, "text", "json"); {
		case err != nil:
			return nil, fmt.Errorf("--log-format: %w", err)
		case chosen == "json":
			return slog.New(slog.NewJSONHandler(w, opts)), nil
		}
		return slog.New(slog.NewTextHandler(w, opts)), nil
	}
}
