package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin"
	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

func whoamiCommand() *cobra.Command {
	var api clientFlags
	cmd := &cobra.Command{
		Use:   "whoami",
		Short: "Show whom your key or sign-in belongs to",
		Long: `Show whom your key or sign-in belongs to, with your workspace and groups, and whether you are an
admin or a viewer.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var me admin.Caller
			if err := api.call(cmd, adminclient.Request{Path: "/me"}, &me); err != nil {
				return err
			}
			t := table.New("Principal", "Workspace", "Groups", "Admin", "Viewer")
			t.Add(me.ID, me.Workspace, ref.JoinList(me.Groups, ", "), strconv.FormatBool(me.Admin), strconv.FormatBool(me.Viewer))
			return api.print(cmd, me, t.WriteText)
		},
	}
	api.add(cmd)
	return cmd
}
