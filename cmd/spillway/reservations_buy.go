package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

// orderFlags are those of the commands that price or buy.
type orderFlags struct {
	api            *clientFlags
	order          state.Order
	monthlyPrice   string
	idempotencyKey string
	yes            bool
}

func (f *orderFlags) addTerms(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.order.Units, "units", 0, "the `number` of model units, a multiple of 50")
	flags.StringVar(&f.order.Term, "term", "", "the `length` of the reservation: '1_month' or '3_months'")
	flags.StringVar(&f.order.Name, "name", "", "the reservation's `name` (default: its first day)")
	flags.StringVar(&f.monthlyPrice, "monthly-price", "",
		"a negotiated `price` of one unit for one month, which only admins may give (default: the model's)")
	_ = cmd.RegisterFlagCompletionFunc("term",
		cobra.FixedCompletions([]string{"1_month", "3_months"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *orderFlags) addNew(cmd *cobra.Command) {
	f.addTerms(cmd)
	cmd.Flags().Var((*moment)(&f.order.Start.Time), "start", "when the reservation begins (default: now)")
	cmd.ValidArgsFunction = f.api.complete(0, "/endpoints", `[@this].#(spec.capacity=="reserved").name`)
	require(cmd, "units", "term")
}

func (f *orderFlags) addBuying(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "buy without asking")
	cmd.Flags().StringVar(&f.idempotencyKey, "idempotency-key", "",
		"any `text` that names this order, so that running the command again cannot buy twice")
}

func quoteCommand(api *clientFlags) *cobra.Command {
	f := &orderFlags{api: api}
	cmd := &cobra.Command{
		Use:     "quote ENDPOINT",
		Short:   "Show the price of a reservation, and buy nothing",
		Example: "  spillway reservations quote glm-reserved --units 100 --term 3_months",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			quote, err := f.quote(cmd, args[0])
			if err != nil {
				return err
			}
			return api.say(cmd, quote, "%s", describeQuote(quote))
		},
	}
	f.addNew(cmd)
	return cmd
}

func buyCommand(api *clientFlags) *cobra.Command {
	f := &orderFlags{api: api}
	cmd := &cobra.Command{
		Use:   "buy ENDPOINT",
		Short: "Buy a reservation on a reserved endpoint",
		Long: `Show the total price of a reservation, ask, and then record its purchase. Spillway routes calls by
it, and orders nothing from a provider. A reservation cannot be cancelled once it has started.

In a script, pass --yes and --idempotency-key, so that running it again buys nothing more.`,
		Example: "  spillway reservations buy glm-reserved --units 100 --term 3_months",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.buy(cmd, args[0]) },
	}
	f.addNew(cmd)
	f.addBuying(cmd)
	return cmd
}

func renewCommand(api *clientFlags) *cobra.Command {
	f := &orderFlags{api: api}
	cmd := &cobra.Command{
		Use:   "renew ENDPOINT NAME",
		Short: "Buy a reservation that starts when another ends",
		Long: `Buy a reservation that starts when another ends, at today's price. By default it has the same units
and term. Like 'buy', it shows the price and asks first.`,
		Example: "  spillway reservations renew glm-reserved q1 --units 150",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: completeReservation(api),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.order.Renews = args[1]
			return f.buy(cmd, args[0])
		},
	}
	f.addTerms(cmd)
	f.addBuying(cmd)
	return cmd
}

func (f *orderFlags) quote(cmd *cobra.Command, endpoint string) (quote state.Reservation, err error) {
	f.order.Endpoint = endpoint
	if f.monthlyPrice != "" {
		price, err := money.Parse(f.monthlyPrice)
		if err != nil {
			return quote, fmt.Errorf("--monthly-price: %w", err)
		}
		f.order.MonthlyPrice = &price
	}
	return f.send(cmd, "/reservations/quote")
}

func (f *orderFlags) send(cmd *cobra.Command, path string) (r state.Reservation, err error) {
	header := map[string]string{"Idempotency-Key": f.idempotencyKey}
	err = f.api.call(cmd, adminclient.Request{Method: http.MethodPost, Path: path, Body: f.order, Header: header}, &r)
	return r, err
}

func describeQuote(r state.Reservation) string {
	price := "The model has no price for this term."
	if r.TotalPrice != nil {
		price = fmt.Sprintf("Total price: %s %s (%s per unit per month), billed whether used or not.",
			table.Money(r.TotalPrice), r.Currency, r.MonthlyPrice)
	}
	return fmt.Sprintf("%s units of %s on %s, from %s until %s.\n%s",
		table.Count(r.Units), r.Model, r.Endpoint, formatTime(r.Start), formatTime(r.End), price)
}

func (f *orderFlags) buy(cmd *cobra.Command, endpoint string) error {
	quote, err := f.quote(cmd, endpoint)
	if err != nil {
		return err
	}
	cmd.PrintErrln(describeQuote(quote))
	if !f.yes && !confirm(cmd, "It cannot be cancelled once it has started. Buy it?") {
		return errors.New("nothing was bought; answer yes, or pass --yes")
	}
	// What was shown as unpriced must not be bought at a price that has been set since.
	f.order.TotalPrice, f.idempotencyKey = cmp.Or(quote.TotalPrice, &money.Amount{}), cmp.Or(f.idempotencyKey, rand.Text())
	bought, err := f.send(cmd, "/reservations")
	if refusal, ok := errors.AsType[*adminclient.Error](err); ok && refusal.Status < 500 {
		return err
	} else if err != nil {
		return fmt.Errorf("%w\nit may have been bought; "+
			"to be sure, and never buy twice, run the command again with --idempotency-key %q", err, f.idempotencyKey)
	}
	return f.api.print(cmd, bought, reservationTable(bought).WriteText)
}

// confirm asks a question, and takes anything but yes, an interrupt included, for no.
func confirm(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-cmd.Context().Done():
		return false
	}
}
