package console

import (
	"slices"

	g "maragu.dev/gomponents"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
)

// apiNames are the values that an endpoint's apis may have.
var apiNames = config.APINames()

func apiField(api string) string { return "apis." + api }

// noStreamUsageField is ticked for stream_usage: false.
const noStreamUsageField = "stream_usage.off"

func (e *endpointEditor) sendsNoStreamOptions() bool {
	return e.spec.StreamUsage != nil && !*e.spec.StreamUsage
}

func (e *endpointEditor) fillAPIs() {
	if !e.form.Fresh() {
		return
	}
	for _, api := range e.spec.APIs {
		e.form.Set(apiField(api), "on")
	}
	if e.sendsNoStreamOptions() {
		e.form.Set(noStreamUsageField, "on")
	}
}

func (e *endpointEditor) apiFields() g.Node {
	f := e.form
	const hint = "The APIs that it speaks. With none ticked, all of its provider's. Calls in others are translated where they can be."
	boxes := g.Map(apiNames, func(api string) g.Node { return f.Checkbox(apiField(api), ui.Words(api)) })
	return g.Group{
		f.Part(ui.Field{Name: "apis", Label: "APIs", Hint: hint}, ui.Actions(boxes)),
		f.Checkbox(noStreamUsageField, "Do not send stream_options, which this server refuses"),
	}
}

// readAPIs keeps the stored APIs in their order.
func (e *endpointEditor) readAPIs() {
	f := e.form
	apis := slices.DeleteFunc(slices.Clone(e.spec.APIs), func(api string) bool { return !f.Has(apiField(api)) })
	for _, api := range apiNames {
		if f.Has(apiField(api)) && !slices.Contains(apis, api) {
			apis = append(apis, api)
		}
	}
	e.spec.APIs = apis

	if f.Has(noStreamUsageField) {
		e.spec.StreamUsage = new(false)
	} else if e.sendsNoStreamOptions() {
		e.spec.StreamUsage = nil
	}
}
