package integration

import (
	"net/http"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// TestKubernetesEdgeServesAndDrains runs the chart's defaults, from which edge.yaml is rendered.
func TestChartServesWithEveryValueChanged(t *testing.T) {
	t.Parallel()
	check(t, dependOnRepository())
	rendered, err := testenv.Helm(t, "template", "spillway", "../packaging/helm",
		"--values=../packaging/testdata/every-value.yaml", "--set=secretName=spillway").Output()
	check(t, err)
	spec := documents(t, string(rendered)).Get(`#(kind=="StatefulSet").spec.template.spec`)
	container := spec.Get("containers.0")

	p := newPod(t, spec, fleetSecret(t))
	g := p.launch(p.main(container))
	p.await(container, "readinessProbe")
	send(http.MethodPost, g.URL+chatPath, admin, chatBody("chat")).expect(t, http.StatusOK)
	expectTimeToDrain(t, graceAfterPreStop(spec), texts(container.Get("args")))
}
