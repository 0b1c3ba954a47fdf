package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/planner"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

func planCommand() *cobra.Command {
	var (
		common   replayFlags
		htmlPath string
		request  = planner.PlanRequest{SpillTarget: new(planner.DefaultSpillTarget)}
	)
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Find how many model units to reserve for your traffic",
		Long: `Replay calls against each size of reservation, and compare how much of it is used, how much traffic
spills to pay-per-token, and what it all costs. The calls come from the gateway's ledger, or from
--trace. Give --model or --service.`,
		Example: "  spillway plan --service chat --last 14d --html plan.html\n" +
			"  spillway plan --config spillway.yaml --model glm-5 --trace calls.csv",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := spare(htmlPath, common.storage.Config, common.trace); err != nil {
				return err
			}
			plan, err := printPlan(cmd, &common, request)
			if err != nil || htmlPath == "" {
				return err
			}
			var page bytes.Buffer
			if err := plan.WriteHTML(&page); err != nil {
				return err
			}
			return os.WriteFile(htmlPath, page.Bytes(), 0o644)
		},
	}
	common.add(cmd, "config")
	flags := cmd.Flags()
	flags.StringVar(&request.Model, "model", "", "the `model` to reserve")
	flags.StringVar(&request.Service, "service", "",
		"plan for the calls, the model and the fallback of this `service` (default: all that reach the reserved "+
			"endpoint)")
	flags.StringVar(&request.Workspace, "workspace", "",
		"the `workspace` to reserve in, if the model is reserved in several (default: 'default')")
	flags.StringVar((*string)(&request.Fallback), "fallback", "",
		"the `tier` that takes what spills: 'standard', 'priority' or 'none' (default: as configured, else 'standard')")
	flags.Var((*fraction)(request.SpillTarget), "spill-target",
		"the part of the tokens that may spill, such as '0.05' or '5%'")
	flags.IntVar(&request.Step, "step", 50, "the number of `units` between one size and the next")
	flags.StringVar(&htmlPath, "html", "", "also write a report to this `file`, as one web page that needs no network")
	cmd.MarkFlagsOneRequired("model", "service")
	return cmd
}

func printPlan(cmd *cobra.Command, f *replayFlags, r planner.PlanRequest) (*planner.Plan, error) {
	plan := &planner.Plan{}
	if !f.isLocal() {
		return plan, f.ask(cmd, adminclient.Request{Path: "/plan", Query: map[string]string{
			"model": r.Model, "service": r.Service, "workspace": r.Workspace, "fallback": string(r.Fallback),
			"spill_target": decimal(*r.SpillTarget), "step": strconv.Itoa(r.Step),
		}}, true, plan)
	}
	err := f.locally(cmd.Context(), func(s *site, c *catalog.Catalog) error {
		if err := r.Check(c); err != nil {
			return err
		}
		return s.replay(cmd, r.Service, func(calls *trace.Trace, progress planner.Progress) (_ advice, err error) {
			r.At, r.Progress = f.at, progress
			plan, err = planner.NewPlan(cmd.Context(), c, calls, r)
			return plan, err
		})
	})
	return plan, err
}

// spare refuses an output that is one of the inputs.
func spare(output string, inputs ...string) error {
	// A file that cannot be found is the same as no other.
	written, _ := os.Stat(output)
	for _, input := range inputs {
		if read, _ := os.Stat(input); os.SameFile(read, written) {
			return fmt.Errorf("the report would overwrite %s; give --html another name", input)
		}
	}
	return nil
}
