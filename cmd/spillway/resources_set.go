package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/sjson"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spillway-gateway/spillway/internal/admin"
	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/state"
)

func (k *kindCommands) set() *cobra.Command {
	var changes confirmation
	cmd := &cobra.Command{
		Use:   "set NAME [FIELD=VALUE]...",
		Short: "Create one " + k.noun() + ", or change some of its fields",
		Long: "Create one " + k.noun() + `, or change the fields that you name and keep the others.

A FIELD is a key of the configuration file, with dots between its levels. If a level has a dot or an
equals sign in it, put double quotes around that level, or write '\.' and '\='.

A VALUE is text, a YAML '[list]' or a YAML '{key: value}'. '@FILE' stands for the contents of a
file, and '@-' for standard input. An empty value removes the field.`,
		Example: "  spillway " + k.use() + " set " + resourceHelp[k.kind].example,
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: k.names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			var r resource
			err := k.call(cmd, adminclient.Request{Path: k.path(args[0])}, &r)
			request := adminclient.Request{
				Method: http.MethodPut, Path: k.path(args[0]), Header: map[string]string{"If-Match": r.ETag},
			}
			if refusal, ok := errors.AsType[*adminclient.Error](err); ok && refusal.Status == http.StatusNotFound {
				request = adminclient.Request{Method: http.MethodPost, Path: k.path()}
				r.Spec, err = json.Marshal(map[string]string{"name": args[0]})
			}
			if err != nil {
				return err
			}
			for _, assignment := range args[1:] {
				r.Spec, err = assign(cmd, r.Spec, assignment)
				if err != nil {
					return err
				}
			}
			request.Body = r.Spec
			return changes.send(cmd, request, func(r adminclient.Request) error { return k.show(cmd, r) })
		},
	}
	if k.kind == state.Models {
		changes.add(cmd)
	}
	return cmd
}

func assign(cmd *cobra.Command, spec []byte, assignment string) ([]byte, error) {
	levels, text, err := cutAssignment(assignment)
	field, path := strings.Join(levels, "."), jsonPath(levels)
	switch {
	case err != nil:
		return nil, err
	case text == "":
		return sjson.DeleteBytes(spec, path)
	case text[0] == '@':
		data, err := readInput(cmd, text[1:])
		if err != nil {
			return nil, err
		}
		text = strings.TrimSpace(string(data))
		if text == "" {
			return nil, fmt.Errorf("the file for %s is empty", field)
		}
	}
	// A header's value is text even when it is JSON.
	isHeader := strings.HasPrefix(strings.TrimPrefix(field, "mcp."), "headers.")
	if isHeader || (text[0] != '[' && text[0] != '{') {
		return sjson.SetBytes(spec, path, text)
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		return nil, fmt.Errorf("the value of %s is not YAML; write [a, b] or {key: value}", field)
	}
	return sjson.SetBytes(spec, path, asText(document.Content[0]))
}

// asText keeps every scalar as it was typed, so that no price passes through a float.
func asText(n *yaml.Node) any {
	switch n.Kind {
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = asText(item)
		}
		return list
	case yaml.MappingNode:
		object := map[string]any{}
		for i := 0; i < len(n.Content); i += 2 {
			object[n.Content[i].Value] = asText(n.Content[i+1])
		}
		return object
	default:
		return n.Value
	}
}

// readInput reads a text file, or standard input for "-".
func readInput(cmd *cobra.Command, path string) (data []byte, err error) {
	if path == "-" {
		data, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), config.MaxFileSize+1))
	} else {
		data, err = config.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

func applyCommand() *cobra.Command {
	var api clientFlags
	var changes confirmation
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Create or replace many resources at once",
		Long: `Create or replace all the resources in a file through the admin API. Either all of them change or
none does.

The file is written like the configuration, with 'version: 1', but it takes no settings such as
'admins'. Its variables come from your environment, and not from the gateway's. The file '-' is
standard input.`,
		Example: "  spillway apply team.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readInput(cmd, args[0])
			if err != nil {
				return err
			}
			source, err := config.Parse(args[0], data, os.LookupEnv)
			if err != nil {
				return err
			}
			lists, err := json.Marshal(source.File)
			if err == nil {
				lists, err = sjson.DeleteBytes(lists, "version")
			}
			if err != nil {
				return err
			}
			var applied admin.Applied
			request := adminclient.Request{Method: http.MethodPost, Path: "/apply", Body: json.RawMessage(lists)}
			err = changes.send(cmd, request, func(r adminclient.Request) error { return api.call(cmd, r, &applied) })
			if err != nil {
				return err
			}
			return api.say(cmd, applied, "%d changed, %d unchanged.", applied.Changed, applied.Unchanged)
		},
	}
	api.add(cmd)
	changes.add(cmd)
	return cmd
}
