package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/demo/simulator"
)

// operator runs commands against a gateway, in the folder of its configuration.
type operator struct {
	*gateway
	key string
}

// run splits a command at its spaces, and expects an exit status and an output that says each of the texts.
func (o operator) run(stdin, command string, status int, says ...string) string {
	o.tb.Helper()
	cmd := spillway(o.tb, strings.Split(command, " ")...)
	cmd.Dir, cmd.Stdin = filepath.Dir(o.Config), strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "SPILLWAY_ADMIN="+o.Admin, "SPILLWAY_KEY="+o.key)
	output, _ := outputOf(o.tb, cmd)
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(output, text) }) {
		o.tb.Fatalf("spillway %s: want status %d and %q, got %v and:\n%s", command, status, says, cmd.ProcessState, output)
	}
	return output
}

func (o operator) ok(command string, says ...string) string {
	o.tb.Helper()
	return o.run("", command, 0, says...)
}

var generatedKey = regexp.MustCompile(`spw_\w+`)

func TestFromInitToASecondUser(t *testing.T) {
	t.Parallel()
	p := startProvider(t, simulator.Options{})
	o := operator{gateway: &gateway{tb: t, Config: filepath.Join(t.TempDir(), "spillway.yaml")}}
	o.run("", "init --url nowhere", 1, "nothing was written")
	o.ok("init default.yaml", "spillway run --config default.yaml")
	o.key = generatedKey.FindString(o.ok("init --model glm --url " + p.URL + "/v1"))
	o.run("", "init", 1, "exists already")
	o.start()
	o.chat(o.key, "chat").expect(t, 200)
	o.ok("whoami", "user:admin")

	o.ok("users set ana@example.com groups=[research]")
	key := generatedKey.FindString(o.ok("keys create ana@example.com --expires-in 30d --note laptop"))
	o.run("provider-secret\n", "endpoints set own model=glm url="+p.URL+"/v1 upstream_key=@- price.input=0.123456", 0, "********", "warning: own: price: has no output")
	o.ok("endpoints set own tpm=100000", "********", `"0.123456"`)
	o.run("", "endpoints set own url=http://127.0.0.1:1", 1, "upstream_key: a stored key is not carried over")
	o.ok(`services set team destinations=[own] can_query=[group:research] rate_limits.users.ana@example\.com.qpm=7`, `"ana@example.com": {`)
	o.chat(key, "team").expect(t, 200)
	o.run("\ufeff"+`[{"key":"user","calls":0}]`, "services import-limits team -", 0, "user_default")
	o.chat(key, "team").expect(t, 403)
	o.ok("services set team rate_limits=")
	o.chat(key, "team").expect(t, 200)
	o.ok("services list", "chat  file", "team  api", "group:research")
	o.run("version: 1\nusers: [{name: a}, {name: ana@example.com, groups: [research]}]", "apply -", 0, "1 changed, 1 unchanged")
	o.run("version: 1\nadmins: [everyone]", "apply -", 1, "admins: ")
	o.ok("__complete services get t", "team\n")
	o.ok("keys list", "laptop")
	o.ok("keys revoke " + key)
	o.chat(key, "team").expect(t, 401)
	o.ok("services delete team")
	o.run("", "services get team", 1, "no such service")
	o.run("", "services lst", 1, "unknown command")
	o.ok("audit --limit 1", "user:admin  delete  services  team")
}

func TestBuyingOnTheCommandLine(t *testing.T) {
	t.Parallel()
	o := operator{startGateway(t, managed("http://127.0.0.1:1")), ana}
	const buy, price = "reservations buy pool --units 100 --term 3_months", "45,000.00 USD"
	o.ok("reservations quote pool --units 100 --term 3_months", price)
	o.run("", buy, 1, price, "nothing was bought")
	o.run("n\n", buy, 1, price, "nothing was bought")
	o.ok("reservations list --json", "[]")
	o.run("y\n", buy+" --name q1", 0, price, "active")
	o.ok("reservations renew pool q1 --name q2 --term 1_month --yes", "18,000.00 USD", "scheduled")
	o.ok("__complete reservations buy p", "pool\n")
	o.ok("__complete reservations cancel pool q", "q1\nq2\n")
	o.run("", "reservations cancel pool q1", 1, "cannot be cancelled")
	o.ok("reservations cancel pool q2")
	for range 2 {
		o.ok(buy + " --yes --idempotency-key order-7")
	}
	if list := o.ok("reservations list"); strings.Count(list, "active") != 2 {
		t.Error(list)
	}
}

func TestBackupAndMove(t *testing.T) {
	t.Parallel()
	o := operator{startGateway(t, managed("http://127.0.0.1:1")), admin}
	o.ok("reservations buy pool --units 50 --term 1_month --name kept --yes")
	o.ok("endpoints set own model=glm url=http://127.0.0.1:1 upstream_key=provider-secret")
	o.run("", "backup copy.db --config absent.yaml", 1, "no such file")
	o.ok("backup copy.db")
	o.ok("users set later")
	postgres := dbtest.PostgresURL(t)
	o.run("", "database move "+postgres, 1, "stop it first")
	o.stop(syscall.SIGTERM)
	o.ok("database move " + postgres)

	for database, status := range map[string]int{postgres: 0, filepath.Join(filepath.Dir(o.Config), "copy.db"): 1} {
		o.flags = []string{"--database", database}
		o.start()
		o.ok("reservations list", "kept")
		o.ok("audit", "own")
		o.run("", "users get later", status)
		o.stop(syscall.SIGTERM)
	}
	check(t, os.Remove(filepath.Join(o.data(), "secret.key")))
	o.run("", "run --config spillway.yaml --listen 127.0.0.1:0 --admin 127.0.0.1:0", 1, "cannot be decrypted", "SPILLWAY_SECRET_KEY")
	o.ok("database drop-provider-keys", "endpoint own")
	o.ok("database drop-provider-keys", "No secrets were stored")
}
