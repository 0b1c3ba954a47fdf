package state

import (
	"slices"
	"strconv"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// Resource is a model, an endpoint or the like, as one caller may see it.
type Resource[Spec any] struct {
	Name     string   `json:"name"`
	Owner    Owner    `json:"owner" enum:"file,api" doc:"Where it is kept, and the only place where it can be changed."`
	ETag     string   `json:"etag" doc:"Send it as If-Match, so that a change is refused if another came first."`
	Editable bool     `json:"editable" doc:"Whether the caller may change it through the API."`
	Spec     Spec     `json:"spec" doc:"The resource as it is written in the file, with ******** for what is secret."`
	Warnings []string `json:"warnings,omitempty" doc:"Settings that are allowed, but are probably not what was meant."`

	PriceSource *catalog.PriceSource `json:"price_source,omitempty" doc:"Where the price of an endpoint or a model comes from, if there is a price list."`
}

// Get returns a resource. Its Spec is a pointer, such as *config.Model, and must not be changed.
func (s *State) Get(caller *catalog.Principal, kind Kind, name string) (Resource[any], error) {
	now := s.current.Load()
	r := now.find(kind, name)
	if r.value == nil || !slices.Contains(Kinds, kind) || !canSee(now.catalog, caller, kind, r) {
		return Resource[any]{}, notFound(kind)
	}
	return s.show(now, caller, kind, r), nil
}

// List returns a page of resources in the order of their names, and the next page's cursor.
func (s *State) List(caller *catalog.Principal, kind Kind, page Page) (items []Resource[any], next string) {
	if !slices.Contains(Kinds, kind) {
		return nil, ""
	}
	now := s.current.Load()
	// head is one more than a page, which tells whether there is another.
	head := func(rs records) (visible records) {
		for _, r := range rs.after(page.Cursor) {
			if len(visible) > page.size() {
				break
			}
			if canSee(now.catalog, caller, kind, r) {
				visible = append(visible, r)
			}
		}
		return visible
	}
	listed, next := cut(page, head(now.file[kind]).with(head(now.stored[kind])), func(r record) string { return r.name })
	return s.showAll(now, caller, kind, listed), next
}

func (s *State) show(now *snapshot, caller *catalog.Principal, kind Kind, r record) Resource[any] {
	return s.showAll(now, caller, kind, records{r})[0]
}

// showAll looks for the warnings of all the records at once, since there may be very many places to look at.
func (s *State) showAll(now *snapshot, caller *catalog.Principal, kind Kind, rs records) []Resource[any] {
	isShown := func(at config.Path) bool { return at.Kind == string(kind) && rs.find(at.Name).value != nil }
	warnings := problemsFor(now.catalog, caller, s.warningsOf(now.catalog, isShown))
	shown := make([]Resource[any], len(rs))
	for i, r := range rs {
		shown[i] = now.show(caller, kind, r, warnings)
	}
	return shown
}

// show gives the resource those of warnings that are about it.
func (s *snapshot) show(caller *catalog.Principal, kind Kind, r record, warnings config.Problems) Resource[any] {
	shown := Resource[any]{Name: r.name, Owner: r.owner(), ETag: r.etag(), Spec: redact(r.value)}
	shown.PriceSource = priceSource(s.catalog, kind, r.name)
	manages := canManage(s.catalog, caller, r.value)
	if !manages && !s.catalog.SeesAll(caller) {
		hideAddress(shown.Spec)
		shown.Spec = withoutOthers(caller, shown.Spec)
		return shown
	}
	if !manages {
		shown.Spec = forViewer(shown.Spec)
	}
	shown.Editable = manages && r.owner() == OwnedByAPI
	for _, w := range warnings {
		if w.Path.Kind == string(kind) && w.Path.Name == r.name {
			shown.Warnings = append(shown.Warnings,
				config.Problem{Path: config.Path{Field: w.Path.Field}, Message: w.Message}.String())
		}
	}
	return shown
}

func (r record) etag() string { return `"` + strconv.FormatInt(r.revision, 10) + `"` }
