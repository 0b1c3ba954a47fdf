package llmapi

import (
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
)

// madeField is a place where an answer, or one of its events, has state that a later call may name.
type madeField struct {
	// path is its keys with dots between, as meter.Format.Noting takes them.
	path  string
	kind  StateKind
	space idSpace
	// prefix is set where only the ids that begin with it are made by the answer.
	prefix string
}

// below returns fields as they stand under each of parents.
func below(fields []madeField, parents ...string) (nested []madeField) {
	for _, parent := range parents {
		for _, field := range fields {
			field.path = parent + "." + field.path
			nested = append(nested, field)
		}
	}
	return nested
}

// stateReader is a format of responses that also notes the state that they make.
type stateReader struct {
	format *meter.Format
	fields []madeField
}

func newStateReader(format *meter.Format, lists ...[]madeField) *stateReader {
	fields := slices.Concat(lists...)
	paths := make([]string, len(fields))
	for i, field := range fields {
		paths[i] = field.path
	}
	return &stateReader{format: format.Noting(paths), fields: fields}
}

// stateReader returns how to read a lane's response to r, or nil if that makes no state.
func (r *Request) stateReader(lane *spec) *stateReader {
	if r.Op == ManageState {
		return r.route.managed.made
	}
	if r.route.action.embeds {
		return nil
	}
	if r.inThread && lane.madeInThread != nil {
		return lane.madeInThread
	}
	return lane.made
}

// TakeMade returns the state that m has met since it was last asked. m is from NewMeter, with the same r and lane.
func TakeMade(m *Meter, r *Request, lane API) (made []State) {
	for _, noted := range m.TakeNoted() {
		field := r.stateReader(lane.spec()).fields[noted.Path]
		key, ok := stateKey([]byte(noted.Text), field.space)
		if ok && strings.HasPrefix(noted.Text, field.prefix) {
			made = append(made, State{Key: key, Kind: field.kind})
		}
	}
	return made
}
