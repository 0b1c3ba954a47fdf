package identity

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/ref"
)

// profiles remembers what UserInfo said for each token, so that the provider is asked once for each,
// and not again after every edit of the catalog.
type profiles struct {
	answers simplelru.LRUCache[[sha256.Size]byte, profile]
	asking  *singleflight.Group
}

type profile struct {
	claims claims
	// err stands for fetchInterval after asked.
	err   error
	asked time.Time
}

func newProfiles() profiles {
	answers, _ := lru.New[[sha256.Size]byte, profile](maxVerified) // Only a size below 1 fails.
	return profiles{answers: answers, asking: new(singleflight.Group)}
}

// needsProfile reports whether UserInfo is to be asked: it is switched on, the claims are a person's,
// and they lack one that the settings read.
func needsProfile(found claims, settings *catalog.OIDC) bool {
	if !settings.UserInfo {
		return false
	}
	names := &settings.Claims
	kind, candidates := found.naming(names)
	if kind != ref.User {
		return false
	}
	nameClaim := found.first(candidates)
	wanted := slices.AppendSeq(slices.Clone(names.Groups), maps.Keys(settings.Require))
	if names.Workspace != "" {
		wanted = append(wanted, names.Workspace)
	}
	if nameClaim == "email" || settings.Require["email"] != "" {
		wanted = append(wanted, "email_verified")
	}
	return nameClaim == "" || slices.ContainsFunc(wanted, func(claim string) bool { return found.get(claim) == nil })
}

// profile is fetchProfile for a verified token whose SHA-256 is sum. The answer is about whoever holds
// the token, so its sub is not compared: Okta's differs from the access token's.
func (p *provider) profile(ctx context.Context, accessToken string, sum [sha256.Size]byte, now time.Time) (claims, error) {
	answer, _, _ := p.profiles.asking.Do(string(sum[:]), func() (any, error) {
		known, ok := p.profiles.answers.Get(sum)
		if ok && (known.err == nil || now.Sub(known.asked) < fetchInterval) {
			return known, nil
		}
		// Other calls share the answer, so it must not end with this one.
		found, err := p.fetchProfile(context.WithoutCancel(ctx), accessToken, now)
		known = profile{claims: found, err: err, asked: now}
		p.profiles.answers.Add(sum, known)
		return known, nil
	})
	known := answer.(profile)
	return known.claims, known.err
}

// fetchProfile asks UserInfo. With no answer a caller is not let in, since they may lack their groups.
func (p *provider) fetchProfile(ctx context.Context, accessToken string, now time.Time) (claims, error) {
	known, err := p.current(ctx, now)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, known.UserInfoURL, nil)
	if err != nil || known.UserInfoURL == "" {
		return nil, refuse(checkUserInfo, nil, "the token lacks a claim, and the identity provider has no UserInfo endpoint")
	}
	req.Header.Set("Authorization", "Bearer "+accessToken)
	req.Header.Set("Accept", "application/json")
	resp, err := p.client.Do(req)
	if err != nil {
		return nil, refuse(checkUserInfo, ErrUnavailable, "its UserInfo endpoint did not answer")
	}
	defer resp.Body.Close()
	answered := fmt.Sprintf("its UserInfo endpoint answered %d", resp.StatusCode)
	var found claims
	switch {
	case isOutage(resp.StatusCode):
		return nil, refuse(checkUserInfo, ErrUnavailable, "%s", answered)
	case resp.StatusCode != http.StatusOK:
		return nil, refuse(checkUserInfo, ErrTokenInvalid, "it lacks a claim, so the identity provider was asked, and %s; "+
			"that takes an access token with the scope openid", answered)
	case json.NewDecoder(resp.Body).Decode(&found) != nil:
		return nil, refuse(checkUserInfo, ErrUnavailable, "%s with no JSON", answered)
	}
	return found, nil
}

// isOutage reports whether a provider's status says nothing about the request itself.
func isOutage(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
