package catalog

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/pricelist"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// withCloudURL returns c, or a copy with the url that its auth stands for if it has none.
func withCloudURL(c *config.Endpoint) *config.Endpoint {
	if c.Auth == nil || c.URL != "" || c.URLs != nil {
		return c
	}
	filled := *c
	if aws := c.Auth.AWS; aws != nil && aws.Region != "" {
		filled.URL = "https://" + cloud.BedrockHost(cloud.BedrockRuntime, aws.Region)
	} else if google := c.Auth.Google; google != nil {
		filled.URL = "https://" + cloud.VertexHost(cmp.Or(google.Location, cloud.VertexGlobal))
	}
	return &filled
}

// auth gives e the identity that its calls are signed with, if it has one. It may complete e's URL.
func (b *builder) auth(endpoint config.Path, c *config.Endpoint, e *Endpoint) {
	if c.Auth == nil {
		return
	}
	at, u := endpoint.In("auth"), &e.Upstream
	name, isOne := c.Auth.Cloud()
	setsHeader := func(h Header) bool { return slices.Contains(cloud.Headers, h.Name) }
	switch {
	case !isOne:
		b.fail(at, "needs exactly one of aws, google and entra, as in `auth: {entra: {}}`")
	case e.Provider.Cloud != name:
		b.fail(at.In(string(name)), "does not go with the provider %s; write %s", e.Provider.Name, providersOf(name))
	case c.UpstreamKey != "" || c.UpstreamKeyFile != "":
		b.fail(at, "takes the place of a key; remove upstream_key and upstream_key_file, or this")
	case slices.ContainsFunc(u.Headers, setsHeader):
		b.fail(endpoint.In("headers"), "cannot have %s, which auth sets", strings.Join(cloud.Headers, " or "))
	case c.URLs != nil:
		b.fail(endpoint.In("urls"), "cannot go with auth; give each host an endpoint of its own")
	case u.URL.Host == "":
		return // The url has been refused.
	case u.URL.Scheme == "http" && !isLoopback(u.URL.Hostname()):
		b.fail(endpoint.In("url"), "must be https, since auth sends a credential of the gateway's own")
	case name == cloud.AWS:
		u.Identity = b.awsIdentity(at.In("aws"), c.Auth.AWS, e)
	case name == cloud.Google:
		b.vertexProject(at.In("google"), c.Auth.Google, u.URL)
		u.Identity = &cloud.Identity{Cloud: name, Scope: cloud.GoogleScope}
	default:
		u.Identity = b.entraIdentity(at.In("entra"), c.Auth.Entra, u.URL)
	}
}

// providersOf names the providers that take a cloud's sign-in, for advice.
func providersOf(name cloud.Name) string {
	var settings []string
	for _, p := range provider.All() {
		if p.Cloud == name {
			settings = append(settings, "`provider: "+p.Name+"`")
		}
	}
	return strings.Join(settings, " or ")
}

func (b *builder) awsIdentity(at config.Path, c *config.AWSAuth, e *Endpoint) *cloud.Identity {
	u := e.Upstream.URL
	service, hostsRegion := cloud.BedrockAt(u.Hostname())
	region := cmp.Or(c.Region, hostsRegion)
	switch {
	case !cloud.IsAWSRegion(region):
		b.fail(at.In("region"), "must name the region to sign for, such as us-east-1")
	case hostsRegion != "" && hostsRegion != region:
		b.fail(at.In("region"), "differs from the region in url, which is %s; remove one of the two", hostsRegion)
	}
	if strings.ContainsFunc(c.Profile, unicode.IsControl) {
		b.fail(at.In("profile"), "must be one line of text")
	}
	// Behind a host that does not tell, the API does: only Mantle has Messages.
	if service == "" && strings.Contains(u.Path, "/anthropic") {
		service = cloud.BedrockMantle
	}
	// A signature covers the Host header, and AWS's signer takes that to have no default port.
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return &cloud.Identity{Cloud: cloud.AWS, Scope: cmp.Or(service, cloud.BedrockRuntime), Region: region, Profile: c.Profile}
}

