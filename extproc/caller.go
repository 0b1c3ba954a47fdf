package extproc

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/proto"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/identity"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// credential is what a call's headers say of who makes it. It never changes once it has been read.
type credential struct {
	ctx  context.Context
	auth *identity.Authenticator
	key  []byte
	// metadata is the encoded dynamic metadata of earlier filters, which may have authenticated the caller.
	metadata []byte
	// shown is when the headers came. A token that expires during the upload is still good.
	shown time.Time
}

func (x *exchange) readCredential(m *message) credential {
	return credential{
		ctx: x.stream.Context(), auth: x.auth, shown: time.Now(),
		key: bytes.Clone(callersKey(m, x.route)), metadata: bytes.Clone(m.metadata),
	}
}

var keyReasons = map[catalog.KeyStatus]admission.Reason{
	catalog.KeyExpired: admission.KeyExpired, catalog.KeyRevoked: admission.KeyRevoked, catalog.KeyLapsed: admission.KeyLapsed,
}

// Resolve takes the caller that an earlier filter names, if that is switched on, and else the call's own key.
// With the refusal of a key that is known it also returns the key's owner, for the ledger.
func (k *credential) Resolve(c *catalog.Catalog) (*catalog.Principal, *llmapi.Error) {
	caller, err := k.auth.Established(c, k.dynamicMetadata)
	if caller == nil && err == nil {
		caller, err = k.auth.Authenticate(k.ctx, c, k.key, k.shown)
	}
	if err == nil {
		return caller, nil
	}
	refusal := &llmapi.Error{Status: http.StatusUnauthorized, Code: "invalid_api_key", Message: "Not authenticated: " + err.Error() + "."}
	if errors.Is(err, identity.ErrUnavailable) {
		refusal.Status, refusal.Code, refusal.RetryAfter = http.StatusServiceUnavailable, "identity_unavailable", 5*time.Second
	}
	if known, isKnown := errors.AsType[*catalog.KeyRefusal](err); isKnown {
		refusal.Reason = string(keyReasons[known.Status])
		return known.Owner, refusal
	}
	return nil, refusal
}

// dynamicMetadata returns one of the namespaces that the filter is set to forward.
func (k *credential) dynamicMetadata(namespace string) map[string]any {
	var forwarded corev3.Metadata
	if proto.Unmarshal(k.metadata, &forwarded) != nil {
		return nil
	}
	return forwarded.GetFilterMetadata()[namespace].AsMap()
}

// callersKey finds the caller's key wherever a provider's SDK puts it.
func callersKey(m *message, route llmapi.Route) []byte {
	for _, c := range provider.Credentials() {
		if key := c.Key(m.get(c.Header)); len(key) > 0 {
			return key
		}
	}
	return []byte(route.QueryKey())
}
