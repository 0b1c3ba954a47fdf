package catalog

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/spillway-gateway/spillway/internal/config"
)

// nameRule is what a kind of name may be made of.
type nameRule struct {
	allows func(string) bool
	advice string
}

var (
	// routeName is for names that go into URL paths and headers.
	routeName = nameRule{
		func(name string) bool { return config.IsPlainASCII(name) && cleanSegments(name) },
		"use ASCII letters, digits and . _ - : @ +, with single slashes between them",
	}
	// serviceName is a routeName or a pattern.
	serviceName = nameRule{IsServiceName, routeName.advice + ", and at most one * for any text"}
	// plainName is for names that come from elsewhere, such as an identity provider.
	plainName = nameRule{config.Printable, "use letters, digits and . _ - : / @ + ' | # = ~, with no spaces"}
	groupName = nameRule{IsGroupName, "use no control characters, and no space at either end"}

	nameRules = map[string]nameRule{
		"models": plainName, "endpoints": routeName, "services": serviceName, "budgets": routeName,
		"users": plainName, "service_principals": plainName, "groups": groupName,
	}
)

// IsServiceName reports whether name can be a service's or an alias.
func IsServiceName(name string) bool {
	return len(name) <= config.MaxNameLength && routeName.allows(strings.Replace(name, Wildcard, "x", 1))
}

// cleanSegments reports whether a URL path would keep name as it is.
func cleanSegments(name string) bool {
	for segment := range strings.SplitSeq(name, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return false
		}
	}
	return true
}

// NameTooLong is the problem with a name that is longer than config.MaxNameLength.
func NameTooLong(name string) string {
	return fmt.Sprintf("a name has at most %d bytes, and this one has %d", config.MaxNameLength, len(name))
}

// name reports whether name is usable. One that is not is never repeated in a message.
func (b *builder) name(at config.Path, name string, rule nameRule) bool {
	switch {
	case name == "":
		b.fail(at, "a name is needed here")
	case len(name) > config.MaxNameLength:
		b.fail(at, "%s", NameTooLong(name))
	case !norm.NFC.IsNormalString(name):
		// It would look the same as its composed twin, and a limit on one would miss the other.
		b.fail(at, "an accent in this name is a separate character; write it composed, as in %q", norm.NFC.String(name))
	case !rule.allows(name):
		b.fail(at, "not a usable name; %s", rule.advice)
	default:
		return true
	}
	return false
}

func (b *builder) workspace(at config.Path, name string) string {
	if name == "" {
		return DefaultWorkspace
	}
	b.name(at.In("workspace"), name, plainName)
	return name
}
