package packaging

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// Only an API server knows which fields may not change, and what a Pod Security level allows.
func TestOnAnAPIServer(t *testing.T) {
	t.Parallel()
	dependOnFiles(t)
	cluster := testenv.Kubernetes(t)
	for name, test := range map[string]func(namespace){
		"released-manifests": manifestsAndThenHelmFollowTheRelease,
		"helm-upgrade":       helmInstallsAndUpgrades,
		"every-value":        everyValueTakesEffect,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := namespace{t, cluster, name}
			n.kubectl("create", "namespace", name)
			n.kubectl("label", "namespace", name, "pod-security.kubernetes.io/warn=restricted")
			test(n)
		})
	}
}

func manifestsAndThenHelmFollowTheRelease(n namespace) {
	n.kubectl("apply", "--filename=testdata/released")
	objects := func() string {
		return n.kubectl("get", "configmaps,statefulsets,services,networkpolicies,poddisruptionbudgets",
			"--output=custom-columns=NAME:metadata.name,UID:metadata.uid,SELECTOR:spec.selector,PODS:spec.podSelector")
	}
	released := objects()

	n.kubectl("apply", "--filename=../examples/kubernetes")
	n.kubectl("delete", "--filename=../examples/kubernetes/sidecar.yaml")
	if got := objects(); got != released {
		n.t.Errorf("the manifests turned\n%s\ninto\n%s", released, got)
	}

	// As docs/guides/deploy.md moves from the manifests to Helm.
	n.helm("install", "spillway", "helm", "--set=image=registry.example.com/spillway:2", "--take-ownership", "--force-conflicts")
	if got := objects(); got != released {
		n.t.Errorf("Helm turned\n%s\ninto\n%s", released, got)
	}
	n.expect("statefulset/spillway", map[string]string{"spec.template.spec.containers.0.image": "registry.example.com/spillway:2"})
}

func helmInstallsAndUpgrades(n namespace) {
	n.helm("install", "spillway", "helm", anyImage)
	n.helm("upgrade", "spillway", "helm", anyImage, "--set-literal=config=version: 1", "--set-json=networkPolicy.adminNamespaces=[]")
	n.expect("configmap/spillway", map[string]string{`data.spillway\.yaml`: "version: 1"})
	// An edit of the configuration restarts no pod.
	n.expect("statefulset/spillway", map[string]string{"metadata.generation": "1"})
	n.expect("networkpolicy/spillway", map[string]string{"spec.ingress.#.ports.0.port": `["clients"]`})

	n.helm("upgrade", "spillway", "helm", "--set=image=registry.example.com/spillway:2")
	n.expect("statefulset/spillway", map[string]string{"metadata.generation": "2"})
}

func everyValueTakesEffect(n namespace) {
	n.helm("install", "team", "helm", "--values=testdata/every-value.yaml")
	const pod, container = "spec.template.spec.", "spec.template.spec.containers.0."
	n.expect("statefulset/team-spillway", map[string]string{
		"spec.replicas": "5",
		"spec.volumeClaimTemplates.0.spec.storageClassName":           "fast",
		"spec.volumeClaimTemplates.0.spec.resources.requests.storage": "20Gi",
		"spec.template.metadata.labels":                               `{"app.kubernetes.io/name":"team-spillway","team":"platform"}`,
		"spec.template.metadata.annotations":                          `{"example.com/note":"a: b"}`,

		pod + "terminationGracePeriodSeconds": "650",
		pod + "serviceAccountName":            "gateway",
		pod + "imagePullSecrets.0.name":       "registry",
		pod + "nodeSelector":                  `{"kubernetes.io/os":"linux"}`,
		pod + "tolerations.0.key":             "dedicated",
		pod + "affinity.@keys":                `["nodeAffinity"]`,
		pod + "volumes.#.name":                `["config","tmp","keys"]`,

		container + "volumeMounts.#.name":               `["config","data","tmp","keys"]`,
		container + "envFrom.0.secretRef.name":          "keys",
		container + "env.0.valueFrom.secretKeyRef.name": "keys",
		container + "env.3.name":                        "NO_PROXY",
		container + "resources.limits.memory":           "6Gi",
	})
	n.expect("configmap/team-spillway", map[string]string{`data.notes\.txt`: "  indented: {{ .Release.Name }}\n"})
	n.expect("service/team-spillway", map[string]string{
		"spec.ports.0.port":                          "80",
		"spec.loadBalancerSourceRanges":              `["192.0.2.0/24"]`,
		`metadata.annotations.example\.com/internal`: "true",
	})
	n.expect("networkpolicy/team-spillway", map[string]string{
		`spec.ingress.1.from.#.namespaceSelector.matchLabels.kubernetes\.io/metadata\.name`: `["operators","123"]`,
	})
}

// A namespace runs commands that must succeed.
type namespace struct {
	t       *testing.T
	cluster *testenv.Cluster
	name    string
}

func (n namespace) kubectl(args ...string) string {
	n.t.Helper()
	return output(n.t, n.cluster.Kubectl(append(args, "--namespace="+n.name, "--warnings-as-errors")...))
}

func (n namespace) helm(args ...string) {
	n.t.Helper()
	output(n.t, n.cluster.Helm(append(args, "--namespace="+n.name)...))
}

// expect compares fields of a stored object, which are named by gjson paths.
func (n namespace) expect(object string, fields map[string]string) {
	n.t.Helper()
	stored := gjson.Get(n.kubectl("get", object, "--output=json"), "@ugly")
	for path, want := range fields {
		if got := stored.Get(path).String(); got != want {
			n.t.Errorf("%s has %s = %q, want %q", object, path, got, want)
		}
	}
}
