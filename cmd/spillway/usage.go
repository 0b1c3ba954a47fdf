package main

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

func usageCommand() *cobra.Command {
	var (
		common usageFlags
		by     []string
	)
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report calls, tokens and cost",
		Long: `Add up calls, tokens and per-token cost. It covers this month unless you give a period. Admins and
viewers see all calls, and others see their own.`,
		Example: "  spillway usage\n  spillway usage --by principal,tier --last 7d\n" +
			"  spillway usage --by tag:project --month 2027-01 --csv > projects.csv",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			query := common.period()
			if query["from"]+query["to"] == "" {
				query["from"] = time.Now().UTC().Format("2006-01") + "-01"
			}
			query["by"] = strings.Join(by, ",")
			var report ledger.Report
			return common.report(cmd, common.request("/usage", query), &report, func(w io.Writer) error {
				return insight.WriteReport(w, &report)
			})
		},
	}
	common.add(cmd, "the calendar month in UTC, such as '2027-01'")
	common.addPeriod(cmd)
	common.addCSV(cmd)
	cmd.Flags().StringSliceVar(&by, "by", []string{ledger.ByService},
		"`what` to group by, with commas between: service, principal, group, workspace, key, endpoint, model, "+
			"tier, day, hour, tag or 'tag:KEY'")
	cmd.AddCommand(callsCommand(), statementCommand(), availabilityCommand(), unknownNamesCommand())
	return cmd
}

func statementCommand() *cobra.Command {
	var (
		common usageFlags
		by     []string
	)
	cmd := &cobra.Command{
		Use:   "statement",
		Short: "Show a month's reservation fees and per-token spend",
		Long: `Show what a month cost: each reservation's fee, and the per-token spend of each tier. Only admins
and viewers see the fees, and any filter other than --workspace and --endpoint leaves them out.

With --by, the statement has a line for each payer. Each fee is then shared by how much of the
reservation each payer used, and idle capacity has a line of its own.`,
		Example: "  spillway usage statement --month 2027-01\n  spillway usage statement --by group --csv > teams.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var statement ledger.Statement
			query := map[string]string{"month": common.month.String(), "by": strings.Join(by, ",")}
			r := common.request("/usage/statement", query)
			return common.report(cmd, r, &statement, func(w io.Writer) error { return insight.WriteStatement(w, &statement) })
		},
	}
	common.add(cmd, "the calendar month in UTC, such as '2027-01' (default: this one)")
	common.addCSV(cmd)
	cmd.Flags().StringSliceVar(&by, "by", nil,
		"`whom` to charge: principal, group, workspace, 'tag:KEY', tag, key, service, endpoint, model or tier")
	return cmd
}

func availabilityCommand() *cobra.Command {
	var common usageFlags
	cmd := &cobra.Command{
		Use:   "availability",
		Short: "Show how well each tier and endpoint served",
		Long: `Count the calls that each tier of each endpoint was offered, and how many of them it served, failed
or had no room for. It covers the last day unless you give a period.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var health ledger.Health
			return common.report(cmd, common.request("/usage/series", common.period()), &health, func(w io.Writer) error {
				return insight.WriteAvailability(w, &health)
			})
		},
	}
	common.add(cmd, "the calendar month in UTC, such as '2027-01'")
	common.addPeriod(cmd)
	return cmd
}

func callsCommand() *cobra.Command {
	var (
		common  usageFlags
		asLines bool
		limit   int
	)
	cmd := &cobra.Command{
		Use:   "calls",
		Short: "List the newest calls, or export them all",
		Long: `List the newest calls. With --csv or --jsonl, export every call that the filters choose, with the
oldest first and with every field. 'spillway plan --trace' reads such an export.`,
		Example: "  spillway usage calls --ending refused\n  spillway usage calls --month 2027-01 --csv > calls.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch export := common.request("/usage/export", common.period()); {
			case common.asCSV:
				return common.download(cmd, export, insight.CSV)
			case asLines:
				return common.download(cmd, export, insight.JSONLines)
			case limit < 1 || limit > ledger.MaxPage:
				return errors.New("--limit must be from 1 to 1000; for more calls, export them with --csv or --jsonl")
			}
			r := common.request("/usage/calls", common.period())
			r.Query["limit"] = strconv.Itoa(limit)
			var page ledger.Page
			return common.report(cmd, r, &page, func(w io.Writer) error { return insight.WriteCalls(w, page) })
		},
	}
	common.add(cmd, "the calendar month in UTC, such as '2027-01'")
	common.addPeriod(cmd)
	common.addCSV(cmd)
	cmd.Flags().BoolVar(&asLines, "jsonl", false, "export the calls as JSON Lines")
	cmd.Flags().IntVar(&limit, "limit", 20, "the `number` of calls to list, at most 1000")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "jsonl")
	cmd.MarkFlagsMutuallyExclusive("limit", "csv", "jsonl")
	return cmd
}
