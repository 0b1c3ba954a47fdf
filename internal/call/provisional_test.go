package call

import (
	"reflect"
	"testing"
	"testing/synctest"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

func (w *world) provisionalRows() (rows []*ledger.Call) {
	w.calls.NoteRunning(func(row *ledger.Call) { rows = append(rows, row) })
	return rows
}

// expectProvisional checks that there is one new provisional row, and returns it.
func (w *world) expectProvisional(t *testing.T, ending ledger.Ending, output int64) *ledger.Call {
	t.Helper()
	rows := w.provisionalRows()
	if len(rows) != 1 {
		t.Fatalf("there are %d new provisional rows", len(rows))
	}
	if row := rows[0]; row.Ending != ending || row.InputTokens == 0 || row.OutputTokens != output || row.Cost.IsZero() {
		t.Errorf("the provisional row is %+v, want %s with %d output tokens", row, ending, output)
	}
	return rows[0]
}

func (w *world) expectNoProvisional(t *testing.T, when string) {
	t.Helper()
	if rows := w.provisionalRows(); len(rows) > 0 {
		t.Errorf("%s there is the provisional row %+v", when, rows[0])
	}
}

func TestACallHasAProvisionalRowFromItsAdmission(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(catalogtest.Build(t, threeEndpoints))
		c, request := w.begin(t, wholeRequest)
		defer c.End()
		c.Prepare(request, admission.NeverReserved, standsAlone)
		w.expectNoProvisional(t, "before admission")
		c.Admit(t.Context())
		if row := w.expectProvisional(t, ledger.UpstreamCut, 0); !row.Estimated || row.Endpoint != "paid" {
			t.Errorf("the row is %+v", row)
		}
		pass(10 * renoteAfter)
		w.expectNoProvisional(t, "with nothing new")
	})
}

func TestAProvisionalRowFollowsItsStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, c, b := underWay(t)
		w.expectProvisional(t, ledger.UpstreamCut, 3)
		b.mustPass(t, textEvent, textEvent, textEvent, textEvent)
		b.answer.TakeReceipt(b.Receipt())
		w.expectNoProvisional(t, "just after the last one")
		pass(renoteAfter)
		w.expectProvisional(t, ledger.UpstreamCut, 14)

		b.forward(usageEvent + doneEvent)
		if row := w.expectProvisional(t, ledger.Complete, 3); row.Estimated || row.InputTokens != 70 {
			t.Errorf("the row of a call that has settled is %+v", row)
		}
		c.End()
		w.expectNoProvisional(t, "after the end")
	})
}

func TestAProvisionalRowIsThatOfACallWhoseEnvoyHasDied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, c, a := priorityStream(t)
		passed(a, textEvent, false)
		a.Headers(nil)
		provisional := w.expectProvisional(t, ledger.UpstreamCut, 3)
		c.End()
		pass(breakageWait)
		if !reflect.DeepEqual(provisional, w.rows[0]) {
			t.Errorf("the provisional row is\n%+v\nand the real one\n%+v", provisional, w.rows[0])
		}
	})
}
