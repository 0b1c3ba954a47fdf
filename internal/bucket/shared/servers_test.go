package shared_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/mtls/mtlstest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

const password = "p@ss/w?rd+%1"

// stores start real servers, and return a URL that ends ready for one more option.
var stores = map[string]func(*testing.T) string{
	"memory":    func(*testing.T) string { return "" },
	"memcached": func(t *testing.T) string { return testenv.Memcached(t).URL + "?" },
	"redis":     func(t *testing.T) string { return testenv.Redis(t).URL + "/3?" },
	"three memcached": func(t *testing.T) string {
		return testenv.Memcached(t).URL + "," + testenv.Memcached(t).Addr + "," + testenv.Memcached(t).Addr + "?"
	},
	"redis with a user and TLS": func(t *testing.T) string {
		files, port := mtlstest.Files(t), strconv.Itoa(testenv.FreePort(t))
		testenv.Redis(t, "--tls-port", port, "--tls-cert-file", files.Cert, "--tls-key-file", files.Key, "--tls-ca-cert-file", files.CA,
			"--requirepass", "another", "--user", "fleet", "on", ">"+password, "~spillway:*", "+get", "+mget", "+set", "+eval")
		return fmt.Sprintf("rediss://%s@127.0.0.1:%s?ca=%s&cert=%s&key=%s&", url.UserPassword("fleet", password), port, files.CA, files.Cert, files.Key)
	},
	"sentinel": func(t *testing.T) string { return startSentinel(t, testenv.Redis(t, "--requirepass", password)) },
	"cluster":  startCluster,
}

func startSentinel(t *testing.T, master *testenv.Server) string {
	host, port, _ := net.SplitHostPort(master.Addr)
	file := t.TempDir() + "/sentinel.conf"
	check(t, os.WriteFile(file, fmt.Appendf(nil, "requirepass watcher\nsentinel monitor main %s %s 1\nsentinel auth-pass main %q\n"+
		"sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000\n", host, port, password), 0o600))
	sentinel := testenv.Redis(t, "--include", file, "--sentinel")
	return fmt.Sprintf("redis+sentinel://%s@%s/main?sentinel_password=watcher&", url.UserPassword("", password), sentinel.Addr)
}

func startCluster(t *testing.T) string {
	var nodes []*testenv.Server
	for i, slots := range [][2]int{{0, 5000}, {5001, 10000}, {10001, 16383}} {
		bus := strconv.Itoa(testenv.FreePort(t))
		node := testenv.Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus,
			"--user", "fleet", "on", ">"+password, "~spillway:*", "+get", "+mget", "+set", "+eval", "+cluster|slots", "+command")
		node.AskRedis("", "cluster", "set-config-epoch", i+1)
		node.AskRedis("", "cluster", "addslotsrange", slots[0], slots[1])
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, earlier := range nodes {
			earlier.AskRedis("", "cluster", "meet", host, port, bus)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		testenv.Eventually(t, "the cluster to form", func() bool {
			return strings.Contains(node.AskRedis("", "cluster", "info"), "cluster_state:ok")
		})
	}
	return "redis+cluster://" + url.UserPassword("fleet", password).String() + "@" + nodes[0].Addr + "," + nodes[1].Addr + "?"
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
