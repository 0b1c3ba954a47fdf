package main

import (
	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/config"
)

//go:generate sh -c "go run . schema > ../../examples/spillway.schema.json"
//go:generate go test . -run TestReferenceIsCurrent -update

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the configuration file, for editors",
		Long: `Print the JSON Schema of the configuration file. An editor can use it to complete and check the file
as you type.`,
		Example: "  spillway schema > spillway.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			data, err := config.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(data)
			}
			return err
		},
	}
}
