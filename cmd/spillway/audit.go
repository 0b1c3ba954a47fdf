package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

func auditCommand() *cobra.Command {
	var (
		api    clientFlags
		filter state.AuditFilter
		limit  int
	)
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List who changed what",
		Long: `List the audit log, which says who changed what, with the newest change first. With --json, each
entry also has the resource before and after the change.`,
		Example: "  spillway audit --kind services\n" +
			"  spillway audit --name ana@example.com",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, err := listAll[state.AuditEntry](&api, cmd, "/audit",
				map[string]string{"actor": filter.Actor, "kind": filter.Kind, "name": filter.Name}, limit)
			if err != nil {
				return err
			}
			t := table.New("Time", "Actor", "Action", "Kind", "Name", "Details")
			for _, e := range entries {
				t.Add(formatTime(e.Time), e.Actor, e.Action, string(e.Kind), e.Name, auditDetails(e))
			}
			return api.print(cmd, entries, t.WriteText)
		},
	}
	api.add(cmd)
	cmd.Flags().StringVar(&filter.Actor, "actor", "",
		"only changes by this `principal`, such as 'ana' or 'user:ana'; 'file' is the configuration file")
	cmd.Flags().StringVar(&filter.Kind, "kind", "",
		"only changes to this `kind` of resource, such as 'services' or 'keys'")
	cmd.Flags().StringVar(&filter.Name, "name", "",
		"only changes to the resource with this `name`, and to its keys or reservations")
	cmd.Flags().IntVar(&limit, "limit", 50, "the largest `number` of entries to list; 0 lists all")
	return cmd
}

// auditDetails is the settings that an entry changed, or whose key it is about.
func auditDetails(e state.AuditEntry) string {
	var fields []string
	for _, change := range e.Changes {
		fields = append(fields, change.Field)
	}
	return cmp.Or(e.KeyOwner(), strings.Join(fields, ", "), table.None)
}
