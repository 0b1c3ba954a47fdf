// Package config is the configuration as people write it, in the file or through the admin API:
// its types, its YAML reader and its JSON Schema. It checks shapes only; package catalog checks
// meaning and fills in defaults.
//
// The reader, the schema, the admin API's OpenAPI document and docs/reference/configuration.md all follow
// the types by their tags. Run `go generate ./cmd/spillway` after changing one.
//
//   - json gives the key, which is required unless it has omitempty or omitzero.
//   - doc describes it in whole sentences, with 'single quotes' around code. A last sentence that begins
//     with "Default: " says what holds without the key. If that is one quoted value, a test of package
//     catalog proves that writing the value changes nothing.
//   - see is the page under docs/ that explains it.
//   - enum lists its values, which are read in any letter case.
//   - kind is "path" for a file name, which is relative to the configuration's folder, and "callers" for
//     a list of who may do something. "provider" and "api" stand for an enum of the names of those.
package config

import "github.com/spillway-gateway/spillway/internal/billing/money"

// File is a whole configuration.
type File struct {
	Version           int         `json:"version" doc:"The version of the file's format, which is '1'."`
	Currency          string      `json:"currency,omitempty" doc:"The three-letter code of the currency that every price is in. Default: 'USD'."`
	PriceList         string      `json:"price_list,omitempty" kind:"path" see:"guides/price-list.md" doc:"A file in LiteLLM's format with the prices, window sizes and shutdown dates of models. A model with a price of its own takes none of the list's."`
	MaxRequestSize    Size        `json:"max_request_size,omitempty" doc:"The largest request body that a client may send, from '1KiB' to '256MiB'. Default: '32MiB'."`
	Models            []Model     `json:"models,omitempty" doc:"The prices and sizes of the models that endpoints serve."`
	Endpoints         []Endpoint  `json:"endpoints,omitempty" doc:"The servers that calls are sent to, each with one model."`
	Services          []Service   `json:"services,omitempty" doc:"The names that clients call, each with its permissions, routing and rate limits."`
	Users             []Principal `json:"users,omitempty" doc:"The people who call services."`
	ServicePrincipals []Principal `json:"service_principals,omitempty" doc:"The programs that call services."`
	Groups            []Group     `json:"groups,omitempty" doc:"Groups of users and service principals."`
	Budgets           []Budget    `json:"budgets,omitempty" doc:"Caps on what calls may cost in a day, a week or a month."`
	Admins            []string    `json:"admins,omitempty" kind:"callers" see:"reference/admin-api.md#permissions" doc:"Who may change everything through the admin API and the console. Default: nobody."`
	Viewers           []string    `json:"viewers,omitempty" kind:"callers" see:"reference/admin-api.md#viewers" doc:"Who may see all usage and settings, and change nothing. Default: nobody."`
	Keys              Keys        `json:"keys,omitzero" doc:"Who may make API keys for themselves, and how long keys last. Default: only admins make keys."`
	Identity          Identity    `json:"identity,omitzero" doc:"Ways to recognise a caller other than by an API key. Default: API keys only."`
	Ledger            Ledger      `json:"ledger,omitzero" doc:"How long the record of calls is kept. Default: that of each of its keys."`
	Alerts            Alerts      `json:"alerts,omitzero" doc:"When Spillway raises an alert, and where it posts it. Default: no webhook."`
}

