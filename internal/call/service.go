package call

import (
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// serviceOf returns the service that a request's name stands for in a catalog, or nil.
func serviceOf(req *llmapi.Request, in *catalog.Catalog) *catalog.Service {
	// Patterns are for the names of models.
	if req.API == llmapi.MCP && !in.HasName(req.Service) {
		return nil
	}
	// No model runs for stored state, so the service is taken as it is written, which may be as a pattern.
	if req.Op == llmapi.ManageState && in.Services[req.Service] != nil {
		return in.Services[req.Service]
	}
	return in.Resolve(req.Service)
}
