package ledger_test

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
)

// A distantDatabase is a PostgreSQL database behind a relay, which delays and counts what clients send.
type distantDatabase struct {
	url   string
	delay time.Duration
	trips atomic.Int64
}

func newDistantDatabase(tb testing.TB, delay time.Duration) *distantDatabase {
	address, err := url.Parse(dbtest.PostgresURL(tb))
	check(tb, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	server := address.Host
	address.Host = listener.Addr().String()
	d := &distantDatabase{url: address.String(), delay: delay}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go d.relay(client, server)
		}
	}()
	return d
}

func (d *distantDatabase) relay(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(client, server) }()
	message := make([]byte, 1<<20)
	for {
		n, err := client.Read(message)
		if err != nil {
			return
		}
		d.trips.Add(1)
		time.Sleep(d.delay)
		if _, err := server.Write(message[:n]); err != nil {
			return
		}
	}
}

// A fold is one transaction with a deadline. The calls that were spooled during a long outage fall into thousands
// of roll-ups, and a round trip for each would pass the deadline every time that the fold is tried.
func TestFoldOfABacklogTakesFewRoundTrips(t *testing.T) {
	t.Parallel()
	database := newDistantDatabase(t, 0)
	l := open(t, dbtest.Open(t, database.url), "")
	const minutes = 600
	calls := recent(2*minutes, minutes*time.Minute)
	record(t, l, calls...)

	before := database.trips.Load()
	check(t, l.Fold(t.Context()))
	if trips := database.trips.Load() - before; trips > minutes/2 {
		t.Errorf("%d round trips for the roll-ups of %d minutes", trips, minutes)
	}
	totals(t, l, calls)
}

// BenchmarkFoldOfABacklog folds two days of calls in a database that is 2 ms away.
func BenchmarkFoldOfABacklog(b *testing.B) {
	l := open(b, dbtest.Open(b, newDistantDatabase(b, 2*time.Millisecond).url), "")
	for b.Loop() {
		b.StopTimer()
		record(b, l, recent(9000, 48*time.Hour)...)
		b.StartTimer()
		check(b, l.Fold(b.Context()))
	}
}
