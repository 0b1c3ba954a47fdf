package state

import (
	"context"
	"slices"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// AliasRequest asks for a further name of a service.
type AliasRequest struct {
	Alias string `json:"alias" doc:"A name or a pattern."`
}

// AddAlias gives a service one more name, and leaves the rest of it as it is. Adding one that it has changes nothing.
func (s *State) AddAlias(ctx context.Context, caller *catalog.Principal, service, alias string) (Resource[any], error) {
	now, err := s.change(ctx, caller, func(d *draft) error {
		if err := requireAdmin(d.catalog, caller, "give a service an alias"); err != nil {
			return err
		}
		found := d.find(Services, service)
		old, ok := redact(found.value).(*config.Service)
		if !ok {
			return notFound(Services)
		}
		if found.owner() == OwnedByFile {
			return Refuse(ErrConflict, "the service `%s` belongs to the configuration file; "+
				"add the name to its aliases there", service)
		}
		changed := *old
		if !slices.Contains(old.Aliases, alias) {
			changed.Aliases = slices.Concat(old.Aliases, []string{alias})
		}
		return s.edit(d, Edit{Kind: Services, Name: service}, &changed)
	})
	if err != nil {
		return Resource[any]{}, err
	}
	return s.show(now, caller, Services, now.find(Services, service)), nil
}
