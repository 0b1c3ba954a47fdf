package config

// Identity names the ways of knowing a caller beside API keys.
type Identity struct {
	OIDC  *OIDC          `json:"oidc,omitempty" doc:"Accepts bearer tokens from an OpenID Connect provider."`
	Envoy *EnvoyIdentity `json:"envoy,omitempty" doc:"Accepts the identity that an earlier filter in your own Envoy has established."`
}

// OneOrMore is a list of texts, of which a single one may be written without brackets.
type OneOrMore []string

// OIDC is an OpenID Connect provider.
type OIDC struct {
	Issuer       string            `json:"issuer" doc:"The provider's issuer URL, exactly as it is in its tokens. It must be 'https', except on loopback."`
	OtherIssuers []string          `json:"other_issuers,omitempty" doc:"Other values of the 'iss' claim to accept, in tokens that the same provider signs with the same keys."`
	Audience     OneOrMore         `json:"audience" doc:"The value that a token's 'aud' claim must hold. Given a list, the claim must hold one of its values."`
	Require      map[string]string `json:"require,omitempty" see:"guides/identity.md#requiring-claims" doc:"The claims that a token must have, with their values. '\"*\"' matches any value. It is required for an issuer that the whole world shares."`
	CAFile       string            `json:"ca_file,omitempty" kind:"path" doc:"A PEM file with the private CA that signed the provider's certificate. Default: the system's CAs."`
	ClientID     string            `json:"client_id,omitempty" see:"guides/identity.md#signing-in-to-the-console" doc:"The OAuth client that the console signs people in with."`
	ClientSecret string            `json:"client_secret,omitempty" doc:"The secret of 'client_id'. A public client has none."`
	Scopes       []string          `json:"scopes,omitempty" doc:"The scopes that a sign-in asks for, beside 'openid'. Default: '[email, profile]'."`
	Parameters   map[string]string `json:"parameters,omitempty" doc:"Further parameters for the request that begins a sign-in, such as Auth0's 'audience'."`
	UserInfo     bool              `json:"userinfo,omitempty" doc:"Whether to ask the provider's UserInfo endpoint for the claims that a person's token lacks. Default: 'false'."`
	Login        Login             `json:"login,omitzero" doc:"The settings in which 'spillway login' differs from the console's sign-in. Default: the console's."`
	Claims       Claims            `json:"claims,omitzero" doc:"Which claims of a token say who the caller is."`
}

// Login is how people sign in from a terminal.
type Login struct {
	ClientID           string   `json:"client_id,omitempty" doc:"The OAuth client that 'spillway login' signs people in with. Default: the console's, with its secret."`
	ClientSecret       string   `json:"client_secret,omitempty" doc:"The secret of 'client_id', which stays on the gateway. A public client has none."`
	DeviceClientID     string   `json:"device_client_id,omitempty" doc:"The client for the device flow, if the provider wants a separate one. Default: the same as 'client_id'."`
	DeviceClientSecret string   `json:"device_client_secret,omitempty" doc:"The secret of 'device_client_id', which stays on the gateway. A public client has none."`
	Scopes             []string `json:"scopes,omitempty" doc:"The scopes to ask for, beside 'openid'. Default: the console's, and 'offline_access' if the provider has it."`
	RedirectURI        string   `json:"redirect_uri,omitempty" doc:"The address on loopback that the browser returns to. If it has no port, any free one is used. Default: 'http://127.0.0.1/callback'."`
}

// EnvoyIdentity is where an earlier filter leaves a caller's claims.
type EnvoyIdentity struct {
	Namespace string `json:"namespace" doc:"The namespace of dynamic metadata in which the earlier filter puts the caller's claims, such as 'envoy.filters.http.jwt_authn'."`
	Key       string `json:"key,omitempty" doc:"The field of that namespace which holds the claims, such as the 'payload_in_metadata' of 'jwt_authn'. Default: the namespace itself."`
	Claims    Claims `json:"claims,omitzero" doc:"Which of the claims say who the caller is."`
}

// Claims names the claims that describe a caller. A nested one is written with dots.
type Claims struct {
	User             OneOrMore               `json:"user,omitempty" doc:"The claim that holds the user's name. Given a list, the first claim that is present counts. Default: 'email'."`
	Groups           OneOrMore               `json:"groups,omitempty" doc:"The claim that holds the caller's group or groups. Given a list, all the claims count. Default: 'groups'."`
	Workspace        string                  `json:"workspace,omitempty" doc:"The claim that holds the caller's workspace."`
	ServicePrincipal *ServicePrincipalClaims `json:"service_principal,omitempty" doc:"How to tell a service principal's token from a user's. Default: every caller is a user."`
	TrustEmail       bool                    `json:"trust_email,omitempty" doc:"Whether to accept 'email' as the user's name from a token that has no 'email_verified' claim. Default: 'false'."`
	Lowercase        bool                    `json:"lowercase,omitempty" doc:"Whether to turn A to Z in a user's name into lower case, for a provider that ignores their case. Default: 'false'."`
}

// ServicePrincipalClaims tell a service principal from a user.
type ServicePrincipalClaims struct {
	When      map[string]string `json:"when,omitempty" doc:"The claims, with their values, that mark a service principal. '\"*\"' matches any value."`
	WhenEqual []string          `json:"when_equal,omitempty" doc:"Two claims that have the same value only for a service principal, such as '[sub, oid]'."`
	Name      OneOrMore         `json:"name,omitempty" doc:"The claim that holds a service principal's name. Given a list, the first claim that is present counts. Default: 'sub'."`
}
