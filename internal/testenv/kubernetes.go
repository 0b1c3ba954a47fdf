package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// The oldest Kubernetes that docs/guides/deploy.md names.
const kubernetesVersion = "1.30.3"

// kubeconfig takes the API server's URL and a token. The server writes its own certificate beside this file.
const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %q}}]
`

// Helm prepares a helm command that knows of no cluster.
func Helm(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := Command(fromConda(tb, "helm", "kubernetes-helm=4.2.0"), args...)
	// With none of the user's environment, it cannot find a cluster of theirs.
	cmd.Env = []string{"HOME=" + tb.TempDir()}
	return cmd
}

// A Cluster is a Kubernetes API server with its etcd, on loopback. It validates and stores objects as any
// cluster does. It has no nodes and no controllers, so no pod ever runs.
type Cluster struct {
	tb  testing.TB
	env []string
}

// Kubernetes starts an empty Cluster.
func Kubernetes(tb testing.TB) *Cluster {
	tb.Helper()
	s, token := newServer(tb, "https"), rand.Text()
	for name, text := range map[string]string{
		"accounts.key": newSigningKey(tb),
		"tokens.csv":   token + ",admin,admin,system:masters\n",
		"kubeconfig":   fmt.Sprintf(kubeconfig, s.URL, token),
	} {
		check(tb, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	c := &Cluster{tb: tb, env: []string{"HOME=" + s.dir, "KUBECONFIG=" + filepath.Join(s.dir, "kubeconfig")}}
	s.command = []string{
		fromConda(tb, "kube-apiserver", "kubernetes-server="+kubernetesVersion), "--etcd-servers=" + etcd(tb).URL,
		"--bind-address=127.0.0.1", "--secure-port=" + s.port, "--cert-dir=.", "--token-auth-file=tokens.csv",
		// Only without the reconciler may it advertise loopback.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=" + s.URL, "--service-account-key-file=accounts.key",
		"--service-account-signing-key-file=accounts.key",
	}
	listening := s.ready
	s.ready = func() bool { return listening() && c.Kubectl("get", "--raw=/readyz").Run() == nil }
	s.Start()
	return c
}

// Helm prepares a helm command for this cluster.
func (c *Cluster) Helm(args ...string) *exec.Cmd {
	cmd := Helm(c.tb, args...)
	cmd.Env = c.env
	return cmd
}

// Kubectl prepares a kubectl command for this cluster.
func (c *Cluster) Kubectl(args ...string) *exec.Cmd {
	cmd := Command(fromConda(c.tb, "kubectl", "kubernetes-client="+kubernetesVersion), args...)
	cmd.Env = c.env
	return cmd
}

func etcd(tb testing.TB) *Server {
	tb.Helper()
	s := newServer(tb, "http")
	peer := "http://127.0.0.1:" + strconv.Itoa(FreePort(tb))
	s.command = []string{
		fromConda(tb, "etcd", "etcd=3.4.16"), "--data-dir=data",
		"--listen-client-urls=" + s.URL, "--advertise-client-urls=" + s.URL,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}
	s.Start()
	return s
}

func newSigningKey(tb testing.TB) string {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(tb)
	der := must(x509.MarshalECPrivateKey(key))(tb)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}