var (
	vertexPlace = regexp.MustCompile(`/projects/([^/]+)/locations/([^/]+)`)
	// googleName is a project's id or number, or a location. Old projects have a domain and a colon in front.
	googleName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
)

// vertexProject adds the project and the location to u's path, unless that names them.
func (b *builder) vertexProject(at config.Path, c *config.GoogleAuth, u *url.URL) {
	if named := vertexPlace.FindStringSubmatch(u.Path); named != nil {
		if cmp.Or(c.Project, named[1]) != named[1] || cmp.Or(c.Location, named[2]) != named[2] {
			b.fail(at, "names another project or location than url does; keep one of the two")
		}
		return
	}
	location := cmp.Or(c.Location, cloud.VertexAt(u.Hostname()), cloud.VertexGlobal)
	switch {
	case strings.Contains(u.Path, "/projects/"), strings.Contains(u.Path, "/publishers/"):
		b.fail(at, "needs a url with /projects/PROJECT/locations/LOCATION in it, or one that ends before those")
	case !googleName.MatchString(c.Project):
		b.fail(at.In("project"), "must be the id of the project, unless url has /projects/PROJECT/locations/LOCATION")
	case !googleName.MatchString(location):
		b.fail(at.In("location"), "must be a location, such as global or us-east5")
	}
	u.Path, u.RawPath = u.Path+"/projects/"+c.Project+"/locations/"+location, ""
}

var entraScope = regexp.MustCompile(`^[\w.:/-]+/\.default$`)

func (b *builder) entraIdentity(at config.Path, c *config.EntraAuth, u *url.URL) *cloud.Identity {
	if c.Scope != "" && !entraScope.MatchString(c.Scope) {
		b.fail(at.In("scope"), "must be one scope that ends in /.default, such as %s", cloud.EntraScope(""))
	}
	return &cloud.Identity{Cloud: cloud.Entra, Scope: cmp.Or(c.Scope, cloud.EntraScope(u.Hostname()))}
}

// AuthLeavesCloud reports whether c would send a credential of the gateway's own to where somebody could read it
// who is neither the cloud nor on this machine.
func AuthLeavesCloud(c *config.Endpoint) bool {
	u, err := parseURL(withCloudURL(c).URL)
	if c.Auth == nil || err != nil || isLoopback(u.Hostname()) {
		return false
	}
	name, isOne := c.Auth.Cloud()
	return isOne && (!name.Owns(u.Hostname()) || c.CAFile != "")
}

// PublicURL returns a URL with nothing private in it, at which c has the same APIs and listed prices. It begins
// with otherwise if c's host is no known vendor's.
func PublicURL(c *config.Endpoint, otherwise string) string {
	address := withCloudURL(c).Addresses()[0]
	public := cmp.Or(pricelist.PublicURL(address), otherwise)
	u, err := parseURL(address)
	p := provider.Named(c.Provider)
	if err != nil || p == nil {
		return public
	}
	return public + p.For(u, cmp.Or(c.UpstreamModel, c.Model)).PublicPath
}

// Identities returns those that c's endpoints sign in with, each once.
func (c *Catalog) Identities() (identities []cloud.Identity) {
	for _, e := range c.Endpoints {
		if identity := e.Upstream.Identity; identity != nil && !slices.Contains(identities, *identity) {
			identities = append(identities, *identity)
		}
	}
	return identities
}

// upstreamAt returns e's Upstream, or a copy with the fixed headers that ask its provider for a tier.
func (e *Endpoint) upstreamAt(tier billing.Tier) *Upstream {
	headers := e.Provider.TierHeaders(tier)
	if len(headers) == 0 {
		return &e.Upstream
	}
	own := e.Upstream
	own.Headers = slices.Clone(own.Headers)
	for _, h := range headers {
		own.Headers = append(own.Headers, Header{Name: h.Name, Value: h.Value})
	}
	return &own
}
