package integration

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func (g *poolGateway) testSpreading(t *testing.T) {
	const calls = 90
	replicas := startPool(t, 3, simulator.Options{})
	g.add("spread", urlsOf(replicas...))

	// A pool keeps a conversation's replica when it is a fallback too.
	conversation := g.conversationOn(t, "spread", replicas[0])
	for range 2 {
		if !replicas[0].saw(g.converse("spread-second", conversation, "refuse paid")) {
			t.Error("the conversation left its replica")
		}
	}

	all := make(chan struct{})
	for _, r := range replicas {
		r.arrived.Store(0)
		r.behave(always(simulator.Behaviour{Gate: all}))
	}
	var running sync.WaitGroup
	for range calls {
		running.Go(func() { g.converse("spread", conversation, "hi") })
	}
	testenv.Eventually(t, "every call to arrive", func() bool {
		return replicas[0].arrived.Load()+replicas[1].arrived.Load()+replicas[2].arrived.Load() == calls
	})
	close(all)
	running.Wait()
	// By chance alone, one of three gets two thirds less than once in ten million runs.
	for _, r := range replicas {
		if got := r.arrived.Load(); got > calls*2/3 {
			t.Errorf("%s got %d of %d calls", r.URL, got, calls)
		}
	}
}

// docs/guides/pools.md has the figures that this logs.
func (g *poolGateway) testCacheHits(t *testing.T) {
	const cacheTokens = 16_000
	g.add("big", urlsOf(startPool(t, 1, simulator.Options{PrefixCache: 3 * cacheTokens})...))
	g.add("three", urlsOf(startPool(t, 3, simulator.Options{PrefixCache: cacheTokens})...))
	g.add("scattered", urlsOf(startPool(t, 3, simulator.Options{PrefixCache: cacheTokens})...))

	big, input := g.cachedTokens(t, "big", false)
	three, _ := g.cachedTokens(t, "three", false)
	scattered, _ := g.cachedTokens(t, "scattered", true)
	t.Logf("cached, of %d input tokens: %d on one server, %d on three replicas, %d with turns scattered",
		input, big, three, scattered)
	if three < big*9/10 {
		t.Errorf("three replicas found %d tokens cached, and one server %d", three, big)
	}
	if scattered >= big*9/10 {
		t.Errorf("this traffic shows nothing, since scattered turns found %d of %d tokens cached", scattered, big)
	}
}

// cachedTokens holds conversations that share a system prompt and send no key, several at a time. With scatter,
// each turn claims to be a conversation of its own.
func (g *poolGateway) cachedTokens(t *testing.T, service string, scatter bool) (cached, input int64) {
	const clients, conversationsEach, turns = 12, 4, 6
	message := func(role, topic string) string {
		return fmt.Sprintf(`{"role":%q,"content":"%s%s"}`, role, topic, strings.Repeat(" and", 200))
	}
	var mu sync.Mutex
	converse := func(topic string) {
		messages := message("system", "Be brief")
		for turn := range turns {
			messages += "," + message("user", fmt.Sprint(topic, turn))
			var headers []string
			if scatter {
				headers = []string{"x-session-id", fmt.Sprint(topic, turn)}
			}
			r := g.post(ana, chatPath, `{"model":"`+service+`","messages":[`+messages+`]}`, headers...)
			if r.Header.Get("x-spillway-endpoint") != service {
				t.Errorf("a turn left the pool: %v", r)
			}
			messages += `,{"role":"assistant","content":` + r.JSON("choices.0.message.content").Raw + `}`
			mu.Lock()
			cached += r.JSON("usage.prompt_tokens_details.cached_tokens").Int()
			input += r.JSON("usage.prompt_tokens").Int()
			mu.Unlock()
		}
	}
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for i := range conversationsEach {
				converse(fmt.Sprintf("Topic %d.%d, turn ", client, i))
			}
		})
	}
	running.Wait()
	return cached, input
}
