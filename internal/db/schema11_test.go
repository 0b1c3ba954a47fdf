package db_test

import (
	"testing"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// schema11 never changes either. It has three calls with tokens of video: one rolled up, one in the
// journal and one in the spool.
const schema11 = "testdata/schema11"

func TestWhatSchema11StoredOpensWhole(t *testing.T) {
	eachRestored(t, schema11, func(t *testing.T, d *db.DB) {
		l := openStoredLedger(t, d, schema11)
		checkStoredCalls(t, l, schema11)

		report, err := l.Report(t.Context(), ledger.Filter{}, ledger.ByModel)
		must(t, err)
		has(t, report, "totals.0.[calls,cost,image_output_tokens,video_input_tokens,video_output_tokens]", `[3,"0.75",45,48,51]`)
	})
}
