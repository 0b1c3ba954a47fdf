package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// A provider takes many names for one model: gpt-5, GPT-5, gpt-5-2025-08-07, openai/gpt-5, gpt-5:nitro. If one of
// them is kept for some callers, a pattern must not give the others to everyone. So a name that a pattern passes
// on needs, beside the pattern's own permission, that of whatever has another spelling of it.

var (
	versionEnding = regexp.MustCompile(`[-@:](latest|\d{4}-?\d\d-?\d\d|0\d{2,3}|1[0-2]\d\d)$`)
	punctuation   = strings.NewReplacer(".", "-", "_", "-")
)

// folded returns name without the differences of letter case and punctuation.
func folded(name string) string { return punctuation.Replace(strings.ToLower(name)) }

func unversioned(name string) string { return versionEnding.ReplaceAllString(name, "") }

// withoutVendor returns name folded, without what comes before its last slash and without Bedrock's geography.
func withoutVendor(name string) string {
	name = name[strings.LastIndexByte(name, '/')+1:]
	return folded(llmapi.WithoutGeography(strings.ToLower(name)))
}

// spellingsOf returns name folded, with and without each of its vendor, its variant and its version.
func spellingsOf(name string) (spellings []string) {
	for _, full := range [...]string{folded(name), withoutVendor(name)} {
		plain, _, _ := strings.Cut(full, ":")
		spellings = append(spellings, full, unversioned(full), plain, unversioned(plain))
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

// spellingGuards has who may use each name and model that the configuration spells out.
type spellingGuards struct {
	// names and patterns have the services of each, folded. The names have no version.
	names    map[string][]*Service
	patterns patternIndex[[]*Service]
	// models has all who may query some service that reaches the model.
	models map[modelAtAccount]Access
	// families has, for each account, the patterns that are passed on to it with a vendor before them, without that.
	families map[Account]*patternIndex[Access]
}

type modelAtAccount struct {
	model   string
	account Account
}

func (g *spellingGuards) addName(name string, s *Service) {
	if s.MCP != nil {
		return
	}
	if IsPattern(name) {
		p := parsePattern(folded(name))
		g.patterns.set(p, append(g.patterns.values[p], s))
		return
	}
	if g.names == nil {
		g.names = map[string][]*Service{}
	}
	key := unversioned(folded(name))
	g.names[key] = append(g.names[key], s)
}

// addModels notes the models that services reach at the accounts where some endpoint passes names on.
func (g *spellingGuards) addModels(c *Catalog) {
	isOpen := map[Account]bool{}
	for _, e := range c.Endpoints {
		isOpen[e.Account] = isOpen[e.Account] || e.PassesName
	}
	g.models, g.families = map[modelAtAccount]Access{}, map[Account]*patternIndex[Access]{}
	for _, s := range c.Services {
		for _, t := range s.Targets() {
			e := t.Endpoint
			if e.PassesName {
				g.addNamesWithVendor(s, e.Account)
			} else if isOpen[e.Account] {
				g.addModel(e.UpstreamModel, s, e.Account)
			}
		}
	}
}

func (g *spellingGuards) addModel(name string, s *Service, account Account) {
	key := modelAtAccount{unversioned(withoutVendor(name)), account}
	g.models[key] = g.models[key].or(s.CanQuery)
}

// addNamesWithVendor guards the models behind names such as us.anthropic.claude-opus-5. That holds only at the
// account that they go to, since the same model in another part of the world may well be for other callers.
func (g *spellingGuards) addNamesWithVendor(s *Service, account Account) {
	for _, name := range s.Names() {
		bare := withoutVendor(name)
		if bare == folded(name) {
			continue
		}
		if !IsPattern(name) {
			g.addModel(name, s, account)
			continue
		}
		if g.families[account] == nil {
			g.families[account] = &patternIndex[Access]{}
		}
		families, p := g.families[account], parsePattern(bare)
		// A pattern for all of one vendor's models says nothing of another's.
		if IsPattern(bare) && p.prefix != "" {
			families.set(p, families.values[p].or(s.CanQuery))
		}
	}
}

// of returns the further permissions that a name needs which has matched a pattern of s.
func (g *spellingGuards) of(name string, matched pattern, s *Service) (needed []Access) {
	for _, spelling := range spellingsOf(name) {
		owners := g.names[spelling]
		p, services := g.patterns.best(spelling)
		isTwin := p == parsePattern(folded(matched.String()))
		if isTwin || byPrecedence(p.shape(), matched.shape()) < 0 {
			owners = slices.Concat(owners, services)
		}
		for _, owner := range owners {
			if owner.Name != s.Name {
				needed = append(needed, owner.CanQuery)
			}
		}
		for _, t := range s.Targets() {
			if t.Endpoint.PassesName {
				needed = append(needed, g.atAccount(spelling, matched, t.Endpoint.Account)...)
			}
		}
	}
	return needed
}

// atAccount is of for one spelling, with what is guarded only at one account.
func (g *spellingGuards) atAccount(spelling string, matched pattern, account Account) (needed []Access) {
	access, isSpeltOut := g.models[modelAtAccount{spelling, account}]
	if isSpeltOut {
		needed = append(needed, access)
	}
	families := g.families[account]
	if families == nil {
		return needed
	}
	family, access := families.best(spelling)
	bareMatched := pattern{withoutVendor(matched.prefix), matched.suffix}
	if family.shape().length() > bareMatched.shape().length() {
		needed = append(needed, access)
	}
	return needed
}

// or returns a with all whom other admits. It changes a's maps.
func (a Access) or(other Access) Access {
	if a.Principals == nil {
		a.Principals, a.Groups = map[string]bool{}, map[string]bool{}
	}
	a.Everyone = a.Everyone || other.Everyone
	maps.Copy(a.Principals, other.Principals)
	maps.Copy(a.Groups, other.Groups)
	return a
}

// RefusesOnlyName reports whether p may query s, but not under the name that it is bound to.
func (s *Service) RefusesOnlyName(p *Principal) bool {
	return !p.IsOutOfScope(s) && s.CanQuery.lists(p) && !s.CanQuery.Allows(p)
}
