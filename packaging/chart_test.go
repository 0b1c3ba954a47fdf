package packaging

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

const anyImage = "--set=image=registry.example.com/spillway:1"

func TestChartKeepsSecretsOutOfTheConfigMap(t *testing.T) {
	t.Parallel()
	const secret = "sk-written-out"
	for setting, config := range map[string]string{
		"endpoints[1].upstream_key":                `endpoints: [{}, {upstream_key: SECRET}]`,
		"endpoints[0].upstream_key":                `endpoints: [{upstream_key: "SECRET$${ESCAPED}"}]`,
		"endpoints[0].headers.X-Api-Key":           `endpoints: [{headers: {X-Api-Key: SECRET}}]`,
		"endpoints[0].urls[0]":                     `endpoints: [{urls: ["https://a.example/?a=${A}&sig=SECRET"]}]`,
		"services[0].mcp.url":                      `services: [{mcp: {url: "https://a.example/?SECRET"}}]`,
		"users[0].api_key":                         `users: [{<<: {api_key: SECRET}}]`,
		"identity.oidc.client_secret":              `identity: {oidc: {client_secret: SECRET}}`,
		"identity.oidc.login.device_client_secret": `identity: {oidc: {login: {device_client_secret: SECRET}}}`,
		"alerts.webhook_url":                       `alerts: {webhook_url: "https://a.example/SECRET"}`,
		"budgets[0].signing_key":                   `budgets: [{signing_key: SECRET}]`,
	} {
		message := refusal(t, "spillway", anyImage, "--set-literal=config="+strings.ReplaceAll(config, "SECRET", secret))
		if !strings.Contains(message, "config."+setting+" would put a secret") || strings.Contains(message, secret) {
			t.Errorf("%s: %s", config, message)
		}
	}
}

func TestChartTakesSecretsAndFilesByReference(t *testing.T) {
	t.Parallel()
	output(t, helm(t, "template", "spillway", "helm", anyImage, `--set=files.ca\.pem=text`, `--set-literal=config=
price_list: /etc/prices/prices.json.gz
endpoints:
  - {ca_file: ca.pem}
  - {url: "https://a.example/v1?api-version=2024-10-21&sig=${SIG}", upstream_key_file: /etc/keys/a}
  - headers: {OpenAI-Project: p1, Authorization: "Bearer ${TOKEN}"}
users: [{name: api_key, api_key_sha256: "00"}]`))
	output(t, helm(t, "template", "spillway", "helm", anyImage, "--set-file=config=../examples/full.yaml"))
}

func TestChartNamesAMistake(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"set image":                        {"spillway"},
		"replicaCount":                     {"spillway", anyImage, "--set=replicaCount=2"},
		"requestMemory":                    {"spillway", anyImage, "--set=requestMemory=512Mi"},
		"not a YAML mapping":               {"spillway", anyImage, "--set=config=spillway.yaml"},
		"pass that as config":              {"spillway", anyImage, `--set=files.spillway\.yaml=text`},
		"mount a Secret":                   {"spillway", anyImage, "--set=files.key=text", "--set-literal=config=endpoints: [{upstream_key_file: ./key}]"},
		`'files.prices\.json=prices.json'`: {"spillway", anyImage, "--set-literal=config=price_list: prices.json"},
		"choose another release name":      {strings.Repeat("n", 44), anyImage},
	} {
		if message := refusal(t, args[0], args[1:]...); !strings.Contains(message, want) {
			t.Errorf("%v: %s", args, message)
		}
	}
}

// refusal returns Helm's message for a release that must not render.
func refusal(t *testing.T, release string, flags ...string) string {
	t.Helper()
	message, err := helm(t, append([]string{"template", release, "helm"}, flags...)...).CombinedOutput()
	if err == nil {
		t.Errorf("the chart accepts %v", flags)
	}
	return string(message)
}

func helm(t *testing.T, args ...string) *exec.Cmd {
	dependOnFiles(t)
	return testenv.Helm(t, args...)
}

// dependOnFiles tells go test of what only Helm and kubectl read.
func dependOnFiles(t *testing.T) {
	for _, path := range []string{".", "../examples"} {
		if err := testenv.DependOn(path); err != nil {
			t.Fatal(err)
		}
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var problems strings.Builder
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &problems)
	}
	return string(out)
}
