package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/insight"
)

func (k *kindCommands) standing() *cobra.Command {
	var (
		principal string
		most      int
	)
	cmd := &cobra.Command{
		Use:   "standing [NAME]",
		Short: "Show how much of each budget is spent and left",
		Long: `Show what is spent of each budget, what running calls hold of it, and what is left. If a budget is
refusing calls, say until when. The budgets that are nearest to their amount come first.

You see your own budgets and those of your teams. Admins and viewers see every budget. Given the
name of a budget for 'each_user', they see a row for each of its users.`,
		Example: "  spillway budgets standing\n  spillway budgets standing personal --limit 20\n" +
			"  spillway budgets standing --principal ana@example.com",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: k.names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if most < 0 {
				return errors.New("--limit must not be negative; 0 shows all")
			}
			path := "/standings"
			if len(args) == 1 {
				path = k.path(args[0], "standings")
			}
			toRead := most
			if most > 0 {
				// One more tells whether any are left out.
				toRead++
			}
			filter := map[string]string{"principal": principal}
			standings, err := listAll[insight.Standing](&k.clientFlags, cmd, path, filter, toRead)
			if err != nil {
				return err
			}
			if most > 0 && len(standings) > most {
				standings = standings[:most]
				cmd.PrintErrf("These are the first %d. --limit 0 shows all.\n", most)
			}
			return k.print(cmd, standings, func(w io.Writer) error { return writeStandings(w, standings, len(args) == 1) })
		},
	}
	cmd.Flags().StringVar(&principal, "principal", "",
		"only the budgets that count the calls of the caller with this `name`")
	cmd.Flags().IntVar(&most, "limit", 100, "the largest `number` of rows to show; 0 shows all")
	return cmd
}

func writeStandings(w io.Writer, standings []insight.Standing, ofOneBudget bool) error {
	if len(standings) > 0 {
		return insight.StandingTable(standings).WriteText(w)
	}
	text := "There is no budget to show. `spillway explain --service NAME` says whether any other refuses a call."
	if ofOneBudget {
		text = "Nobody has spent anything of this budget in its present period."
	}
	_, err := fmt.Fprintln(w, text)
	return err
}
