package integration

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// runOnFreePorts returns the arguments of a gateway that is expected not to start.
func runOnFreePorts(config string, flags ...string) []string {
	return slices.Concat([]string{"run", "--config", config, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, flags)
}

func TestAStartThatFailsRecordsNothingOfItsFile(t *testing.T) {
	t.Parallel()
	g := startGateway(t, managed(startProvider(t, simulator.Options{}).URL))
	key := g.api(admin, "POST", "/keys", `{"principal": "user:ana"}`).expect(t, http.StatusCreated).JSON("secret").Str
	audit := g.api(admin, "GET", "/audit", "").expect(t, http.StatusOK).Body
	g.stop(syscall.SIGTERM)

	withoutAna := filepath.Join(t.TempDir(), "spillway.yaml")
	check(t, os.WriteFile(withoutAna, []byte("version: 1\n"), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	taken := listener.Addr().String()
	for _, flags := range [][]string{
		{"--no-bypass", "--admin", taken},
		{"--no-envoy", "--grpc", freeSocket(t), "--admin", taken},
		{"--no-envoy", "--grpc", taken},
	} {
		expectFailure(t, "address already in use", runOnFreePorts(withoutAna, append(flags, "--data", g.data())...)...)
	}

	g.start()
	g.api(key, "GET", "/me", "").expect(t, http.StatusOK)
	if now := g.api(admin, "GET", "/audit", "").Body; now != audit {
		t.Errorf("the audit log has become %s", now)
	}
}

func TestGatewaysShareASQLiteDatabaseOnlyWithACounterStore(t *testing.T) {
	t.Parallel()
	yaml := oneEndpoint(startProvider(t, simulator.Options{}).URL) + limitedService("chat", `{}`)
	counters := testenv.Redis(t).URL + patientStore
	first := startGateway(t, yaml, "--counters", counters)
	database, link := filepath.Join(first.data(), "spillway.db"), filepath.Join(t.TempDir(), "link.db")
	check(t, os.Symlink(database, link))
	for _, path := range []string{database, link} {
		args := runOnFreePorts(first.Config, "--data", t.TempDir(), "--database", path)
		expectFailure(t, "another Spillway is running on the database", args...)
	}
	startGateway(t, yaml, "--counters", counters, "--database", database).chat(ana, "chat").expect(t, http.StatusOK)
}

func TestAGatewayIsRefusedBesideOneOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	config, database := filepath.Join(data, "spillway.yaml"), filepath.Join(data, "spillway.db")
	check(t, os.WriteFile(config, []byte("version: 1\n"), 0o600))
	// This is the only lock that such a gateway holds.
	lock, err := os.Create(database + "-running")
	check(t, err)
	defer func() { _ = lock.Close() }()
	check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_SH))

	expectFailure(t, "another Spillway is running on the database", runOnFreePorts(config, "--data", data)...)
	info, err := os.Stat(database)
	check(t, err)
	if info.Size() > 0 {
		t.Error("the database was migrated")
	}
}
