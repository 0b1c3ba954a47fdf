package catalog

import (
	"crypto/sha256"
	"maps"
	"time"
)

// A catalog never changes. These are the only ways to get one from another, and each
// leaves the first as it is. Those that need no build let a key be revoked in a moment, however large the rest is.

// WithKeyring returns c with other generated keys in place of those that it was built with.
func (c *Catalog) WithKeyring(keyring Keyring) *Catalog {
	derived := *c
	derived.keyring = keyring
	return &derived
}

// Keyring returns the one that c was given.
func (c *Catalog) Keyring() Keyring { return c.keyring }

// WithoutKeys returns c without those of its written keys that drop picks.
func (c *Catalog) WithoutKeys(drop func(sum [sha256.Size]byte, owner *Principal) bool) *Catalog {
	derived := *c
	derived.Keys = maps.Clone(c.Keys)
	maps.DeleteFunc(derived.Keys, drop)
	return &derived
}

// Rebuilt returns c with the providers' keys that its key files hold now, and the prices that its list
// has for now. This one is built anew, from what c was built from. Callers' keys stay as c has them, so a
// revoked one stays revoked.
func (c *Catalog) Rebuilt(now time.Time) (*Catalog, error) {
	derived, err := BuildWith(c.Config, Recorded{
		Reservations: c.reservations, Since: c.Since, KeyFiles: c.KeyFiles, PriceList: c.PriceList, Now: now,
		Roster: c.roster,
	})
	if err != nil {
		return nil, err
	}
	derived.Keys, derived.keyring = c.Keys, c.keyring
	return derived, nil
}

// WithWarnings returns c with its warnings as a reader is to see them.
func (c *Catalog) WithWarnings(warnings Problems) *Catalog {
	derived := *c
	derived.Warnings = warnings
	return &derived
}
