package xds

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	groupv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/router/cluster_specifiers/priority_group/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/pool"
)

// routeConfiguration picks a service's route by a map look-up, so that more services cost a call nothing.
func (o *Options) routeConfiguration(c *catalog.Catalog, pools pools, now time.Time) *routev3.RouteConfiguration {
	// A call keeps the routes that Envoy had when it began, and those lack its service if that was being added
	// or removed just then. This route takes such a call, whose ladder comes in the rate-limit service's reply.
	decided := route(&catalog.Service{Name: "decided", IdleTimeout: catalog.DefaultIdleTimeout}, nil, now)
	chooseReplicas(decided.GetRoute())
	decided.Match.Headers = []*routev3.HeaderMatcher{{Name: call.HeaderService}}

	others := append([]*routev3.Route{decided}, undecidedRoutes(c.MaxRequestSize)...)
	matcher := &xdsmatcherv3.Matcher{OnNoMatch: action("routes", &routev3.RouteList{Routes: others})}
	if len(c.Services) > 0 {
		byService := make(map[string]*xdsmatcherv3.Matcher_OnMatch, len(c.Services))
		for name, service := range c.Services {
			byService[name] = action("route", route(service, pools, now))
		}
		tree := &xdsmatcherv3.Matcher_MatcherTree{
			Input: matcherExtension("service", &matcherv3.HttpRequestHeaderMatchInput{HeaderName: call.HeaderService}),
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_ExactMatchMap{
				ExactMatchMap: &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: byService},
			},
		}
		matcher.MatcherType = &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: tree}
	}
	filters := map[string]*anypb.Any{}
	maps.Copy(filters, corsPolicy(o.CORSOrigins))
	if len(pools) > 0 {
		// This is set for all routes, since the filter runs before a call has its service's.
		filters[stateFilter] = pack(keepAffinity())
	}
	return &routev3.RouteConfiguration{Name: name, VirtualHosts: []*routev3.VirtualHost{{
		Name: name, Domains: []string{"*"}, Matcher: matcher, TypedPerFilterConfig: filters,
	}}}
}

func anyPath() *routev3.RouteMatch {
	return &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}}
}

// route has the service's ladder as its coverage stands at now. The rate-limit service's reply
// replaces that for each call, with the lanes that have room. Each of Envoy's retries goes to the next lane.
func route(service *catalog.Service, pools pools, now time.Time) *routev3.Route {
	groups := ladder(service, now)
	specifier := &groupv3.PriorityGroupClusterSpecifier{
		PriorityGroups: groups, OverrideMetadataNamespace: rateLimitFilter,
	}
	routeAction := &routev3.RouteAction{
		ClusterSpecifier: &routev3.RouteAction_InlineClusterSpecifierPlugin{
			InlineClusterSpecifierPlugin: &routev3.ClusterSpecifierPlugin{Extension: extension("ladder", specifier)},
		},
		HostRewriteSpecifier: &routev3.RouteAction_AutoHostRewrite{AutoHostRewrite: wrapperspb.Bool(true)},
		// An answer may take any time, so long as it is not silent.
		Timeout:     durationpb.New(0),
		IdleTimeout: durationpb.New(longestSilence(service, pools)),
		RetryPolicy: &routev3.RetryPolicy{
			RetryOn:               "5xx,retriable-status-codes",
			RetriableStatusCodes:  []uint32{http.StatusTooManyRequests},
			NumRetries:            wrapperspb.UInt32(uint32(len(groups) - 1)),
			RefreshClusterOnRetry: true,
			PerTryIdleTimeout:     durationpb.New(service.IdleTimeout),
			// The next lane is another server, so there is nothing to wait for.
			RetryBackOff: &routev3.RetryPolicy_RetryBackOff{
				BaseInterval: durationpb.New(time.Millisecond), MaxInterval: durationpb.New(time.Millisecond),
			},
		},
	}
	isPool := func(step catalog.Step) bool { return pools[step.Lane.ID] != nil }
	if slices.ContainsFunc(service.FullLadder(), isPool) {
		chooseReplicas(routeAction)
	}
	return &routev3.Route{Name: service.Name, Match: anyPath(), Action: &routev3.Route_Route{Route: routeAction}}
}

// longestSilence lets each try of a ladder have its idle_timeout in turn, and the time to connect.
func longestSilence(service *catalog.Service, pools pools) time.Duration {
	const betweenAttempts = 10 * time.Second
	tries := 0
	for _, step := range service.FullLadder() {
		if pools[step.Lane.ID] != nil {
			// The most that a pool can have, so that scaling it changes no route.
			tries += pool.MaxTries
		} else {
			tries++
		}
	}
	return time.Duration(max(1, tries)) * (service.IdleTimeout + betweenAttempts)
}

// ladder merges the ladders behind the service's destinations into Envoy's priority groups, which it tries
// in order. The lanes at one place in those ladders form a group, and share it by their percentages.
func ladder(service *catalog.Service, now time.Time) (groups []*groupv3.PriorityGroup) {
	places := map[int][]*groupv3.ClusterWeight{}
	for _, steps := range configuredLadders(service) {
		for _, step := range steps {
			place := placeOf(step, steps[0].Target)
			isThisLane := func(c *groupv3.ClusterWeight) bool { return c.GetClusterName() == step.Lane.ID }
			if !isOpen(step.Lane, now) || slices.ContainsFunc(places[place], isThisLane) {
				continue
			}
			var percent float64
			if step.Target != nil {
				percent = step.Target.Percent
			}
			places[place] = append(places[place], weighted(step.Lane.ID, percent))
		}
	}
	if len(places) == 0 {
		// Envoy wants one group.
		places[0] = []*groupv3.ClusterWeight{weighted(nowhere, 0)}
	}
	for _, place := range slices.Sorted(maps.Keys(places)) {
		clusters := places[place]
		// A lane can lead several groups, whose names must differ.
		groupName := fmt.Sprintf("%s/%d", clusters[0].GetClusterName(), place)
		groups = append(groups, &groupv3.PriorityGroup{Name: groupName, Clusters: clusters})
	}
	return groups
}

// configuredLadders returns the ladder that a call which asks for no tier has behind each destination.
func configuredLadders(service *catalog.Service) (ladders [][]catalog.Step) {
	if service.MCP != nil {
		return [][]catalog.Step{service.FullLadder()}
	}
	asConfigured := func(target *catalog.Target) catalog.Tiers { return target.TiersFor("") }
	candidates := service.Candidates(nil, catalog.AnyTarget)
	for _, given := range candidates {
		ladders = append(ladders, service.Ladder(nil, service.LikeliestOrder(candidates, given), asConfigured))
	}
	return ladders
}

// placeOf orders steps: the destination that a call is given, all its siblings together, and then each fallback.
// Each of those has two places, for a first lane and the one after it.
func placeOf(step catalog.Step, given *catalog.Target) int {
	rank := 0
	if step.Target != given {
		rank = 1 + step.Fallback
	}
	if step.AfterPriority {
		return 2*rank + 1
	}
	return 2 * rank
}

// isOpen is false for a reserved lane with no coverage.
func isOpen(lane *catalog.Lane, now time.Time) bool {
	if lane.Tier != billing.Reserved {
		return true
	}
	rate, _ := lane.Endpoint.ReservedRate(now)
	return rate > 0
}

func weighted(cluster string, percent float64) *groupv3.ClusterWeight {
	return &groupv3.ClusterWeight{
		ClusterName: cluster, Weight: wrapperspb.UInt32(max(1, uint32(math.Round(percent*100)))),
	}
}
