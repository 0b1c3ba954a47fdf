package ledger

import (
	"reflect"
	"testing"
)

func TestMergingTalliesIsAddingTheirCells(t *testing.T) {
	t.Parallel()
	c := cell{
		sums: sums{sumCalls: 3, sumInput: 10, sumCostPicos: picosPerUnit - 1}, uses: counts{"web_search": 2}.pack(nil),
	}
	var whole, merged tally
	for range 2 {
		var part tally
		for _, ending := range []Ending{Refused, Failed, ClientLeft} {
			outcome := &Call{Ending: ending, Tier: "reserved", Estimated: true, Spilled: true, Unpriced: []string{"above"}}
			whole.add(&c, outcome)
			part.add(&c, outcome)
		}
		merged.merge(&part)
	}
	if !reflect.DeepEqual(merged, whole) {
		t.Errorf("got %+v, want %+v", merged, whole)
	}
	for field, value := range reflect.ValueOf(whole).Fields() {
		if value.IsZero() {
			t.Errorf("no cell here has a figure for %s", field.Name)
		}
	}
}
