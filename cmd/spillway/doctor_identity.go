package main

import (
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/doctor"
	"github.com/spillway-gateway/spillway/internal/identity"
)

// examineIdentityProvider shows that tokens could be verified. Only a sign-in can try the client and the claims.
func examineIdentityProvider(settings *catalog.OIDC, timeout time.Duration) doctor.Finding {
	const check doctor.Check = "identity"
	keys, err := identity.CountKeys(settings, timeout)
	switch {
	case err != nil:
		return check.Is(doctor.Failed, "cannot fetch the signing keys of %s: %.300v", settings.Issuer, err).
			WithFix("Set identity.oidc.issuer to exactly the iss of its tokens, and ca_file if its certificate is private.")
	case keys == 0:
		return check.Is(doctor.Failed, "%s publishes no public signing key", settings.Issuer).
			WithFix("Have it sign tokens with a key pair, such as by RS256.")
	}
	return check.Is(doctor.OK, "%s publishes its signing keys", settings.Issuer)
}
