package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// flood refuses a caller a thousand times a second for five minutes, and returns the rows that they
// would have. edit makes each call's kind.
func flood(t *testing.T, s *summarizer, edit func(c *Call, i int)) (rows map[string]*Call) {
	testenv.Bulk(t)
	const calls = 300_000
	rows = map[string]*Call{}
	var counted int64
	now := time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	c := &Call{}
	for i := range calls {
		now = now.Add(time.Millisecond)
		*c = Call{RequestID: fmt.Sprint(i), Time: now, Principal: "ana", Ending: Refused}
		edit(c, i)
		if !s.absorb(c, now) {
			rows[c.RequestID] = new(*c)
			counted++
		}
		// Reports make the writer run far more often than it would by itself.
		if i%50 == 49 {
			increments, _ := s.take(nil, anyNumber, now)
			for _, increment := range increments {
				rows[increment.RequestID] = &increment.Call
				counted += increment.Count()
			}
		}
	}
	if counted != calls {
		t.Errorf("%d of %d calls were counted", counted, calls)
	}
	if s.absorb(&Call{Time: now, Principal: "bob", Ending: Refused}, now) {
		t.Error("another caller's refusal has no row of its own")
	}
	s.take(nil, anyNumber, now.Add(2*time.Hour))
	if len(s.callers) != 0 {
		t.Errorf("%d callers are remembered long after their last call", len(s.callers))
	}
	return rows
}

func TestNoKindOfFloodPassesTheRateOfRows(t *testing.T) {
	t.Parallel()
	const (
		plain = 500 + 2*301
		// The documented bound, before the summaries by the hour.
		most = 500 + 6*301 + 200*6
	)
	for name, c := range map[string]struct {
		most int
		edit func(*Call, int)
	}{
		"alike":      {plain, func(*Call, int) {}},
		"sizes":      {plain, func(c *Call, i int) { c.EstimatedInputTokens = int64(i) }},
		"tag values": {plain + 6*20, func(c *Call, i int) { c.Tags = map[string]string{"trace": fmt.Sprint(i)} }},
		"tag keys":   {plain + 6*40, func(c *Call, i int) { c.Tags = map[string]string{fmt.Sprint(i): "x"} }},
		"services":   {most + 1000, func(c *Call, i int) { c.Service = fmt.Sprint(i % 1000) }},
		"held open":  {most + 2, func(c *Call, i int) { c.Time = c.Time.Add(-time.Duration(i%900) * time.Second) }},
	} {
		if rows := flood(t, &summarizer{}, c.edit); len(rows) > c.most {
			t.Errorf("%s: %d rows, want at most %d", name, len(rows), c.most)
		}
	}
}

func TestASummaryKeepsTheTagBesideATraceID(t *testing.T) {
	t.Parallel()
	rows := flood(t, &summarizer{}, func(c *Call, i int) {
		c.Tags = map[string]string{"trace": fmt.Sprint(i), "project": fmt.Sprint(i % 3)}
	})
	for _, row := range rows {
		if project := row.Tags["project"]; project == "" || project == OtherTag {
			t.Fatalf("a row has the tags %v", row.Tags)
		}
	}
}
