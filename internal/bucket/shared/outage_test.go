package shared_test

import (
	"errors"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/bucket/shared"
	"github.com/spillway-gateway/spillway/internal/bucket/store"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func onEachServer(t *testing.T, test func(*testing.T, *testenv.Server)) {
	t.Parallel()
	for name, startServer := range map[string]func(testing.TB, ...string) *testenv.Server{"memcached": testenv.Memcached, "redis": testenv.Redis} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startServer(t))
		})
	}
}

func TestAnOutageHandsNothingOutTwice(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testenv.Server) {
		f := newFleet(t, server.URL+"?"+patient, 3)
		before, during, long, budget := perMinute("before", 9, 1), perMinute("during", 5, 1), perMinute("long", 30, 1), monthly(1000, 10)
		f.admits(6, 6, before)
		f.admits(60, 60, budget)
		f.reaches(3, before)
		f.reaches(400, budget)
		f.awaitRoster()

		server.Stop()
		f.awaitDegraded(true)
		f.admits(3, 60, before)
		f.admits(5, 60, during)
		f.admits(30, 30, budget)
		server.Start()
		f.awaitDegraded(false)
		f.join(0)
		f.admits(0, 60, before)
		f.admits(0, 60, during)
		f.reaches(100, budget)

		// What refill paid for during a long outage is no debt afterwards.
		f.awaitRoster()
		server.Stop()
		f.awaitDegraded(true)
		f.admits(30, 120, long)
		for range 10 {
			f.wait(40 * time.Second)
			f.admits(20, 120, long)
		}
		server.Start()
		f.awaitDegraded(false)
		if level := f.replicas[0].level(long); level < -4 || level >= 1 {
			t.Errorf("a bucket that was kept empty came back with %v", level)
		}
	})
}

func TestAStalledStoreCostsOneTimeout(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testenv.Server) {
		f := newFleet(t, server.URL+"?timeout=1s", 3)
		f.awaitRoster()
		server.Pause()
		five := perMinute("five", 5, 1)
		f.admits(5, 60, five)
		r := f.replicas[0]
		waited := r.shared.Health().Waited
		for i := range 100 {
			r.admit(perMinute(strconv.Itoa(i), 5, 1))
		}
		if h := r.shared.Health(); !h.Degraded || h.Errors == 0 || h.Waited != waited {
			t.Errorf("after %d calls had waited: %+v", waited, h)
		}
		server.Resume()
		f.awaitDegraded(false)
		f.reaches(0, five)
	})
}

func TestLostKeysArePutBackOnce(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	f := newFleet(t, server.URL+"?"+patient, 3)
	budget := monthly(1000, 100)
	f.admits(2, 2, budget)
	server.AskRedis("", "save")
	f.admits(3, 3, budget)
	f.reaches(500, budget)

	// A restart brings back the snapshot.
	server.Stop()
	server.Start()
	f.awaitDegraded(false)
	f.reaches(500, budget)

	// A newcomer gets to the empty store first, and is told the same by the ledger.
	server.AskRedis("", "flushall")
	newcomer := f.join(0)
	newcomer.Raise(start.UnixNano(), budget, 500)
	newcomer.charge(budget, 100)
	f.reaches(400, budget)

	// With no call to prompt them, too.
	server.AskRedis("", "flushall")
	f.replicas = nil
	f.join(0)
	f.reaches(400, budget)
}

func TestOneOfSeveralServersIsAnOutageUntilItIsBack(t *testing.T) {
	t.Parallel()
	first, second := testenv.Memcached(t), testenv.Memcached(t)
	f := newFleet(t, first.URL+","+second.Addr+"?"+patient, 1)
	f.url = second.URL + "," + first.Addr + "?" + patient
	f.join(0)
	f.awaitRoster()
	each := func(want int) {
		for i := range 32 {
			f.admits(want, 8, perMinute(strconv.Itoa(i), 2, 1))
		}
	}
	each(2)
	second.Stop()
	f.wait(2 * time.Second)
	each(0)
	f.awaitDegraded(true)
	second.Start()
	f.awaitDegraded(false)
	each(0)
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	master := testenv.Redis(t, "--requirepass", password, "--repl-diskless-sync-delay", "0")
	host, port, _ := net.SplitHostPort(master.Addr)
	standby := testenv.Redis(t, "--requirepass", password, "--masterauth", password, "--replicaof", host, port)
	testenv.Eventually(t, "the standby to follow", func() bool {
		return strings.Contains(standby.AskRedis(password, "info", "replication"), "master_link_status:up")
	})
	f := newFleet(t, startSentinel(t, master)+"timeout=1s", 2)
	f.awaitRoster()
	five := perMinute("five", 5, 1)
	f.admits(3, 3, five)
	master.Stop()
	f.awaitDegraded(true)
	f.awaitDegraded(false)
	f.admits(2, 60, five)
}

func TestReplicasThatLeaveOrDieAreStruckOff(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	f := newFleet(t, testenv.Memcached(t).URL+"?"+patient, 2)
	f.wrap = func(s store.Store) store.Store {
		return hooked{s, func(writes []store.Write) error {
			if cut.Load() {
				return errors.New("cut off")
			}
			return s.Swap(writes)
		}}
	}
	f.join(0)
	f.awaitRoster()
	check(t, f.replicas[1].close())
	cut.Store(true)
	f.replicas = f.replicas[:1]
	f.awaitRoster()
}

type hooked struct {
	store.Store
	swap func([]store.Write) error
}

func (h hooked) Swap(writes []store.Write) error { return h.swap(writes) }

func TestAWriteWhoseReplyWasLostCountsOnce(t *testing.T) {
	t.Parallel()
	var lose atomic.Bool
	f := newFleet(t, testenv.Redis(t).URL+"?"+patient, 0)
	f.wrap = func(s store.Store) store.Store {
		return hooked{s, func(writes []store.Write) error {
			err := s.Swap(writes)
			if writes[0].TTL > time.Hour && lose.CompareAndSwap(true, false) {
				writes[0].Done = false
				return errors.New("timed out")
			}
			return err
		}}
	}
	f.join(0)
	lose.Store(true)
	budget := monthly(1000, 100)
	f.admits(1, 1, budget)
	f.awaitDegraded(false)
	f.reaches(900, budget)
}

func TestBusyBucketsRarelyAskTheStore(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testenv.Server) {
		f := newFleet(t, server.URL+"?"+patient, 3)
		large, five := perMinute("large", 1e9, 1000), perMinute("five", 5, 1)
		const rounds, calls = 30, 300
		// One call on each replica fetches its copies.
		f.admits(3, 3, large)
		f.admits(3, 3, five)
		f.admits(2, 3, five)
		f.reaches(0, five)
		for range rounds {
			f.admits(calls, calls, large)
			f.race(calls, five)
			f.wait(20 * time.Millisecond)
		}
		for _, r := range f.replicas {
			if h := r.shared.Health(); h.Exchanges > h.Decisions/20 || h.Waited > h.Decisions/100 {
				t.Errorf("%+v", h)
			}
		}
	})
}

func TestOpenSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t, "--requirepass", "right")
	_, err := shared.Open(t.Context(), "redis://:hunter2@"+server.Addr, slog.New(slog.DiscardHandler))
	if err == nil || !strings.Contains(err.Error(), "WRONGPASS") || !strings.Contains(err.Error(), server.Addr) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
