package outbound

import (
	"errors"
	"os"
)

// SystemRoots finds the bundle of public CAs that Envoy is to trust. Envoy needs a file, and Go does not tell which it read.
func SystemRoots() (string, error) {
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	} {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", errors.New("this machine has no bundle of CA certificates; install ca-certificates, set SSL_CERT_FILE, or give the endpoint a ca_file")
}
