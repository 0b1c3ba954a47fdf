package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/insight/explain"
)

func explainCommand() *cobra.Command {
	var (
		api clientFlags
		q   insight.Question
	)
	cmd := &cobra.Command{
		Use:   "explain {REQUEST_ID | --service SERVICE}",
		Short: "Say what happened to a call, or what would happen to the next",
		Long: `Given the 'x-request-id' of a response, say where that call went and why, how it ended and what it
cost.

Given --service, say what would happen to a caller's next call: which rate limit applies, how much
of it is left, and which endpoint would serve. This uses up nothing. Only admins and viewers may ask
about other callers.`,
		Example: "  spillway explain --service chat\n  spillway explain --service chat --principal ana@example.com --priority\n" +
			"  spillway explain 01a2f1c4-7b3e-7c10-9d52-3f6e8a0b4c21",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 1 && args[0] != "" && q == insight.Question{}:
				return api.advise(cmd, adminclient.Request{Path: adminclient.Path("explain", args[0])}, "",
					&explain.Story{})
			case len(args) == 0 && q.Service != "":
				query := map[string]string{
					"service": q.Service, "principal": q.Principal, "api": string(q.API), "session": q.Session,
					"priority": strconv.FormatBool(q.Priority), "flex": strconv.FormatBool(q.Flex),
				}
				return api.advise(cmd, adminclient.Request{Path: "/explain", Query: query}, "", &explain.Standing{})
			}
			return errors.New("give either a call's x-request-id alone, or --service, " +
				"as in `spillway explain --service chat`")
		},
	}
	api.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&q.Service, "service", "",
		"the `name` that the call asks for: a service's, an alias, or one that a pattern matches")
	flags.StringVar(&q.Principal, "principal", "", "the caller's `name` (default: you)")
	flags.StringVar((*string)(&q.API), "api", "",
		"the `API` of the call, such as 'chat', 'messages' or 'embeddings' (default: one that the service speaks)")
	flags.BoolVar(&q.Priority, "priority", false, "suppose that the call asks for the priority tier")
	flags.BoolVar(&q.Flex, "flex", false, "suppose that the call asks for the flex tier")
	flags.StringVar(&q.Session, "session", "",
		"the `value` of the call's session header or 'prompt_cache_key' (default: a new conversation)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("service", api.complete(-1, "/services", "name")))
	return cmd
}
