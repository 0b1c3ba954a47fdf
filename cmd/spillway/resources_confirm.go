package main

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// confirmation answers the admin API when it makes a change only if that is confirmed.
type confirmation struct{ yes bool }

func (c *confirmation) add(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false,
		"do not ask before a change to a model that shrinks its reservations")
}

// send makes a request through do. If that needs confirming, it shows why, asks, and makes it again.
func (c *confirmation) send(cmd *cobra.Command, request adminclient.Request, do func(adminclient.Request) error) error {
	err := do(request)
	refusal, ok := errors.AsType[*adminclient.Error](err)
	if !ok || refusal.Status != http.StatusPreconditionRequired {
		return err
	}
	for _, warning := range refusal.Errors {
		cmd.PrintErrln("warning:", table.Printable(warning.Message))
	}
	if !c.yes && !confirm(cmd, "Make the change?") {
		return errors.New("nothing was changed; answer yes, or pass --yes")
	}
	request.Query = map[string]string{"confirm": "true"}
	return do(request)
}
