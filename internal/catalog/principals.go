package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/ref"
)

func (b *builder) principals(file *config.File) {
	count := len(file.Users) + len(file.ServicePrincipals)
	b.Principals = make(map[string]*Principal, count)
	b.Keys = make(map[[sha256.Size]byte]*Principal)
	b.Memberships, b.groups = map[string][]string{}, map[string]bool{}
	nameOf := func(p *config.Principal) string { return p.Name }
	buildAll(b, "users", file.Users, nameOf, b.principal)
	buildAll(b, "service_principals", file.ServicePrincipals, nameOf, b.principal)
	buildAll(b, "groups", file.Groups, func(g *config.Group) string { return g.Name }, b.group)
	for _, p := range b.Principals {
		p.Groups = sortedSet(p.Groups)
	}
	for id, groups := range b.Memberships {
		b.Memberships[id] = sortedSet(groups)
	}
	// The copies are made last, once the groups are complete.
	for sum, owner := range b.Keys {
		caller := *owner
		caller.KeyID = owner.ID
		b.Keys[sum] = &caller
	}
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *builder) principal(at config.Path, c *config.Principal) struct{} {
	p := &Principal{
		ID:   ref.Join(strings.TrimSuffix(at.Kind, "s"), c.Name),
		Name: c.Name, Workspace: b.workspace(at, c.Workspace), Groups: slices.Clone(c.Groups), Tags: c.Tags,
	}
	b.check(at.In("tags"), CheckTags(c.Tags))
	b.Principals[p.ID] = p
	b.warnOfSplitName(at.In("groups"), c.Groups)
	for i, group := range c.Groups {
		if !b.groups[group] && b.name(at.In("groups").At(i), group, groupName) {
			b.groups[group] = true
		}
		if kind, name, isReference := ref.Cut(group); isReference && kind == ref.Group && IsGroupName(group) {
			b.warnLast(at.In("groups").At(i), "is a group called `%s`, not the group `%s`; leave out `group:`", group, name)
		}
	}
	if sum, field, ok := b.apiKey(at, c); ok {
		if other, taken := b.Keys[sum]; taken {
			b.fail(at.In(field), "%s has the same key; each principal needs its own", describe(other))
		}
		b.Keys[sum] = p
	}
	return struct{}{}
}

func describe(p *Principal) string {
	if config.Printable(p.Name) {
		return p.ID
	}
	return "another principal"
}

// apiKey returns the hash of a principal's key and the field that gave it, if it has one.
func (b *builder) apiKey(at config.Path, c *config.Principal) (sum [sha256.Size]byte, field string, ok bool) {
	switch {
	case c.APIKey != "" && c.APIKeySHA256 != "":
		b.fail(at.In("api_key_sha256"), "give api_key or api_key_sha256, not both")
	case c.APIKey != "":
		return sha256.Sum256([]byte(b.secret(at.In("api_key"), c.APIKey))), "api_key", true
	case c.APIKeySHA256 != "":
		raw, err := hex.DecodeString(strings.TrimSpace(c.APIKeySHA256))
		switch {
		case err != nil || len(raw) != sha256.Size:
			b.fail(at.In("api_key_sha256"), `must be 64 hexadecimal digits, as from: printf %%s "$KEY" | sha256sum`)
		case [sha256.Size]byte(raw) == sha256.Sum256(nil):
			b.fail(at.In("api_key_sha256"), "is the hash of an empty key; was the key's variable set when it was made?")
		default:
			return [sha256.Size]byte(raw), "api_key_sha256", true
		}
	}
	return sum, "", false
}

// secret returns a key without the whitespace around it, and checks that a header can carry it.
func (b *builder) secret(at config.Path, key string) string {
	key = strings.TrimSpace(key)
	b.check(at, checkKey(key))
	return key
}

func (b *builder) group(at config.Path, g *config.Group) struct{} {
	b.groups[g.Name] = true
	for i, member := range g.Members {
		kind, name, ok := b.reference(at.In("members").At(i), member, ref.User, ref.ServicePrincipal)
		if !ok {
			continue
		}
		id := ref.Join(kind, name)
		if p := b.Principals[id]; p != nil {
			p.Groups = append(p.Groups, g.Name)
		} else {
			b.Memberships[id] = append(b.Memberships[id], g.Name)
		}
	}
	return struct{}{}
}

// reference reads text as KIND:NAME for one of kinds.
func (b *builder) reference(at config.Path, text string, kinds ...string) (kind, name string, ok bool) {
	prefix, name, found := ref.Cut(text)
	kind, err := config.Choose(prefix, kinds...)
	if err != nil || !found {
		b.fail(at, "must be %s:NAME%v", strings.Join(kinds, ":NAME or "), suggestion{text, func(yield func(string) bool) {
			for _, kind := range kinds {
				if id := ref.Join(kind, name); found && config.Printable(id) && !yield(id) {
					return
				}
			}
		}})
		return "", "", false
	}
	return kind, name, b.known(at, kind, name)
}

// known reports whether name is usable, and says so if nothing has it. For callers that is only a
// warning, since those from an identity provider are not listed.
func (b *builder) known(at config.Path, kind, name string) bool {
	if !b.name(at, name, nameRules[kind+"s"]) {
		return false
	}
	switch id := ref.Join(kind, name); kind {
	case ref.Service:
		if s := b.names.exact[name]; s != nil && s.Name != name {
			b.fail(at, "`%s` is an alias, which shares all with its service; write service:%s", name, s.Name)
			return false
		}
		if b.Services[name] == nil {
			b.fail(at, "there is no service `%s`%v", name, suggestion{name, maps.Keys(b.Services)})
			return false
		}
	case ref.Group:
		if !b.groups[name] {
			b.noteUnlisted(Mention{at, id})
		}
	default:
		if b.Principals[id] == nil {
			b.noteUnlisted(Mention{at, id})
		}
	}
	return true
}

func (b *builder) access(at config.Path, entries []string) Access {
	var a Access
	for i, entry := range entries {
		if strings.EqualFold(entry, "everyone") {
			a.Everyone = true
			continue
		}
		if !strings.Contains(entry, ":") {
			b.fail(at.At(i), "must be everyone, user:NAME, service_principal:NAME or group:NAME; %s", quoteCommas)
			continue
		}
		switch kind, name, ok := b.reference(at.At(i), entry, ref.User, ref.ServicePrincipal, ref.Group); {
		case !ok:
		case kind == ref.Group:
			a.Groups = with(a.Groups, name)
		default:
			a.Principals = with(a.Principals, ref.Join(kind, name))
		}
	}
	return a
}

func with(set map[string]bool, name string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[name] = true
	return set
}
