package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
)

const (
	maxKeyNote     = 200
	maxKeyServices = 100
)

// KeyRequest asks for a key.
type KeyRequest struct {
	Principal string          `json:"principal,omitempty" doc:"user:NAME or service_principal:NAME. Default: you. Only admins may name another."`
	Note      string          `json:"note,omitempty" doc:"What the key is for."`
	ExpiresIn config.Duration `json:"expires_in,omitempty" doc:"How long it lasts, such as 30d. Default 90d. At most 3650d for an admin, and keys.max_life for others."`

	Tags     map[string]string `json:"tags,omitempty" doc:"Tags that all its calls have, whatever they send. Only admins may set them."`
	Services *[]string         `json:"services,omitempty" doc:"The only services that it may call. Such a key can manage nothing."`
}

// NewSecret returns a new API key and its id.
func NewSecret() (id, secret string) {
	id = strings.ToLower(rand.Text()[:12])
	return id, "spw_" + id + "_" + strings.ToLower(rand.Text())
}

// CreateKey generates a key. Admins may do so for anybody, and those in keys.self_service for themselves.
func (s *State) CreateKey(ctx context.Context, caller *catalog.Principal, r KeyRequest) (KeyReport, error) {
	r.Principal = cmp.Or(r.Principal, caller.ID)
	return s.issueKey(ctx, caller, func(d *draft, key *storedKey) error {
		if err := CheckMakesKeys(d.catalog, caller, r.Principal); err != nil {
			return err
		}
		if err := d.fillKey(key, r); err != nil {
			return err
		}
		if d.catalog.Admins.Allows(caller) {
			return nil
		}
		if len(r.Tags) > 0 {
			return Refuse(ErrForbidden, "only admins may give a key fixed tags")
		}
		return d.limitOwnKey(key, r.ExpiresIn, nil)
	})
}

// issueKey saves a new key, which plan completes, and returns it with its secret.
func (s *State) issueKey(
	ctx context.Context, caller *catalog.Principal, plan func(*draft, *storedKey) error,
) (KeyReport, error) {
	// No replica may learn of the key before the sign-in whose groups it is to carry.
	if err := s.activity.SyncSignIns(ctx); err != nil {
		return KeyReport{}, unavailable{err}
	}
	id, secret := NewSecret()
	after, err := s.change(ctx, caller, func(d *draft) error {
		key := &storedKey{
			Key:    Key{ID: id, CreatedBy: caller.ID, Created: d.now.Truncate(time.Second)},
			SHA256: sha256.Sum256([]byte(secret)), Revision: d.revision + 1,
		}
		if err := plan(d, key); err != nil {
			return err
		}
		d.write(keys, id, key)
		d.note(keys, id, "", encode(key.Key))
		return nil
	})
	if err != nil {
		return KeyReport{}, err
	}
	report := after.report(after.keys().find(id), s.Now())
	report.Secret = secret
	return report, nil
}

// fillKey checks a request, and gives key what it asks for.
func (d *draft) fillKey(key *storedKey, r KeyRequest) (err error) {
	listed := d.catalog.Principals[r.Principal]
	if listed == nil {
		if err := d.checkCanSignIn(r.Principal); err != nil {
			return err
		}
	}
	life := cmp.Or(time.Duration(r.ExpiresIn), catalog.DefaultKeyLife)
	if life < time.Second || life > catalog.MaxKeyLife {
		return invalid("expires_in", "must be from 1s to %s", config.Duration(catalog.MaxKeyLife))
	}
	if len(r.Note) > maxKeyNote {
		return invalid("note", "has at most %d bytes", maxKeyNote)
	}
	if err := checkKeyTags(r.Tags, d.catalog.Vouched(r.Principal, "", nil)); err != nil {
		return invalid("tags", "%v", err)
	}
	key.Principal, key.NeedsNoEntry = r.Principal, listed == nil
	key.Note, key.Tags, key.Expires = r.Note, r.Tags, key.Created.Add(life)
	if r.Services != nil {
		key.Services, err = scopeOfKey(d.catalog, *r.Services)
	}
	return err
}

// checkCanSignIn is for an owner who is not listed, and whose key will rest on their sign-ins alone.
func (d *draft) checkCanSignIn(principal string) error {
	if d.catalog.CouldSignIn(principal) {
		return nil
	}
	wanted := "user:NAME or service_principal:NAME of a principal that is listed"
	if d.catalog.Identity.OIDC != nil {
		wanted = "user:NAME, or service_principal:NAME of one that is listed"
	}
	advice := cmp.Or(config.Suggest(principal, maps.Keys(d.catalog.Principals)), "; add the principal first")
	return invalid("principal", "must be %s%s", wanted, advice)
}

// checkKeyTags refuses a tag that would have no effect, since the principal's win.
func checkKeyTags(tags map[string]string, owner *catalog.Principal) error {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if fixed, isFixed := owner.Tags[key]; isFixed && fixed != tags[key] {
			return fmt.Errorf("%s has the fixed tag %s=%s, which a key cannot change", owner.ID, key, fixed)
		}
	}
	return catalog.CheckTags(tags)
}

// scopeOfKey returns the own names of the services that names stand for, sorted.
func scopeOfKey(c *catalog.Catalog, names []string) (scope []string, err error) {
	if len(names) == 0 || len(names) > maxKeyServices {
		return nil, invalid("services", "must name from 1 to %d services; leave it out for a key without a scope", maxKeyServices)
	}
	for i, name := range names {
		service := cmp.Or(c.Services[name], c.Resolve(name))
		if service == nil {
			return nil, invalid("services", "entry %d is not the name of a service%s", i+1, config.Suggest(name, maps.Keys(c.Services)))
		}
		// Whoever writes one model's name does not mean all that the service passes on.
		if service.Name != name && c.Services[service.Name].PassesName() {
			return nil, invalid("services", "entry %d is one of the models of the service `%s`, and a key is limited to "+
				"whole services; write that, or give the model a service of its own", i+1, service.Name)
		}
		scope = append(scope, service.Name)
	}
	slices.Sort(scope)
	return slices.Compact(scope), nil
}
