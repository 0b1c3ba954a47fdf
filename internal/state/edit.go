package state

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// Edit creates, replaces or deletes one resource.
type Edit struct {
	Kind Kind
	// Name may be left to Spec, or Spec's name to Name.
	Name string
	// Spec is the resource in JSON, with the keys of the file. Variables in it are not expanded.
	Spec   []byte
	Delete bool
	// Create refuses to replace a resource. IfMatch, if set, lists the ETags that it may have.
	Create  bool
	IfMatch string
	// Confirmed allows a change that shrinks reservations.
	Confirmed bool
}

// Put makes one edit that is not a deletion, and returns the resource.
func (s *State) Put(ctx context.Context, caller *catalog.Principal, e Edit) (Resource[any], error) {
	value, err := e.decode(0)
	if err != nil {
		return Resource[any]{}, err
	}
	now, err := s.change(ctx, caller, func(d *draft) error { return s.edit(d, e, value) })
	if err != nil {
		return Resource[any]{}, err
	}
	return s.show(now, caller, e.Kind, now.find(e.Kind, e.Name)), nil
}

// Apply makes all of edits or none, and returns how many changed something.
func (s *State) Apply(ctx context.Context, caller *catalog.Principal, edits ...Edit) (changed int, err error) {
	plan, err := s.planEdits(edits)
	if err != nil {
		return 0, err
	}
	_, err = s.change(ctx, caller, func(d *draft) error {
		err := plan(d)
		changed = 0
		for _, kind := range Kinds {
			changed += len(d.rows[kind])
		}
		return err
	})
	return changed, err
}

// Preview returns the catalog that Apply would put in force, and changes nothing. It also tries
// replacements of what the file owns. The catalog holds secrets.
func (s *State) Preview(caller *catalog.Principal, edits ...Edit) (*catalog.Catalog, error) {
	plan, err := s.planEdits(edits)
	if err != nil {
		return nil, err
	}
	now := s.current.Load()
	v := *now.view
	v.overlay = true
	d := s.newDraft(&snapshot{view: &v, catalog: now.catalog}, caller)
	if err := d.run(plan); err != nil {
		return nil, err
	}
	c, err := s.build(d.result())
	if err != nil {
		return nil, errorFor(now.catalog, caller, err)
	}
	return c.WithWarnings(problemsFor(now.catalog, caller, c.Warnings)), nil
}

