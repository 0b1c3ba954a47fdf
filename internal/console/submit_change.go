package console

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/state"
)

// change is what a form asks of the gateway's resources.
type change struct {
	edits []state.Edit
	// order, if set, is bought together with the edits, or neither happens.
	order *state.Order
	// field places the problems of the resources that are edited.
	field fieldFinder
	// settled, if set, picks the warnings whose cause the rest of the submission removes.
	settled func(config.Problem) bool
}

// applyEdits makes edits and reports whether it did. If not, the form says why, or has a question.
func applyEdits(r *request, field fieldFinder, edits ...state.Edit) bool {
	return change{edits: edits, field: field}.apply(r)
}

func (c change) apply(r *request) bool {
	if r.form.Failed() {
		return false
	}
	if c.wasMadeMeanwhile(r) {
		return true
	}
	warnings, ok := c.try(r)
	if !ok {
		return false
	}
	// A deletion has been asked about already, and its page is gone afterwards.
	isDeletion := slices.ContainsFunc(c.edits, func(e state.Edit) bool { return e.Delete })
	mustAsk := len(warnings) > 0 && !isDeletion && !r.form.Accepts(r.form.WarningsDigest)
	if mustAsk {
		return false
	}
	for i := range c.edits {
		c.edits[i].Confirmed = len(warnings) > 0
	}
	if err := c.save(r); err != nil {
		c.refuse(r, err)
		return false
	}
	r.result.Warnings = append(r.result.Warnings, warnings...)
	return true
}

// wasMadeMeanwhile reports whether each resource has changed since its page was opened, to just what the
// form asks for. That is no conflict. It is how a person's own change looks from a page that Back has loaded again.
func (c change) wasMadeMeanwhile(r *request) bool {
	if len(c.edits) == 0 || c.order != nil {
		return false
	}
	for _, e := range c.edits {
		if !hasETag(e) {
			return false
		}
		current, err := r.State.Get(r.caller, e.Kind, e.Name)
		isStale := err == nil && current.Editable && e.IfMatch != current.ETag
		if !isStale || !bytes.Equal(e.Spec, encode(current.Spec)) {
			return false
		}
	}
	return true
}

func (c change) save(r *request) (err error) {
	if c.order != nil {
		_, err = r.State.Buy(r.ctx, r.caller, *c.order, r.form.Token(), c.edits...)
	} else {
		_, err = r.State.Apply(r.ctx, r.caller, c.edits...)
	}
	return err
}

// check changes nothing, and reports whether the change could be saved. A review calls it, so that it is not
// of something that cannot.
func (c change) check(r *request) bool {
	if r.form.Failed() && !r.form.Reviewing {
		return false
	}
	if c.wasMadeMeanwhile(r) {
		return true
	}
	_, ok := c.try(r)
	return ok
}

// quote holds the order to the name and the price that it would have now.
func (c change) quote(r *request) (state.Reservation, error) {
	quoted, err := r.State.Quote(r.caller, *c.order, "", c.edits...)
	c.order.Name, c.order.TotalPrice = quoted.Name, cmp.Or(quoted.TotalPrice, &money.Amount{})
	return quoted, err
}

// try puts on the form what would refuse the change, or else the warnings that it would cause, which it
// also returns.
func (c change) try(r *request) (sentences []string, ok bool) {
	f := r.form
	warnings, err := r.State.Check(r.caller, c.edits...)
	if err != nil {
		c.refuse(r, err)
		return nil, false
	}
	if c.settled != nil {
		warnings = slices.DeleteFunc(warnings, c.settled)
	}
	f.Warnings = nil
	for _, w := range warnings {
		f.Warnings = append(f.Warnings, c.remark(w))
		sentences = append(sentences, warningText(w))
	}
	f.WarningsDigest = r.submissions(sessionCookie).Digest(f.Warnings)
	return sentences, true
}

// remark names the resource of a problem that belongs beside none of the form's fields.
func (c change) remark(p config.Problem) ui.Remark {
	field := c.place(p.Path)
	if field == "" {
		return ui.Remark{Message: warningText(p)}
	}
	return ui.Remark{Field: field, Message: p.Message}
}

// place is c.field, but that a problem of another resource keeps its whole path.
func (c change) place(p config.Path) string {
	isEdited := slices.ContainsFunc(c.edits, func(e state.Edit) bool {
		return p.Kind == string(e.Kind) && (e.Name == "" || p.Name == "" || p.Name == e.Name)
	})
	if p.Kind != "" && !isEdited {
		return p.String()
	}
	return c.field(p)
}

func (c change) refuse(r *request, err error) {
	f := r.form
	f.Reviewing, f.Warnings = false, nil
	if errors.Is(err, state.ErrStale) && slices.ContainsFunc(c.edits, hasETag) {
		c.askToOverwrite(r)
		return
	}
	if taken := c.takenName(r); taken != nil && errors.Is(err, state.ErrConflict) {
		r.status = http.StatusConflict
		f.Fail(c.field(config.Path{Field: "name"}), "is taken: the "+noun(taken.Kind)+" `"+taken.Name+"` exists already")
		return
	}
	r.failForm(err, c.place)
}

// takenName returns the last edit that would create what exists, or nil.
func (c change) takenName(r *request) *state.Edit {
	for _, e := range slices.Backward(c.edits) {
		if e.Create && ownerOf(r, e.Kind, e.Name) != "" {
			return &e
		}
	}
	return nil
}

func hasETag(e state.Edit) bool { return e.IfMatch != "" }

// askToOverwrite is about the edit that has the form's ETag.
func (c change) askToOverwrite(r *request) {
	r.status = http.StatusConflict
	edit := c.edits[slices.IndexFunc(c.edits, hasETag)]
	current, err := r.State.Get(r.caller, edit.Kind, edit.Name)
	switch {
	case err != nil:
		r.form.Fail("", "nothing was saved, since `"+edit.Name+"` has been deleted")
	case edit.Delete:
		r.form.Fail("", "nothing was deleted, since `"+edit.Name+"` has changed since you opened the page; this is how it is now")
	default:
		r.form.CurrentETag = current.ETag
	}
}

// warningText words a warning as loadResource does.
func warningText(w config.Problem) string {
	if w.Path.Name == "" {
		return w.String()
	}
	within := config.Problem{Path: config.Path{Field: w.Path.Field}, Message: w.Message}
	return resourceWarning(w.Path.Name, within.String())
}