// Model is a foundation model with its prices.
type Model struct {
	Name            string   `json:"name" doc:"The name that endpoints give as their 'model'."`
	Price           *Price   `json:"price,omitempty" doc:"What the standard tier costs. Default: the price list's, else unpriced."`
	PriorityPrice   *Price   `json:"priority_price,omitempty" see:"guides/tiers.md#priority" doc:"What the priority tier costs. A model with a price needs this too if any of its endpoints has 'priority'. Default: the price list's, unless the model has a 'price'."`
	FlexPrice       *Price   `json:"flex_price,omitempty" see:"guides/tiers.md#flex" doc:"What the flex tier costs. Setting it turns that tier on for each of the model's pay-per-token endpoints whose provider sells it. Default: the price list's, unless the model has a 'price'."`
	MaxInputTokens  *int64   `json:"max_input_tokens,omitempty" see:"guides/budgets.md#what-a-call-holds" doc:"The most input that one prompt can have. No estimate charges more. A budget sets aside this much for a call whose input is not all in its body. Default: the price list's, else 200,000."`
	MaxOutputTokens *int64   `json:"max_output_tokens,omitempty" see:"guides/budgets.md#what-a-call-holds" doc:"The most output that one choice of an answer can have. A budget sets aside this much for a call that sets no maximum, and never more. Default: the price list's, else 32,000."`
	Unit            *Unit    `json:"unit,omitempty" doc:"The size and price of one model unit, in which reserved throughput is bought. Only a model with a unit can be reserved."`
	CanManage       []string `json:"can_manage,omitempty" kind:"callers" see:"reference/admin-api.md#permissions" doc:"Who may change the model and its endpoints, and buy reservations for it. Default: only admins."`
}

// Unit is the size and price of one model unit.
type Unit struct {
	TokensPerMinute float64      `json:"tokens_per_minute" doc:"How many tokens one unit serves in a minute, with each token counted by its weight."`
	Weights         Weights      `json:"weights,omitzero" doc:"How much each kind of token counts against 'tokens_per_minute'. Default: 1 for every kind."`
	MonthlyPrice    MonthlyPrice `json:"monthly_price,omitzero" doc:"What one unit costs for one month, on each term. Default: unpriced."`
}

// MonthlyPrice is the price of one unit for one month, by term.
type MonthlyPrice struct {
	OneMonth    *money.Amount `json:"1_month,omitempty" doc:"The monthly price of a unit that is reserved for one month. Default: unpriced."`
	ThreeMonths *money.Amount `json:"3_months,omitempty" doc:"The monthly price of a unit that is reserved for three months. It must be lower than '1_month'. Default: unpriced."`
}

