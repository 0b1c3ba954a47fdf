package config

// Alerts says what needs attention, and where to say so.
type Alerts struct {
	Webhook
	ReservationNotice Duration `json:"reservation_notice,omitempty" doc:"How far ahead to warn that a reservation will end and leave its endpoint with less capacity. Default: '7d'."`
	BudgetPercent     *float64 `json:"budget_percent,omitempty" doc:"Warns when this percentage of a budget is spent. Default: '80'."`
	SpillPercent      *float64 `json:"spill_percent,omitempty" doc:"Warns when this percentage of a service's calls spill from reserved capacity. Default: '20'."`
	SpillWindow       Duration `json:"spill_window,omitempty" doc:"The time over which 'spill_percent' is measured, from '1m' to '3h'. Default: '15m'."`
}

// Webhook is a place to post alerts.
type Webhook struct {
	WebhookURL string `json:"webhook_url,omitempty" see:"guides/monitoring.md#alerts" doc:"The URL that alerts are posted to, as JSON. It is kept secret."`
	SigningKey string `json:"signing_key,omitempty" doc:"A secret with which each post to the webhook is signed, by HMAC-SHA256."`
	CAFile     string `json:"ca_file,omitempty" kind:"path" doc:"A PEM file with the private CA that signed the webhook's certificate. Default: the system's CAs."`
}
