package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway-gateway/spillway/internal/alert"
	"github.com/spillway-gateway/spillway/internal/bucket/shared"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/stored"
)

// Health is how the parts of one gateway are doing.
type Health struct {
	CallsLive     int
	BypassedBytes int64
	Envoys        int
	XDSRejections int64
	// Counters is zero when buckets are kept in memory.
	Counters shared.Health
	Ledger   ledger.Stats
	States   stored.Stats
	Alerts   alert.Status
}

func (h Health) collect(out chan<- prometheus.Metric, forAdmins bool) {
	out <- gauge("spillway_calls_live", "Calls under way.").of(float64(h.CallsLive))
	out <- total("spillway_bypassed_bytes_total", "Bytes of answers that stayed inside Envoy.").of(float64(h.BypassedBytes))
	out <- gauge("spillway_xds_envoys", "Envoys that are connected.").of(float64(h.Envoys))
	out <- total("spillway_xds_rejections_total", "Updates that an Envoy rejected.").of(float64(h.XDSRejections))

	store := h.Counters
	out <- gauge("spillway_store_degraded",
		"1 while limits are enforced without the shared counter store.").of(number(store.Degraded))
	out <- gauge("spillway_store_replicas",
		"Replicas that share the counter store; 0 without one.").of(float64(store.Replicas))
	out <- total("spillway_store_exchanges_total", "Exchanges with the counter store.").of(float64(store.Exchanges))
	out <- total("spillway_store_errors_total",
		"Exchanges with the counter store that failed.").of(float64(store.Errors))
	out <- total("spillway_store_waits_total", "Decisions that waited for the counter store.").of(float64(store.Waited))

	rows := h.Ledger
	out <- gauge("spillway_ledger_backlog", "Rows that are not yet in the database.").of(float64(rows.Backlog))
	out <- gauge("spillway_ledger_spooled", "Rows of the backlog that wait on disk.").of(float64(rows.Spooled))
	out <- gauge("spillway_ledger_failing", "1 while rows cannot be written to the database.").of(number(!rows.Healthy))
	out <- total("spillway_ledger_lost_total", "Rows that were dropped.").of(float64(rows.Dropped))

	ids := h.States
	out <- gauge("spillway_state_backlog",
		"Ids of stored state that wait in memory for the database.").of(float64(ids.Backlog))
	out <- total("spillway_state_lookup_errors_total",
		"Calls whose stored state could not be looked up.").of(float64(ids.FailedLookups))
	out <- total("spillway_state_lost_total", "Ids of stored state that were dropped.").of(float64(ids.Lost))
	collectAlerts(out, h.Alerts, forAdmins)
}

func collectAlerts(out chan<- prometheus.Metric, s alert.Status, forAdmins bool) {
	out <- total("spillway_alerts_sent_total", "Alerts that the webhook accepted.").of(float64(s.Sent))
	out <- total("spillway_alert_errors_total",
		"Checks for alerts that failed, in a post or before it.").of(float64(s.Errors))
	counts := map[[2]string]float64{}
	for _, c := range s.Conditions {
		// A caller's own budget has no series. All the users of a default count under its name.
		isOwnBudget := c.Budget != nil && ref.IsPrincipal(c.Budget.For) && !c.Budget.EachUser
		if isOwnBudget || (c.Budget != nil && !forAdmins) {
			c.Subject = ""
		}
		counts[[2]string{string(c.Kind), c.Subject}]++
	}
	conditions := gauge("spillway_conditions", "Conditions that need attention.", "kind", "subject")
	for labels, count := range counts {
		out <- conditions.of(count, labels[:]...)
	}
}