// Endpoint is a place that serves one model.
type Endpoint struct {
	Name          string             `json:"name" doc:"The name that services give in their 'destinations' and 'fallbacks'."`
	Model         string             `json:"model" see:"guides/names.md#an-endpoint-for-any-model" doc:"The model that the endpoint serves. With '\"*\"', it sends on whichever name the client asked for."`
	Capacity      string             `json:"capacity,omitempty" enum:"pay_per_token,reserved,owned" doc:"How the endpoint is paid for: by the token, by reservations, or not at all, as with your own GPUs. It cannot be changed later. A model has at most one reserved endpoint in each workspace. Default: 'pay_per_token'."`
	Workspace     string             `json:"workspace,omitempty" doc:"The workspace that the endpoint belongs to. Default: 'default'."`
	Provider      string             `json:"provider,omitempty" kind:"provider" see:"start/providers.md" doc:"The kind of server. It decides the APIs, the paths, the header for the key and the words for tiers. 'vllm' covers llama.cpp and Ollama too. Default: 'openai'."`
	URL           string             `json:"url,omitempty" see:"reference/admin-api.md#secrets" doc:"The server's base URL, such as 'https://api.openai.com/v1'. It is required unless 'urls' or 'auth' gives the address. It is 'http' or 'https', and has no password or provider key in it. Other values in its query are kept secret."`
	URLs          []string           `json:"urls,omitzero" see:"guides/pools.md" doc:"The base URLs of several replicas of one server, in place of 'url'. They may differ only in host and port."`
	CAFile        string             `json:"ca_file,omitempty" kind:"path" doc:"A PEM file with the private CA that signed the server's certificate. Default: the system's CAs."`
	UpstreamModel string             `json:"upstream_model,omitempty" doc:"The name by which the provider knows the model or its deployment. Default: the value of 'model'."`
	UpstreamKey   string             `json:"upstream_key,omitempty" see:"guides/configuring.md#secrets" doc:"The API key that Spillway sends to the provider."`
	Auth          *Auth              `json:"auth,omitempty" doc:"Signs in to the provider's cloud with the identity of the machine that Spillway runs on, in place of a key."`
	Price         *Price             `json:"price,omitempty" doc:"Replaces the model's whole 'price' on this endpoint. Default: the model's."`
	PriorityPrice *Price             `json:"priority_price,omitempty" doc:"Replaces the model's whole 'priority_price' on this endpoint. Default: the model's."`
	FlexPrice     *Price             `json:"flex_price,omitempty" doc:"Replaces the model's whole 'flex_price' on this endpoint, and turns on its flex tier. Default: the model's."`
	ListEntry     string             `json:"price_list_entry,omitempty" see:"guides/price-list.md#how-an-endpoint-finds-its-entry" doc:"The name of the endpoint's entry in the price list. Default: found by provider, URL and model."`
	TPM           *int64             `json:"tpm,omitempty" doc:"On a pay-per-token endpoint, the most tokens per minute for all its tiers together. On an owned endpoint, where it is required, the weighted tokens that it can serve in a minute. Default: unlimited."`
	Weights       Weights            `json:"weights,omitzero" doc:"How much each kind of token counts against 'tpm'. It is only for an owned endpoint. Default: 1 for every kind."`
	Burst         Duration           `json:"burst,omitempty" doc:"How much unused capacity may be saved up and spent at once, as the time that it takes to build up. Lower it for a server that must not see peaks. Default: '60s'."`
	Priority      *Priority          `json:"priority,omitempty" doc:"Turns on the priority tier of a pay-per-token endpoint, for which '{}' is enough. The provider 'vllm' has no such tier."`
	MaxConcurrent int                `json:"max_concurrent,omitempty" see:"guides/lanes.md#concurrency" doc:"The most calls that the endpoint may have in flight at once. Default: unlimited."`
	MaxWait       *Duration          `json:"max_wait,omitempty" doc:"How long a call waits for a place under 'max_concurrent' when it has nowhere else to go, from '0' to '60s'. Default: '10s'."`
	Reservations  []Reservation      `json:"reservations,omitempty" doc:"The model units that are prepaid on a reserved endpoint. Its capacity is the sum of the active ones."`
	Shares        map[string]float64 `json:"shares,omitempty" see:"guides/reservations.md#shares" doc:"Guarantees groups their parts of a reserved or owned endpoint, in proportions such as '{research: 70, batch: 30}'. Others may borrow what a group leaves unused."`
	Account       string             `json:"account,omitempty" see:"guides/stored-state.md#accounts" doc:"A name for the account at the provider. Endpoints with the same account can read the responses and files that each other stored. Default: one for each host and credential."`
	APIs          []string           `json:"apis,omitempty" kind:"api" see:"guides/translation.md" doc:"The APIs that the server speaks. A call in another API is translated where it can be. Default: all of its provider's."`
	StreamUsage   *bool              `json:"stream_usage,omitempty" see:"reference/apis.md#what-changes-in-a-request" doc:"Whether Spillway asks for the usage of a stream with 'stream_options'. Turn it off for a server that refuses that field. Default: 'true'."`
	UpstreamOptions
}

// Addresses returns the endpoint's urls, or else its url.
func (e *Endpoint) Addresses() []string {
	if len(e.URLs) > 0 {
		return e.URLs
	}
	return []string{e.URL}
}

// UpstreamOptions are the optional settings that an endpoint and an MCP server share.
type UpstreamOptions struct {
	UpstreamKeyFile string            `json:"upstream_key_file,omitempty" kind:"path" see:"guides/configuring.md#key-files" doc:"A file that holds the key, in place of 'upstream_key'. A new key in the file applies while Spillway runs."`
	Headers         map[string]string `json:"headers,omitempty" see:"reference/apis.md#headers" doc:"Headers to send with every call, such as '{OpenAI-Project: p1}'. Their values are kept secret."`
	ForwardHeaders  []string          `json:"forward_headers,omitempty" see:"reference/apis.md#headers" doc:"Further headers to pass from the client to the server, and from the server back. Each is a name, or a prefix such as 'x-team-*'."`
}

