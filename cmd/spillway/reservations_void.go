package main

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/state"
)

func voidCommand(api *clientFlags) *cobra.Command {
	var request state.VoidRequest
	cmd := &cobra.Command{
		Use:   "void ENDPOINT NAME --reason TEXT",
		Short: "Void a reservation that was recorded by mistake",
		Long: `Void the record of a reservation that should never have been made. It stays in the list, but gives
no capacity, and its fee leaves every statement, those of past months included. Only admins may do
this. It cannot be undone, and cancels nothing with a provider.`,
		Example:           `  spillway reservations void glm-reserved q1 --reason "Typed 1000 units for 100"`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeReservation(api),
		RunE: func(cmd *cobra.Command, args []string) error {
			var void state.Reservation
			path := adminclient.Path("reservations", args[0], args[1], "void")
			if err := api.call(cmd, adminclient.Request{Method: http.MethodPost, Path: path, Body: request}, &void); err != nil {
				return err
			}
			if void.Owner == state.OwnedByFile {
				return api.say(cmd, void, "Voided %s. Remove its entry from the configuration file, "+
					"and give any corrected entry another name.", void.Name)
			}
			return api.say(cmd, void, "Voided %s.", void.Name)
		},
	}
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why the record is a mistake; the `text` goes in the audit log")
	require(cmd, "reason")
	return cmd
}
