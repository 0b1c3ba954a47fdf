package shared

import (
	"errors"

	"github.com/spillway-gateway/spillway/internal/bucket/store"
)

// Reach reads from every server of a store. It writes nothing, and so does not join the fleet.
func Reach(at store.Location) error {
	s, err := store.Open(at)
	if err != nil {
		return err
	}
	_, err = s.Get(keysOnEveryServer())
	return errors.Join(err, s.Close())
}
