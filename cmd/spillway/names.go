package main

import (
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/state"
)

func unknownNamesCommand() *cobra.Command {
	var common usageFlags
	cmd := &cobra.Command{
		Use:   "unknown-names",
		Short: "List the model names that calls asked for and no service had",
		Long: `List the model names that calls asked for and no service had. It covers the last 7 days unless you
give a period. To make such calls work, use 'spillway services add-alias'.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var report insight.UnknownNames
			r := common.request("/usage/unknown-names", common.period())
			return common.report(cmd, r, &report, func(w io.Writer) error { return insight.WriteUnknownNames(w, &report) })
		},
	}
	common.add(cmd, "the calendar month in UTC, such as '2027-01'")
	common.addPeriod(cmd)
	common.addCSV(cmd)
	// These calls have none of these.
	for _, filter := range []string{"service", "endpoint", "tier", "status", "ending"} {
		cobra.CheckErr(cmd.Flags().MarkHidden(filter))
	}
	return cmd
}

func (k *kindCommands) addAlias() *cobra.Command {
	return &cobra.Command{
		Use:               "add-alias SERVICE NAME",
		Short:             "Give a service one more name",
		Long:              `Give a service one more name, such as one that 'spillway usage unknown-names' lists.`,
		Example:           "  spillway services add-alias chat gpt-6-luna",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: k.names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			var service resource
			r := adminclient.Request{
				Method: http.MethodPost, Path: k.path(args[0], "aliases"), Body: state.AliasRequest{Alias: args[1]},
			}
			if err := k.call(cmd, r, &service); err != nil {
				return err
			}
			return k.say(cmd, service, "%s is now also called %s.", args[0], args[1])
		},
	}
}
