package admin

import (
	"reflect"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// documentProviders lists the providers and their APIs in the OpenAPI document, since no struct tag has them.
func (s *server) documentProviders() {
	endpoint := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[config.Endpoint](), false, "")
	property := endpoint.Properties["provider"]
	for _, name := range provider.Names() {
		property.Enum = append(property.Enum, name)
	}
	api := endpoint.Properties["apis"].Items
	for _, name := range config.APINames() {
		api.Enum = append(api.Enum, name)
	}
}
