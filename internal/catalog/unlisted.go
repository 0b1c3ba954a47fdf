package catalog

import (
	"fmt"
	"iter"
	"maps"
	"strings"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/ref"
)

// A Mention is a place in the configuration that names callers.
type Mention struct {
	At config.Path
	// Reference is such as user:ana or group:ops.
	Reference string
}

// Groups yields, in no order, each group that has an entry or that a principal's entry names.
func (c *Catalog) Groups() iter.Seq[string] { return maps.Keys(c.groups) }

// noteUnlisted warns of callers that the configuration does not list, unless an identity provider may have them.
// A catalog outlasts many sign-ins, so it leaves those to be judged by whoever knows of the latest.
func (b *builder) noteUnlisted(m Mention) {
	kind, name := ref.Split(m.Reference)
	switch {
	case b.Identity.OIDC != nil && kind != ref.ServicePrincipal:
		b.Unlisted = append(b.Unlisted, m)
	case kind == ref.Group:
		b.warnUnlisted(m.At, "in the group", suggestion{name, b.Groups()})
	default:
		b.warnUnlisted(m.At, "listed as", suggestion{m.Reference, maps.Keys(b.Principals)})
	}
}

func (b *builder) warnUnlisted(at config.Path, relation string, s suggestion) {
	if b.Identity != (Identity{}) {
		return
	}
	b.warnLast(at, unlistedStart+"%s `%s`, so only a caller from an identity provider can match%v", relation, s.name, s)
}

// StrangerWarning is the warning for one of Catalog.Unlisted that no sign-in has brought either. known are
// names like name.
func StrangerWarning(at config.Path, relation, name string, known iter.Seq[string]) Problem {
	message := fmt.Sprintf(unlistedStart+"%s `%s`, among those who are listed or have signed in%v",
		relation, name, suggestion{name, known})
	return Problem{Path: at, Message: message}
}

const unlistedStart = "no principal is "

// SuggestsCaller reports whether a warning may end with the name of a principal or a group.
func SuggestsCaller(p Problem) bool { return strings.HasPrefix(p.Message, unlistedStart) }
