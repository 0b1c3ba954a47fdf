package main

import (
	"encoding/json"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin"
	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/planner"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

func previewCommand() *cobra.Command {
	var (
		common replayFlags
		path   string
	)
	cmd := &cobra.Command{
		Use:   "preview",
		Short: "Show what a change of configuration would do to recent calls",
		Long: `Replay recent calls under the configuration in force and under a changed file. List each caller
whose calls would be refused, admitted or moved, and the change in cost.

The changed file is not applied. Its keys and addresses are not sent to the gateway, and their
variables need not be set.`,
		Example: "  spillway preview --config draft.yaml --last 1d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			draft, err := loadDraft(path)
			if err != nil {
				return err
			}
			if !common.isLocal() {
				// JSON is YAML too, and has none of the comments, which may hold secrets.
				text, err := json.Marshal(draft.File)
				if err != nil {
					return err
				}
				return common.ask(cmd,
					adminclient.Request{Method: http.MethodPost, Path: "/preview", Body: admin.Draft{Config: string(text)}},
					false, &planner.Preview{})
			}
			return common.locally(cmd.Context(), func(s *site, present *catalog.Catalog) error {
				changed, err := joinedCatalog(cmd.Context(), s.db, s.storage, draft)
				if err != nil {
					return err
				}
				return s.replay(cmd, "", func(calls *trace.Trace, progress planner.Progress) (advice, error) {
					return planner.NewPreview(cmd.Context(), present, changed, calls,
						planner.PreviewRequest{At: common.at, Progress: progress})
				})
			})
		},
	}
	common.add(cmd, "present")
	cmd.Flags().StringVar(&path, "config", "", "the changed configuration `file`")
	require(cmd, "config")
	return cmd
}
