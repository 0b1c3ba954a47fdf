package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

type resource = state.Resource[json.RawMessage]

// resourceHelp has the fields that a list shows, as gjson paths, and arguments for an example of set.
var resourceHelp = map[state.Kind]struct{ columns, example string }{
	state.Models: {
		"price.input price.output unit.tokens_per_minute can_manage",
		"glm-5 price.input=0.60 price.output=2.20",
	},
	state.Endpoints: {
		"model capacity tpm provider url*", // url or urls
		"shared model=glm-5 url=https://api.example.com/v1 upstream_key=@key.txt",
	},
	state.Services: {
		"aliases destinations.#.endpoint fallbacks.#.endpoint mcp.url can_query",
		"chat 'destinations=[shared]' 'can_query=[everyone]' rate_limits.user_default.qpm=20\n" +
			`  spillway services set chat 'rate_limits.users.ana@example\.com={qpm: 100, tpm: 50000}'`,
	},
	state.Users:             {"workspace groups", "ana@example.com 'groups=[research]'"},
	state.ServicePrincipals: {"workspace groups", "nightly workspace=batch"},
	state.Groups:            {"members", "research 'members=[user:ana@example.com]'"},
	state.Budgets:           {"for amount per", "research-cap for=group:research amount=500 per=month"},
}

// kindCommands are the commands for one kind of resource.
type kindCommands struct {
	clientFlags
	kind state.Kind
}

func resourceCommands() (commands []*cobra.Command) {
	for _, kind := range state.Kinds {
		k := &kindCommands{kind: kind}
		cmd := group(k.use(), "List, show, change and delete "+k.noun()+"s",
			k.list(), k.get(), k.set(), k.remove())
		if kind == state.Services {
			cmd.AddCommand(k.importLimits(), k.addAlias())
		}
		if kind == state.Budgets {
			cmd.AddCommand(k.standing())
		}
		k.add(cmd)
		commands = append(commands, cmd)
	}
	return commands
}

func (k *kindCommands) use() string { return strings.ReplaceAll(string(k.kind), "_", "-") }

// noun is the kind in the singular, for help texts.
func (k *kindCommands) noun() string { return strings.ReplaceAll(k.kind.Singular(), "_", " ") }

func (k *kindCommands) path(more ...string) string {
	return adminclient.Path(append([]string{string(k.kind)}, more...)...)
}

func (k *kindCommands) names() cobra.CompletionFunc { return k.complete(0, k.path(), "name") }

func (k *kindCommands) list() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the " + k.noun() + "s, and whether the file or the admin API owns each", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			items, err := listAll[resource](&k.clientFlags, cmd, k.path(), nil, 0)
			if err != nil {
				return err
			}
			columns := strings.Fields(resourceHelp[k.kind].columns)
			t := table.New("name", "owner")
			for _, column := range columns {
				t.Header = append(t.Header, strings.TrimRight(strings.TrimSuffix(column, ".#.endpoint"), "*"))
			}
			for _, item := range items {
				row := []string{item.Name, string(item.Owner)}
				for _, column := range columns {
					row = append(row, cell(gjson.GetBytes(item.Spec, column)))
				}
				t.Add(row...)
			}
			return k.print(cmd, items, t.WriteText)
		},
	}
}

func cell(value gjson.Result) string {
	var parts []string
	for _, part := range value.Array() {
		parts = append(parts, part.String())
	}
	if len(parts) == 0 {
		return table.None
	}
	return ref.JoinList(parts, ", ")
}

func (k *kindCommands) get() *cobra.Command {
	return &cobra.Command{
		Use: "get NAME", Short: "Show one " + k.noun() + " as JSON, with its secrets masked",
		Args: cobra.ExactArgs(1), ValidArgsFunction: k.names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return k.show(cmd, adminclient.Request{Path: k.path(args[0])})
		},
	}
}

// show makes a request whose answer is a resource, and prints it.
func (k *kindCommands) show(cmd *cobra.Command, request adminclient.Request) error {
	var r resource
	if err := k.call(cmd, request, &r); err != nil {
		return err
	}
	return k.print(cmd, r, func(w io.Writer) error {
		for _, warning := range r.Warnings {
			cmd.PrintErrln("warning:", table.Printable(r.Name+": "+warning))
		}
		_, err := fmt.Fprint(w, gjson.GetBytes(r.Spec, "@pretty").Raw)
		return err
	})
}

func (k *kindCommands) remove() *cobra.Command {
	return &cobra.Command{
		Use: "delete NAME", Short: "Delete one " + k.noun() + ", unless it is in use or the file owns it",
		Args: cobra.ExactArgs(1), ValidArgsFunction: k.names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := k.call(cmd, adminclient.Request{Method: http.MethodDelete, Path: k.path(args[0])}, nil); err != nil {
				return err
			}
			return k.say(cmd, map[string]string{"deleted": args[0]}, "Deleted %s.", args[0])
		},
	}
}

func (k *kindCommands) importLimits() *cobra.Command {
	return &cobra.Command{
		Use:   "import-limits NAME FILE",
		Short: "Replace a service's rate limits with those exported from Databricks",
		Long: `Replace a service's rate limits with those in a JSON file that was exported from Databricks. The
file '-' is standard input.`,
		Example: "  spillway services import-limits chat rate_limits.json",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: k.names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readInput(cmd, args[1])
			if err != nil {
				return err
			}
			if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
				return fmt.Errorf("%s is not JSON: %w", args[1], err)
			}
			return k.show(cmd, adminclient.Request{
				Method: http.MethodPut, Path: k.path(args[0], "databricks_rate_limits"),
				Body: json.RawMessage(data),
			})
		},
	}
}