// Priority gives an endpoint the priority tier.
type Priority struct {
	TPM             *int64           `json:"tpm,omitempty" doc:"The most priority tokens per minute. It may not be above its default, so that standard calls always have room. Default: 80% of the endpoint's 'tpm'."`
	TPMPerWorkspace *int64           `json:"tpm_per_workspace,omitempty" doc:"The most priority tokens per minute for the callers of each workspace. Default: unlimited."`
	Workspaces      map[string]int64 `json:"workspaces,omitempty" doc:"Replaces 'tpm_per_workspace' for the workspaces that it names, as in '{batch: 50000}'."`
}

// Reservation is prepaid model units for a term.
type Reservation struct {
	Name         string        `json:"name" doc:"A name that no other reservation on the endpoint has."`
	Units        int           `json:"units" doc:"How many model units are reserved. It is a multiple of 50."`
	Term         string        `json:"term" enum:"1_month,3_months" see:"guides/reservations.md#rules" doc:"How long the reservation lasts, in calendar months."`
	Start        Date          `json:"start" see:"guides/reservations.md#in-the-file" doc:"When the reservation begins. Once that has passed, the entry is binding, and cannot be changed."`
	MonthlyPrice *money.Amount `json:"monthly_price,omitempty" doc:"What one unit costs for one month. Default: the model's price for the term."`
}

// Service is the name that clients call.
type Service struct {
	Name              string      `json:"name" see:"guides/names.md" doc:"What clients send as their 'model', or call at '/mcp/NAME'. A name with a '*' in it is a pattern, which matches many names."`
	Aliases           []string    `json:"aliases,omitempty" see:"guides/names.md" doc:"Further names or patterns for the service. They share its permissions, limits and budgets."`
	CanQuery          []string    `json:"can_query,omitempty" kind:"callers" doc:"Who may call the service. Default: nobody."`
	CanUsePriority    *[]string   `json:"can_use_priority,omitempty" kind:"callers" doc:"Who may ask for the priority tier. It does not restrict a 'tier' that a destination or a fallback sets. Default: all who can query."`
	CanManage         []string    `json:"can_manage,omitempty" kind:"callers" see:"reference/admin-api.md#permissions" doc:"Who may change and delete the service. Default: only admins."`
	Destinations      []Target    `json:"destinations,omitempty" see:"guides/lanes.md#several-destinations" doc:"The endpoints that calls go to first. It is required unless the service has 'mcp'. Several destinations split the calls by 'percent', and stand in for each other."`
	Fallbacks         []Target    `json:"fallbacks,omitempty" see:"guides/lanes.md#when-a-call-moves-on" doc:"Up to 5 endpoints that are tried in order when the destinations have no room, or fail."`
	MCP               *MCP        `json:"mcp,omitempty" doc:"Sends the service's calls to an MCP server, in place of 'destinations'."`
	RateLimits        *RateLimits `json:"rate_limits,omitempty" doc:"How many queries and tokens the service and its callers may use. Default: unlimited."`
	ShadowRateLimits  *RateLimits `json:"shadow_rate_limits,omitempty" see:"guides/limits.md" doc:"Limits that refuse nothing, and only record what they would have refused."`
	FirstTokenTimeout Duration    `json:"first_token_timeout,omitempty" see:"guides/lanes.md#when-a-call-moves-on" doc:"How long an endpoint may take to send the first output of a stream, before the call moves on to the next endpoint. Default: unlimited."`
	IdleTimeout       Duration    `json:"idle_timeout,omitempty" doc:"How long an endpoint may go without sending a byte. Default: '10m'."`
}

