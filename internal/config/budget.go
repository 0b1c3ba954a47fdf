package config

import "github.com/spillway-gateway/spillway/internal/billing/money"

// Budget caps per-token spend in a UTC day, week or month.
type Budget struct {
	Name   string        `json:"name" doc:"The name by which refusals and alerts refer to the budget."`
	For    string        `json:"for" see:"guides/budgets.md" doc:"Whose spend counts: 'each_user', 'everyone', 'workspace:NAME', 'group:NAME', 'service:NAME', 'user:NAME' or 'service_principal:NAME'."`
	Amount *money.Amount `json:"amount" doc:"The most that calls may cost in one period. The fees of reservations do not count."`
	Per    string        `json:"per" enum:"day,week,month" doc:"The period, by the calendar in UTC. A week starts on Monday."`
	Webhook
}
