package catalog

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/provider"
)

// publicParameters are the parameters of a URL whose values are known to be no secret. Servers take
// keys under too many names for a list of those, so every other value is treated as one.
var publicParameters = []string{"api-version", "api_version", "version", "alt", "transport"}

// plainValue cannot hide a further parameter, as 2024-10-21;sig=KEY does.
var plainValue = regexp.MustCompile(`^[\w.-]+$`)

// splitParameter divides one parameter of a query, as it is written, into the part that may be shown
// and the secret that follows it. One with no = is all secret.
func splitParameter(parameter string) (public, secret string) {
	name, value, hasValue := strings.Cut(parameter, "=")
	// The = of a bare token in base64 is its padding.
	isPadding := hasValue && strings.Trim(value, "=") == ""
	switch {
	case !hasValue || isPadding:
		return "", parameter
	case slices.Contains(publicParameters, strings.ToLower(name)) && plainValue.MatchString(value):
		return parameter, ""
	default:
		return name + "=", value
	}
}

// MaskURL returns address with mark in place of each secret in its query, and without any fragment.
func MaskURL(address, mark string) string {
	return rewriteQuery(address, func(public string) string { return public + mark })
}

// WithoutSecrets returns address without the parameters that MaskURL would mask.
func WithoutSecrets(address string) string {
	return rewriteQuery(address, func(string) string { return "" })
}

// rewriteQuery replaces each secret parameter with what replace makes of its public part.
func rewriteQuery(address string, replace func(public string) string) string {
	address, _, _ = strings.Cut(address, "#")
	base, query, _ := strings.Cut(address, "?")
	var kept []string
	hasSecret := false
	for parameter := range strings.SplitSeq(query, "&") {
		public, secret := splitParameter(parameter)
		if secret != "" {
			parameter, hasSecret = replace(public), true
		}
		if parameter != "" {
			kept = append(kept, parameter)
		}
	}
	switch {
	case !hasSecret:
		return address
	case len(kept) == 0:
		return base
	}
	return base + "?" + strings.Join(kept, "&")
}

// shortestQuerySecret keeps values such as the 1 of ?v=1 from being searched for in answers.
const shortestQuerySecret = 8

// identifier matches the parameters that say what a server is to work on, such as project_ref=. Their
// values belong in its answers.
var identifier = regexp.MustCompile(
	`(?i)^(project|workspace|tenant|team|org|organization|account|repo|database|region|model|deployment|feature|tool|toolset)s?[-_]?(id|ref|name|slug)?=$`)

var (
	// secretName and publicName match the words of a header's name that say what its value is.
	secretName = regexp.MustCompile(`auth|key|token|secret|passw|signature|cookie|credential|jwt`)
	publicName = regexp.MustCompile(`(^|[-_])(project|workspace|tenant|team|org|organization|account|repo|database|` +
		`region|model|deployment|feature|tool|toolset|version|beta|referer|title|agent|accept|origin)s?($|[-_])`)
)

// isSecretLike reports whether a fixed header's value is to be taken out of answers. That would damage
// an answer in which a project's name, or ordinary words, rightly stand.
func isSecretLike(name, value string) bool {
	const longestName = 24
	switch {
	case secretName.MatchString(name):
		return true
	case publicName.MatchString(name) || strings.Contains(provider.WithoutScheme(value), " "):
		return false
	default:
		return strings.ContainsAny(value, "0123456789") || len(value) > longestName
	}
}

// Secrets returns the strings that must not come back to a caller, longest first: the key without
// its scheme, the fixed headers that are like secrets, and the secret values of the URL's query, both
// as they are written and decoded.
func (u *Upstream) Secrets() []string {
	var secrets []string
	if u.KeyValue != "" {
		secrets = append(secrets, provider.WithoutScheme(u.KeyValue))
	}
	for _, h := range u.Headers {
		if h.secretLike {
			secrets = append(secrets, provider.WithoutScheme(h.Value))
		}
	}
	for parameter := range strings.SplitSeq(u.URL.RawQuery, "&") {
		name, secret := splitParameter(parameter)
		if len(secret) < shortestQuerySecret || identifier.MatchString(name) {
			continue
		}
		secrets = append(secrets, secret)
		decoded, err := url.QueryUnescape(secret)
		if err == nil && decoded != secret {
			secrets = append(secrets, decoded)
		}
	}
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// ServerSecrets returns the Secrets of every endpoint and MCP server, each once. Do not change the list.
func (c *Catalog) ServerSecrets() []string { return c.serverSecrets }

func (b *builder) listServerSecrets() {
	var secrets []string
	for _, e := range b.Endpoints {
		secrets = append(secrets, e.Upstream.Secrets()...)
	}
	for _, s := range b.Services {
		if s.MCP != nil {
			secrets = append(secrets, s.MCP.Upstream.Secrets()...)
		}
	}
	b.serverSecrets = sortedSet(secrets)
}
