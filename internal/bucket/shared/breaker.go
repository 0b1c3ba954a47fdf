package shared

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	probeEvery = 250 * time.Millisecond
	// rejoinAfter is how long a replica keeps to its part once the store is back, so that the others
	// have written what they spent before it decides on the store's figures.
	rejoinAfter = 2 * time.Second
	joinWithin  = 5 * time.Second
	// probeKeys are enough to reach every server of a store that spreads keys over a few dozen.
	probeKeys = 256
)

// noteExchange counts an exchange, and opens the breaker if it failed.
func (b *Buckets) noteExchange(err error) error {
	b.mu.Lock()
	b.health.Exchanges++
	begins := err != nil && !b.health.Degraded && b.health.Replicas > 0
	if err != nil {
		b.health.Errors++
		b.down, b.health.Degraded = true, true
	}
	replicas := b.health.Replicas
	b.mu.Unlock()
	if begins {
		b.log.Error("the counter store is down; this replica enforces its part of each limit", "replicas",
			replicas, "error", err)
	}
	return err
}

func (b *Buckets) isDown() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.down
}

// probe checks that every server answers, and that the store takes writes.
func (b *Buckets) probe() error {
	if _, err := b.get(keysOnEveryServer()); err != nil {
		return err
	}
	_, err := b.heartbeat()
	return err
}

func (b *Buckets) awaitStore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, joinWithin)
	defer cancel()
	err := b.probe()
	for err != nil && sleep(ctx, probeEvery) {
		err = b.probe()
	}
	b.down, b.health.Degraded = false, false
	return err
}

// watchStore keeps this replica on the roster, and brings it back after an outage.
func (b *Buckets) watchStore(ctx context.Context) {
	var answered, beaten time.Time
	// The jitter keeps replicas that started together from racing for the roster each time.
	for sleep(ctx, probeEvery/2+rand.N(probeEvery)) {
		switch {
		case b.isDown():
			if b.probe() == nil {
				b.resync()
				answered = time.Now()
			}
		case time.Since(beaten) > beatEvery:
			beaten = time.Now()
			if lost, err := b.heartbeat(); err == nil && lost {
				b.resync()
			}
		case time.Since(answered) > rejoinAfter:
			b.rejoin()
		}
	}
}

func (b *Buckets) rejoin() {
	b.mu.Lock()
	ends := b.health.Degraded && !b.down
	b.health.Degraded = b.down
	b.mu.Unlock()
	if ends {
		b.log.Info("the counter store is back; limits are shared again")
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func keysOnEveryServer() []string {
	keys := make([]string, probeKeys)
	for i := range keys {
		keys[i] = keyPrefix + "probe:" + strconv.Itoa(i)
	}
	return keys
}
