package ledger

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/ref"
)

// These stand for a caller's text, and are no names themselves, since a name has no brackets.
const (
	// NotKept is text that might have been a key or a prompt.
	NotKept = "(not kept)"
	// OtherNames are those beyond the number that are kept apart.
	OtherNames = "(other)"
)

// ReasonUnknownName is the Reason of a call that named no service.
const ReasonUnknownName = "model_not_found"

// The bounds of a report of unknown names. The one for each caller keeps them from crowding out others' names.
const (
	mostUnknownNames   = 1000
	mostNamesPerCaller = 50
	mostAskersShown    = 10
)

// UnknownName is a name that calls asked for, and no service had.
type UnknownName struct {
	Name  string    `json:"name" doc:"(not kept) stands for text that might have been a key or a prompt, and (other) for names beyond the bounds."`
	Calls int64     `json:"calls"`
	Last  time.Time `json:"last"`
	// Callers counts all who asked, and Askers lists those who did most often.
	Callers int     `json:"callers"`
	Askers  []Asker `json:"asked_by" doc:"The ten callers who asked most often."`
}

// IsName is false for a row that stands for names that are not shown.
func (n *UnknownName) IsName() bool { return n.Name != NotKept && n.Name != OtherNames }

// Asker is a caller who asked for an unknown name.
type Asker struct {
	Principal string `json:"principal"`
	Calls     int64  `json:"calls"`
}

// UnknownNames returns the names that f's calls asked for in vain, the most asked for first. It reads rows,
// so it reaches back only as far as the retention.
func (l *Reader) UnknownNames(ctx context.Context, f Filter) ([]UnknownName, error) {
	f.Status, f.Ending = http.StatusNotFound, Refused
	tally := nameTally{names: map[string]*nameCount{}, namesOf: map[string]int{}}
	err := l.Scan(ctx, f, func(c *Call) error {
		if c.Reason == ReasonUnknownName {
			tally.add(c)
		}
		return nil
	})
	return tally.rows(), err
}

type nameTally struct {
	names map[string]*nameCount
	// namesOf counts the names that each caller was the first to ask for.
	namesOf map[string]int
}

type nameCount struct {
	last     time.Time
	byCaller map[string]int64
}

func (t *nameTally) add(c *Call) {
	// Rows of schema 4 have no name.
	name, caller := cmp.Or(c.ModelAsked, NotKept), ref.Join(c.PrincipalKind, c.Principal)
	// A summary of other names takes none of the places for names.
	if t.names[name] == nil && name != OtherNames {
		t.namesOf[caller]++
		if len(t.names) >= mostUnknownNames || t.namesOf[caller] > mostNamesPerCaller {
			name = OtherNames
		}
	}
	n := entry(t.names, name)
	if n.byCaller == nil {
		n.byCaller = map[string]int64{}
	}
	n.byCaller[caller] += c.Count()
	last := c.Time
	if c.Repeats > 0 {
		last = last.Add(time.Duration(c.LatencyMS * float64(time.Millisecond)))
	}
	if last.After(n.last) {
		n.last = last
	}
}

func (t *nameTally) rows() []UnknownName {
	rows := []UnknownName{}
	for name, n := range t.names {
		row := UnknownName{Name: name, Last: n.last, Callers: len(n.byCaller)}
		for caller, calls := range n.byCaller {
			row.Calls += calls
			row.Askers = append(row.Askers, Asker{caller, calls})
		}
		slices.SortFunc(row.Askers, func(a, b Asker) int {
			return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Principal, b.Principal))
		})
		row.Askers = row.Askers[:min(len(row.Askers), mostAskersShown)]
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b UnknownName) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
	return rows
}
