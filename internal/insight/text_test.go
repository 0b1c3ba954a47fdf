package insight

import (
	"testing"

	"github.com/spillway-gateway/spillway/internal/ledger"
)

func TestAFailedCallIsListedWithItsReasons(t *testing.T) {
	failed := ledger.Call{Tier: "standard", Ending: ledger.Failed, Reason: "upstream_429,upstream_unreachable"}
	if got, want := outcome(&failed), "standard, failed (upstream_429,upstream_unreachable)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
