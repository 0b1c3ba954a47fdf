package main

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

func reservationsCommand() *cobra.Command {
	api := &clientFlags{}
	cmd := group("reservations", "Buy, renew, list, cancel and void reserved throughput",
		listReservationsCommand(api), quoteCommand(api), buyCommand(api), renewCommand(api), cancelCommand(api),
		voidCommand(api))
	api.add(cmd)
	return cmd
}

func reservationTable(reservations ...state.Reservation) *table.Table {
	t := table.New("Endpoint", "Name", "Status", "Units", "Term", "Start", "End", "Unit/month", "Total", "Currency",
		"Owner")
	for _, r := range reservations {
		t.Add(r.Endpoint, r.Name, string(r.Status), table.Count(r.Units), r.Term, formatTime(r.Start), formatTime(r.End),
			table.Money(r.MonthlyPrice), table.Money(r.TotalPrice), r.Currency, string(r.Owner))
	}
	return t
}

func listReservationsCommand(api *clientFlags) *cobra.Command {
	var endpoint, status string
	cmd := &cobra.Command{
		Use: "list", Short: "List reservations, expired and void ones included", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := listAll[state.Reservation](api, cmd, "/reservations",
				map[string]string{"endpoint": endpoint, "status": status}, 0)
			if err != nil {
				return err
			}
			return api.print(cmd, all, reservationTable(all...).WriteText)
		},
	}
	cmd.Flags().StringVar(&endpoint, "endpoint", "", "only the reservations on this `endpoint`")
	cmd.Flags().StringVar(&status, "status", "",
		"only the reservations with this `status`: 'scheduled', 'active', 'expired' or 'void'")
	_ = cmd.RegisterFlagCompletionFunc("endpoint", api.complete(-1, "/reservations", "endpoint"))
	_ = cmd.RegisterFlagCompletionFunc("status",
		cobra.FixedCompletions([]string{"scheduled", "active", "expired", "void"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// completeReservation completes the arguments ENDPOINT NAME.
func completeReservation(api *clientFlags) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return api.complete(0, "/reservations", "endpoint")(cmd, args, typed)
		}
		return api.complete(1, "/reservations", fmt.Sprintf("[@this].#(endpoint==%q).name", args[0]))(cmd, args, typed)
	}
}

func cancelCommand(api *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use: "cancel ENDPOINT NAME", Short: "Cancel a reservation that has not started", Args: cobra.ExactArgs(2),
		ValidArgsFunction: completeReservation(api),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := adminclient.Path("reservations", args[0], args[1])
			if err := api.call(cmd, adminclient.Request{Method: http.MethodDelete, Path: path}, nil); err != nil {
				return err
			}
			return api.say(cmd, map[string]string{"cancelled": args[1]}, "Cancelled %s.", args[1])
		},
	}
}
