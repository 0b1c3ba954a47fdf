package dbtest

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
)

// Distant is a PostgreSQL database behind a relay, which delays and counts what clients send.
type Distant struct {
	*db.DB
	delay time.Duration
	sent  atomic.Int64
}

// NewDistant returns a new database to which each round trip takes delay longer.
func NewDistant(t testing.TB, delay time.Duration) *Distant {
	t.Helper()
	address, err := url.Parse(PostgresURL(t))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })

	d := &Distant{delay: delay}
	go d.accept(listener, address.Host)
	address.Host = listener.Addr().String()
	d.DB = Open(t, address.String())
	return d
}

// RoundTrips returns how many were made while work ran. A long statement may count as several.
func (d *Distant) RoundTrips(work func()) int64 {
	before := d.sent.Load()
	work()
	return d.sent.Load() - before
}

func (d *Distant) accept(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go d.relay(client, address)
	}
}

func (d *Distant) relay(client net.Conn, address string) {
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
		d.sent.Add(1)
		time.Sleep(d.delay)
		if _, err := server.Write(message[:n]); err != nil {
			return
		}
	}
}