// planEdits does the decoding first, so that it holds up no other change.
func (s *State) planEdits(edits []Edit) (func(*draft) error, error) {
	edits, values := slices.Clone(edits), make([]any, len(edits))
	positions, seen := map[Kind]int{}, map[[2]string]bool{}
	for i := range edits {
		e := &edits[i]
		var err error
		values[i], err = e.decode(positions[e.Kind])
		if err != nil {
			return nil, err
		}
		id := [2]string{string(e.Kind), e.Name}
		if seen[id] {
			return nil, invalidIn(e.Kind, e.Name, "name", "is in the request twice")
		}
		positions[e.Kind]++
		seen[id] = true
	}
	return func(d *draft) error {
		for i, e := range edits {
			if err := s.edit(d, e, values[i]); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// decode returns e's resource, or nil for a deletion, and fills in e.Name.
func (e *Edit) decode(position int) (any, error) {
	if !slices.Contains(Kinds, e.Kind) {
		return nil, invalid("kind", "must be one of %v", Kinds)
	}
	if e.Delete {
		return nil, nil
	}
	value := shapes[e.Kind].zero()
	problems, _ := errors.AsType[config.Problems](config.Decode(e.Spec, value))
	name := nameOf(value)
	if *name == "" {
		*name = e.Name
	}
	at := config.Path{Kind: string(e.Kind), Index: position}
	switch {
	case e.Name != "" && e.Name != *name:
		problems.Add(config.Problem{
			Path:    config.Path{Field: "name"},
			Message: "differs from the name in the address; a resource cannot be renamed",
		})
	case unaddressable(*name):
		problems.Add(config.Problem{Path: config.Path{Field: "name"}, Message: notInAnAddress})
	case len(*name) > config.MaxNameLength:
		problems.Add(config.Problem{Path: config.Path{Field: "name"}, Message: catalog.NameTooLong(*name)})
	case config.Printable(strings.ReplaceAll(*name, " ", "_")),
		e.Kind == Services && catalog.IsServiceName(*name), e.Kind == Groups && catalog.IsGroupName(*name):
		e.Name, at.Name = *name, *name
	case len(problems) == 0:
		problems.Add(config.Problem{
			Path: config.Path{Field: "name"}, Message: "needs a name of letters, digits and . _ - : / @ +",
		})
	}
	for i := range problems {
		at.Field = problems[i].Path.String()
		problems[i] = config.Problem{Path: at, Message: problems[i].Message}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return value, nil
}

const notInAnAddress = "cannot be . or .. or /, which no address of the API could name to change or delete it"

func unaddressable(name string) bool { return name == "." || name == ".." || name == "/" }

// edit adds one edit to d. value is e's resource, and is left as it is.
func (s *State) edit(d *draft, e Edit, value any) error {
	// This comes first, so that the answer does not tell whether a name is taken.
	if slices.Contains(privateKinds, e.Kind) && !d.catalog.Admins.Allows(d.caller) {
		return Refuse(ErrForbidden, "only admins may create, change or delete a %s", e.Kind.noun())
	}
	old := d.find(e.Kind, e.Name)
	if old.value == nil && e.Delete {
		return d.deleteUnlisted(named{e.Kind, e.Name})
	}
	if err := d.authorize(e.Kind, old.value, value); err != nil {
		return err
	}
	if err := d.checkPreconditions(e, old); err != nil {
		return err
	}
	if err := d.checkLife(e.Kind, e.Name, old.value, value); err != nil {
		return err
	}
	if e.Delete {
		if err := d.checkUnused(e.Kind, e.Name); err != nil {
			return err
		}
	}
	if err := d.checkShrinkage(e, old.value, value); err != nil {
		return err
	}
	value, err := s.storeSecret(d, e.Kind, old, value)
	if err != nil || encode(value) == old.body {
		return err
	}
	d.write(e.Kind, e.Name, value)
	d.note(e.Kind, e.Name, encode(redact(old.value)), encode(redactChange(old.value, value)))
	if e.Delete {
		d.deleted.add(e.Kind, e.Name)
	} else if old.value == nil {
		d.added.add(e.Kind, e.Name)
	}
	return nil
}

func (d *draft) checkPreconditions(e Edit, old record) error {
	exists := old.value != nil
	matches := func(tag string) bool {
		// Proxies that compress weaken an ETag, and shells drop its quotes.
		tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
		return exists && (tag == "*" || `"`+tag+`"` == old.etag())
	}
	switch {
	case exists && old.owner() == OwnedByFile && (!d.overlay || e.Delete):
		return Refuse(ErrConflict, "the %s `%s` belongs to the configuration file; change it there",
			e.Kind.Singular(), e.Name)
	case exists && e.Create:
		return Refuse(ErrConflict, "the %s `%s` exists already", e.Kind.Singular(), e.Name)
	case e.IfMatch != "" && !slices.ContainsFunc(strings.Split(e.IfMatch, ","), matches):
		return Refuse(ErrStale, "the %s `%s` has changed since it was read; read it again and repeat the change",
			e.Kind.Singular(), e.Name)
	}
	return nil
}

// checkLife holds the rules that compare a resource with what it was.
func (d *draft) checkLife(kind Kind, name string, before, after any) error {
	if kind != Endpoints {
		return nil
	}
	was, _ := before.(*config.Endpoint)
	now, _ := after.(*config.Endpoint)
	// The catalog says why an owned endpoint has none.
	if now != nil && len(now.Reservations) > 0 && now.Capacity != config.Owned {
		return invalidIn(kind, name, "reservations",
			"are bought one by one, at /api/v1/reservations or with `spillway reservations buy`")
	}
	// A preview changes nothing, and may repeat an endpoint of the file's.
	if err := checkAuthHost(now); err != nil && !d.overlay {
		return err
	}
	if was != nil && now != nil {
		if err := checkCapacity(was, now); err != nil {
			return err
		}
	}
	for r := range d.reservationsOf(name) {
		if reason := r.outlives(now, d.now); reason != "" {
			return Refuse(ErrConflict, "the endpoint `%s` %s", name, reason)
		}
	}
	return nil
}

func checkCapacity(was, now *config.Endpoint) error {
	if was.PaidBy() != now.PaidBy() {
		return invalidIn(Endpoints, now.Name, "capacity",
			"is fixed for an endpoint's life; add an endpoint under another name")
	}
	return nil
}
