package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/planner"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

func forecastCommand() *cobra.Command {
	var (
		common  replayFlags
		request planner.ForecastRequest
	)
	cmd := &cobra.Command{
		Use:   "forecast",
		Short: "Show what the end of each reservation will cost",
		Long: `For each reservation that has not ended, replay recent calls with it and without it. Show the extra
cost and the extra refusals in a month, and the cheapest renewal that refuses no more calls than
today.`,
		Example: "  spillway forecast --last 14d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Service != "" && common.trace == "" {
				return errors.New("--service is for a trace that names none; to narrow the forecast, use --endpoint")
			}
			if !common.isLocal() {
				return common.ask(cmd,
					adminclient.Request{Path: "/forecast", Query: map[string]string{"endpoint": request.Endpoint}}, false,
					&planner.Forecast{})
			}
			return common.locally(cmd.Context(), func(s *site, c *catalog.Catalog) error {
				return s.replay(cmd, "", func(calls *trace.Trace, progress planner.Progress) (advice, error) {
					request.At, request.Progress = common.at, progress
					return planner.NewForecast(cmd.Context(), c, calls, request)
				})
			})
		},
	}
	common.add(cmd, "config")
	cmd.Flags().StringVar(&request.Endpoint, "endpoint", "", "forecast only this reserved `endpoint`")
	cmd.Flags().StringVar(&request.Service, "service", "",
		"the `service` that the calls of --trace went to, if the file does not say")
	return cmd
}
