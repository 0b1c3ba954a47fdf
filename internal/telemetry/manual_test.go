package telemetry

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// metricName leaves out OpenTelemetry's labels, which also start with gen_ai.
var metricName = regexp.MustCompile(`"((?:spillway|gen_ai_server|gen_ai_client)_\w+)"`)

// TestTheManualListsEveryMetric reads the source, since a scrape shows only the metrics that have a series.
func TestTheManualListsEveryMetric(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range metricName.FindAllStringSubmatch(string(source), -1) {
			names = append(names, match[1])
		}
	}
	testenv.ListedOnPage(t, "../../docs/reference/metrics.md", names)
}
