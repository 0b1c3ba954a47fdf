package state

import (
	"cmp"
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

// DatabricksLimit is a rate limit as Databricks writes it.
type DatabricksLimit struct {
	Key           string `json:"key,omitempty" doc:"endpoint (the default), user, user_group or service_principal; or RATE_LIMIT_KEY_ and SERVICE, USER_DEFAULT, USER, USER_GROUP or SERVICE_PRINCIPAL."`
	Principal     string `json:"principal,omitempty" doc:"The user, group or service principal. A user with none is the default."`
	Calls         *int64 `json:"calls,omitempty"`
	Requests      *int64 `json:"requests,omitempty" doc:"Another name for calls."`
	Tokens        *int64 `json:"tokens,omitempty"`
	RenewalPeriod string `json:"renewal_period,omitempty" doc:"minute (the default), hour or day, with or without RATE_LIMIT_RENEWAL_PERIOD_ before it."`
}

// ImportLimits replaces a service's rate limits with those in Databricks' JSON.
func (s *State) ImportLimits(
	ctx context.Context, caller *catalog.Principal, service string, data []byte, ifMatch string,
) (Resource[any], error) {
	limits, err := ParseDatabricksLimits(data)
	if err != nil {
		return Resource[any]{}, err
	}
	now, err := s.change(ctx, caller, func(d *draft) error {
		old, ok := redact(d.find(Services, service).value).(*config.Service)
		if !ok {
			return notFound(Services)
		}
		changed := *old
		changed.RateLimits = limits
		return s.edit(d, Edit{Kind: Services, Name: service, IfMatch: ifMatch}, &changed)
	})
	if err != nil {
		return Resource[any]{}, err
	}
	return s.show(now, caller, Services, now.find(Services, service)), nil
}

// ParseDatabricksLimits reads a list of DatabricksLimit, alone or where Databricks' API puts it.
func ParseDatabricksLimits(data []byte) (*config.RateLimits, error) {
	for _, path := range []string{"ai_gateway.rate_limits", "config.rate_limits", "rate_limits"} {
		if found := gjson.GetBytes(data, path); found.IsArray() {
			data = []byte(found.Raw)
			break
		}
	}
	if !gjson.ParseBytes(data).IsArray() {
		return nil, invalid("", "must be a JSON list of rate limits, or an object that has one under rate_limits")
	}
	var list []DatabricksLimit
	if err := config.Decode(data, &list); err != nil {
		return nil, err
	}
	rules := map[limitTarget]config.Limit{}
	for i, entry := range list {
		if field, message := entry.addTo(rules); message != "" {
			return nil, invalid(config.Path{}.At(i).In(field).Field, "%s", message)
		}
	}
	limits := &config.RateLimits{
		Users: map[string]config.Limit{}, Groups: map[string]config.Limit{},
		ServicePrincipals: map[string]config.Limit{},
	}
	named := map[string]map[string]config.Limit{
		"user": limits.Users, "user_group": limits.Groups, "service_principal": limits.ServicePrincipals,
	}
	for target, limit := range rules {
		switch target.key {
		case "service":
			limits.Service = &limit
		case "user_default":
			limits.UserDefault = &limit
		default:
			named[target.key][target.principal] = limit
		}
	}
	return limits, nil
}

type limitTarget struct{ key, principal string }

// addTo joins l to the rule for its target, since calls and tokens may come as separate entries.
func (l DatabricksLimit) addTo(rules map[limitTarget]config.Limit) (field, problem string) {
	key, err := config.Choose(strings.TrimPrefix(strings.ToLower(cmp.Or(l.Key, "endpoint")), "rate_limit_key_"),
		"endpoint", "service", "user_default", "user", "user_group", "service_principal")
	if err != nil {
		return "key", err.Error()
	}
	period := strings.ToLower(cmp.Or(l.RenewalPeriod, "minute"))
	per, err := config.Choose(strings.TrimPrefix(period, "rate_limit_renewal_period_"), "minute", "hour", "day")
	if err != nil {
		return "renewal_period", err.Error()
	}
	if key == "endpoint" {
		key = "service"
	} else if key == "user" && l.Principal == "" {
		key = "user_default"
	}
	target, calls := limitTarget{key, l.Principal}, cmp.Or(l.Calls, l.Requests)
	rule, repeated := rules[target]
	shared := key == "service" || key == "user_default"
	callsTwice := rule.QPM != nil && calls != nil
	tokensTwice := rule.TPM != nil && l.Tokens != nil
	switch {
	case shared && l.Principal != "":
		return "principal", "this key takes no principal"
	case !shared && l.Principal == "":
		return "principal", "this key needs a principal"
	case l.Calls != nil && l.Requests != nil:
		return "requests", "give calls or requests, not both"
	case calls == nil && l.Tokens == nil:
		return "calls", "give calls, requests or tokens"
	case repeated && rule.Per != per:
		return "renewal_period", "an earlier entry for the same callers has another period, " +
			"and a limit has one; convert one of them"
	case callsTwice || tokensTwice:
		return "key", "an earlier entry sets the same limit; keep one"
	}
	rules[target] = config.Limit{QPM: cmp.Or(calls, rule.QPM), TPM: cmp.Or(l.Tokens, rule.TPM), Per: per}
	return "", ""
}
