package main

import (
	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/planner"
)

func estimateCommand() *cobra.Command {
	var (
		api     clientFlags
		path    string
		request planner.EstimateRequest
	)
	cmd := &cobra.Command{
		Use:   "estimate",
		Short: "Size a reservation for an even load",
		Long: `Work out how many model units an even load needs, and compare their price with paying per token.
Real traffic comes in bursts, so use 'spillway plan' once you have some.`,
		Example: "  spillway estimate --config spillway.yaml --model glm-5 --rpm 300 --input-tokens 1200 --output-tokens 200",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if path == "" {
				return api.advise(cmd, adminclient.Request{Path: "/estimate", Query: map[string]string{
					"model": request.Model, "workspace": request.Workspace,
					"rpm": decimal(request.RPM), "cache_hit_rate": decimal(request.CacheHitRate),
					"input_tokens": decimal(request.InputTokens), "output_tokens": decimal(request.OutputTokens),
				}}, "config", &planner.Estimate{})
			}
			source, err := loadDraft(path)
			if err != nil {
				return err
			}
			c, err := catalog.FromSource(source)
			if err != nil {
				return err
			}
			estimate, err := planner.NewEstimate(c, request)
			if err != nil {
				return err
			}
			return api.print(cmd, estimate, estimate.WriteText)
		},
	}
	api.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&path, "config", "", "work from this configuration `file`, without a gateway")
	flags.StringVar(&request.Model, "model", "", "the `model` to reserve")
	flags.StringVar(&request.Workspace, "workspace", "",
		"the `workspace` to reserve in, if the model is reserved in several")
	flags.Float64Var(&request.RPM, "rpm", 0, "the `number` of requests per minute")
	flags.Float64Var(&request.InputTokens, "input-tokens", 0,
		"the `number` of input tokens in an average call, cached ones included")
	flags.Float64Var(&request.OutputTokens, "output-tokens", 0, "the `number` of output tokens in an average call")
	flags.Var((*fraction)(&request.CacheHitRate), "cache-hit-rate",
		"the part of the input that is read from a cache, such as '0.5' or '50%'")
	require(cmd, "model", "rpm")
	return cmd
}