// Target is a destination or a fallback. It may be written as the endpoint's name alone.
type Target struct {
	Endpoint string   `json:"endpoint" doc:"The name of the endpoint."`
	Tier     string   `json:"tier,omitempty" enum:"standard,priority,flex,reserved" doc:"With 'priority' or 'flex', calls that ask for no tier get that one, for which the endpoint needs 'priority' or a 'flex_price'. With 'standard', a call that asks for flex runs as standard here. 'reserved' changes nothing, and is only for a reserved or owned endpoint. Default: the tier that the call asks for."`
	Percent  *float64 `json:"percent,omitempty" doc:"The share of the calls that this destination gets. Several destinations each need one, and they must add up to 100. A fallback has none. Default: 100 for a sole destination."`
}

// MCP is the server behind an MCP service.
type MCP struct {
	URL         string `json:"url" see:"reference/admin-api.md#secrets" doc:"The URL of the MCP server. A key in its query is kept secret."`
	CAFile      string `json:"ca_file,omitempty" kind:"path" doc:"A PEM file with the private CA that signed the server's certificate. Default: the system's CAs."`
	UpstreamKey string `json:"upstream_key,omitempty" doc:"The key that Spillway sends to the server, as a bearer token."`
	UpstreamOptions
}

// RateLimits are a service's limits.
type RateLimits struct {
	Service           *Limit           `json:"service,omitempty" doc:"The limit on all the service's calls together. Default: unlimited."`
	UserDefault       *Limit           `json:"user_default,omitempty" doc:"The limit for each caller who has neither a limit of their own nor one of a group. Default: unlimited."`
	Users             map[string]Limit `json:"users,omitempty" doc:"Limits for single users, by name."`
	ServicePrincipals map[string]Limit `json:"service_principals,omitempty" doc:"Limits for single service principals, by name."`
	Groups            map[string]Limit `json:"groups,omitempty" doc:"Limits for groups, by name. The members of a group share its limit."`
}

// Limit is queries and tokens per minute, or per the period that Per names.
type Limit struct {
	QPM   *int64   `json:"qpm,omitempty" doc:"The most queries in each period, which is a minute unless 'per' names another. '0' allows nothing. Default: unlimited."`
	TPM   *int64   `json:"tpm,omitempty" doc:"The most input and output tokens in each period. '0' allows nothing. An MCP service cannot have it. Default: unlimited."`
	Per   string   `json:"per,omitempty" enum:"minute,hour,day" doc:"The period that 'qpm' and 'tpm' count over. With 'hour', 'qpm: 5000' allows 5,000 queries an hour. Default: 'minute'."`
	Burst Duration `json:"burst,omitempty" see:"guides/limits.md#how-a-limit-refills" doc:"How much unused allowance may be saved up and spent at once, as the time that it takes to build up. Default: one period."`
}

// Principal is a user or a service principal.
type Principal struct {
	Name         string   `json:"name" doc:"The caller's name, which may be an e-mail address."`
	Groups       []string `json:"groups,omitempty" doc:"The groups that the caller belongs to."`
	Workspace    string   `json:"workspace,omitempty" doc:"The workspace that the caller belongs to. Default: 'default'."`
	APIKey       string   `json:"api_key,omitempty" see:"guides/configuring.md#secrets" doc:"The key that the caller sends. It is visible ASCII, and differs from every other key."`
	APIKeySHA256 string   `json:"api_key_sha256,omitempty" see:"guides/configuring.md#secrets" doc:"The SHA-256 of the key in hexadecimal, in place of 'api_key'."`

	Tags map[string]string `json:"tags,omitempty" see:"guides/identity.md#fixed-tags" doc:"Tags that all the caller's calls have, whatever they send, such as '{team: research}'."`
}

// Group lists members beside those that name the group themselves. A group needs no entry.
type Group struct {
	Name    string   `json:"name" doc:"The name of the group."`
	Members []string `json:"members,omitempty" doc:"The members, each written as 'user:NAME' or 'service_principal:NAME'."`
}

// Ledger says how long calls are kept.
type Ledger struct {
	Retention Duration `json:"retention,omitempty" doc:"How long the row of each call is kept. It is at least '1h'. Default: '90d'."`
}
