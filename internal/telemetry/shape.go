package telemetry

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// shape is all of a row that decides which series it counts in.
type shape struct {
	service, api, endpoint, model, provider, tier, tierAsked, reason, currency string

	rule, shadow                         ruleKind
	ending                               ledger.Ending
	status                               int
	stream, spilled, estimated, unpriced bool
	trimmed                              bool
	// isBilled matters on a reserved lane, where only hosted tools and other models are.
	isBilled bool
}

// ruleKind is a rule without its owner's name: "user:ana.tpm" is {"user", "tpm"}.
type ruleKind struct{ rule, unit string }

func kindOf(rule string) ruleKind {
	end := strings.IndexAny(rule, ":.")
	if end < 0 {
		return ruleKind{rule: rule}
	}
	kind := ruleKind{rule: rule[:end]}
	if kind.rule != "budget" && kind.rule != "endpoint" {
		kind.unit = rule[strings.LastIndexByte(rule, '.')+1:]
	}
	return kind
}

func shapeOf(row *ledger.Call, endpoint *catalog.Endpoint) shape {
	s := shape{
		service: row.Service, api: row.API, endpoint: row.Endpoint, model: row.Model, tier: row.Tier, tierAsked: row.TierAsked,
		currency: row.Currency, rule: kindOf(row.Rule), shadow: kindOf(row.ShadowRule), ending: row.Ending, status: row.Status,
		stream: row.Stream, spilled: row.Spilled, estimated: row.Estimated, unpriced: row.Cost == nil,
	}
	s.isBilled = row.Cost != nil && row.Cost.IsPositive()
	// The first reason is why the call left its first lane.
	routing, omitted := admission.SplitReasons(row.Reason)
	if row.Ending == ledger.Refused || admission.IsDiverted(routing, len(row.Offers())) {
		s.reason, _, _ = strings.Cut(routing, ",")
	}
	// A translated call is not trimmed.
	s.trimmed = len(omitted) > 0 && !strings.HasSuffix(row.Reason, string(admission.ThinkingLeftOn))
	if endpoint != nil {
		s.provider = endpoint.Provider.OTelName()
	}
	return s
}

// series are those that rows of one shape count in. Only a call that reached a model has more than counts.
type series struct {
	// counts each go up by one.
	counts []prometheus.Counter

	duration, inputSize, outputSize prometheus.Observer
	tokens                          [len(tokenTypes)]prometheus.Counter
	// Each of these is nil where it does not apply.
	firstToken, perToken prometheus.Observer
	cost, reserved       prometheus.Counter
}

func (f *families) resolve(k shape) *series {
	s := &series{}
	count := func(applies bool, family *prometheus.CounterVec, labels ...string) {
		if applies {
			s.counts = append(s.counts, family.WithLabelValues(labels...))
		}
	}
	reached := k.endpoint != ""
	count(true, f.ended, k.service, k.api, k.endpoint, k.tier, k.tierAsked, strconv.Itoa(k.status), string(k.ending))
	count(k.ending == ledger.Refused, f.refused, k.service, k.reason, k.rule.rule, k.rule.unit)
	count(k.shadow.rule != "", f.shadowed, k.service, k.shadow.rule, k.shadow.unit)
	count(reached && k.reason != "", f.diverted, k.service, k.reason)
	count(k.spilled, f.spilled, k.service, k.tier)
	count(k.trimmed, f.trimmed, k.service, k.endpoint)
	count(k.estimated, f.estimated, k.service, k.endpoint)
	count(reached && k.unpriced, f.unpriced, k.service, k.endpoint)
	if reached {
		f.resolveUsage(k, s)
	}
	return s
}

func (f *families) resolveUsage(k shape, s *series) {
	genAI := func(more ...string) []string {
		operation := llmapi.API(k.api).OTelOperation()
		return append([]string{k.service, k.endpoint, k.tier, operation, k.provider, k.model}, more...)
	}
	s.duration = f.duration.WithLabelValues(genAI(k.errorType())...)
	s.inputSize, s.outputSize = f.size.WithLabelValues(genAI("input")...), f.size.WithLabelValues(genAI("output")...)
	if k.stream && k.ending == ledger.Complete {
		s.firstToken, s.perToken = f.firstToken.WithLabelValues(genAI()...), f.perToken.WithLabelValues(genAI()...)
	}
	for i, kind := range tokenTypes {
		s.tokens[i] = f.tokens.WithLabelValues(k.service, k.endpoint, k.tier, kind)
	}
	isReserved := k.tier == string(billing.Reserved)
	if isReserved {
		s.reserved = f.reserved.WithLabelValues(k.service, k.endpoint)
	}
	if k.isBilled || (!isReserved && !k.unpriced) {
		s.cost = f.cost.WithLabelValues(k.service, k.endpoint, k.tier, k.currency)
	}
}

func (k shape) errorType() string {
	switch {
	case k.ending == ledger.Complete:
		return ""
	case k.ending == ledger.Failed && k.status >= 400:
		return strconv.Itoa(k.status)
	}
	return string(k.ending)
}
