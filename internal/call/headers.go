package call

import (
	"strconv"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// This file has the headers by which Spillway tells a client of its call.

// Header is one header for the client.
type Header struct{ Name, Value string }

// gauges are the x-ratelimit headers, as they stood when the call was decided.
type gauges struct {
	queries, tokens       admission.Gauge
	hasQueries, hasTokens bool
}

func readGauges(t *admission.Ticket) (g gauges) {
	g.queries, g.hasQueries = t.QueryGauge()
	g.tokens, g.hasTokens = t.TokenGauge()
	return g
}

func (g *gauges) appendTo(dst []Header) []Header {
	if g.hasQueries {
		dst = appendGauge(dst, g.queries, "x-ratelimit-limit-requests", "x-ratelimit-remaining-requests", "x-ratelimit-reset-requests")
	}
	if g.hasTokens {
		dst = appendGauge(dst, g.tokens, "x-ratelimit-limit-tokens", "x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens")
	}
	return dst
}

func appendGauge(dst []Header, g admission.Gauge, limit, remaining, reset string) []Header {
	return append(dst,
		Header{limit, strconv.FormatInt(g.Limit, 10)},
		Header{remaining, strconv.FormatInt(g.Remaining, 10)},
		Header{reset, (time.Duration(unitsUp(g.Reset, time.Millisecond)) * time.Millisecond).String()})
}

func unitsUp(d, unit time.Duration) int64 { return int64((d + unit - 1) / unit) }

const (
	// longestRetry is the longest wait that the official SDKs honour. Told of a longer one, they would
	// retry at once instead.
	longestRetry = time.Minute
	// longestWaitTold bounds retry-after, since some clients sleep through it however long it is.
	longestWaitTold = 24 * time.Hour
)

func appendRetry(dst []Header, err *llmapi.Error) []Header {
	wait := err.RetryAfter
	if !err.Final && wait > 0 && wait <= longestWaitTold {
		dst = append(dst,
			Header{"retry-after", strconv.FormatInt(unitsUp(wait, time.Second), 10)},
			Header{"retry-after-ms", strconv.FormatInt(unitsUp(wait, time.Millisecond), 10)})
	}
	if err.Final || wait > longestRetry {
		dst = append(dst, Header{"x-should-retry", "false"})
	}
	return dst
}

// Headers appends what the client is told of the call so far.
func (c *Call) Headers(dst []Header) []Header {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.headersLocked(dst)
}

func (c *Call) headersLocked(dst []Header) []Header {
	dst = append(dst, Header{HeaderRequestID, c.id})
	if name := c.api.RequestIDHeader(); name != "" {
		dst = append(dst, Header{name, c.id})
	}
	placed := c.placementLocked()
	if placed.endpoint != nil {
		dst = append(dst, Header{"x-spillway-endpoint", placed.endpoint.Name}, Header{"x-spillway-tier", string(placed.tier)})
	}
	if reason := placed.reason(); reason != "" {
		dst = append(dst, Header{"x-spillway-reason", reason})
	}
	return c.gauges.appendTo(dst)
}
