package integration

import (
	"regexp"
	"strings"
	"testing"
)

// `make test-package` runs the same command from the installed package, which takes minutes to build.
func TestSystemdServiceServesAndDrains(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.install("config", "spillway.yaml", repoFile(t, "examples/compose/config/spillway.yaml"))
	unit := repoFile(t, "packaging/debian/spillway.service")
	command := regexp.MustCompile(`(?m)^ExecStart=/usr/bin/(.*)`).FindStringSubmatch(unit)[1]
	command = strings.Replace(command, "$SPILLWAY_FLAGS", "--listen=127.0.0.1:8400 --admin=127.0.0.1:8401", 1)

	mounts := map[string]string{"/etc/spillway": "config", "/var/lib/spillway": "data", "/tmp": "tmp"}
	g := s.launch(s.command(strings.Fields(command), []string{"OPENAI_API_KEY=provider-key", "SPILLWAY_KEY=" + admin}, mounts))
	s.expectDrain(g, client)
}
