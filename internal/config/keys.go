package config

// Keys are the rules for generated API keys.
type Keys struct {
	SelfService  []string `json:"self_service,omitempty" kind:"callers" see:"guides/keys.md#self-service" doc:"Who may make keys for themselves. It cannot name a service principal. Default: nobody."`
	MaxPerPerson *int     `json:"max_per_person,omitempty" doc:"How many keys a person may have before they can make no more for themselves, from 1 to 100. Default: '10'."`
	MaxLife      Duration `json:"max_life,omitempty" doc:"The longest life of a key that a person makes for themselves. It is at most '3650d'. Default: '90d'."`
	SignInEvery  Duration `json:"sign_in_every,omitempty" see:"guides/keys.md#keys-follow-sign-ins" doc:"How long a person's generated keys go on working after their latest sign-in through the identity provider. It is at most '3650d'. Default: '30d'."`
}
