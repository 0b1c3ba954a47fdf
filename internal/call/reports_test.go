package call

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

func reportOnOthersFor(r *Registry, d time.Duration) {
	for range d / time.Second {
		r.Reporting()
		pass(time.Second)
	}
}

func TestABrokenCallWaitsForItsReportBehindOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, c, b := underWay(t)
		b.mustPass(t, textEvent, textEvent, textEvent, textEvent)
		c.End()
		reportOnOthersFor(c.registry, 5*time.Second)
		c.BrokeAfter(b.LastReceipt(), ledger.ClientLeft, 0)
		pass(longestBreakageWait)
		if len(w.rows) != 1 || w.rows[0].Ending != ledger.ClientLeft || w.rows[0].OutputTokens < 14 {
			t.Errorf("the rows are %+v", w.rows)
		}
	})
}

func TestABrokenCallIsRecordedThoughItsReportNeverComes(t *testing.T) {
	for name, wait := range map[string]func(*Registry){
		"the reports stop": func(r *Registry) {
			r.Reporting()
			pass(reportsPause + breakageWait)
		},
		"the reports go on": func(r *Registry) { reportOnOthersFor(r, longestBreakageWait+time.Second) },
		"the gateway cuts its calls": func(r *Registry) {
			r.Reporting()
			r.Cutting()
			pass(breakageWait)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, c, _ := underWay(t)
			c.End()
			wait(c.registry)
			if len(w.rows) != 1 || w.rows[0].Ending != ledger.UpstreamCut {
				t.Errorf("when %s, the rows are %+v", name, w.rows)
			}
		})
	}
}
