package config

import "github.com/spillway-gateway/spillway/internal/cloud"

// Auth signs the gateway in to a cloud by that cloud's standard credential chain. Exactly one field is set.
type Auth struct {
	AWS    *AWSAuth    `json:"aws,omitempty" doc:"Signs in to AWS, for the provider 'bedrock'."`
	Google *GoogleAuth `json:"google,omitempty" doc:"Signs in to Google Cloud, for the provider 'vertex'."`
	Entra  *EntraAuth  `json:"entra,omitempty" doc:"Signs in to Microsoft Entra ID, for the provider 'azure', and for 'anthropic' at Microsoft Foundry."`
}

// Cloud returns the one that a names, if it names exactly one. a may be nil.
func (a *Auth) Cloud() (name cloud.Name, isOne bool) {
	if a == nil {
		return "", false
	}
	var named []cloud.Name
	given := map[cloud.Name]bool{cloud.AWS: a.AWS != nil, cloud.Google: a.Google != nil, cloud.Entra: a.Entra != nil}
	for name, isSet := range given {
		if isSet {
			named = append(named, name)
		}
	}
	if len(named) != 1 {
		return "", false
	}
	return named[0], true
}

// AWSAuth signs each call with Signature Version 4.
type AWSAuth struct {
	Region  string `json:"region,omitempty" doc:"The AWS region, such as 'us-east-1'. With it, 'url' may be left out. Default: the region in 'url'."`
	Profile string `json:"profile,omitempty" doc:"A profile in the AWS configuration files of the machine that Spillway runs on. Default: AWS's default credential chain."`
}

// GoogleAuth uses Application Default Credentials.
type GoogleAuth struct {
	Project  string `json:"project,omitempty" doc:"The id of the Google Cloud project. With it, 'url' may be left out. Default: the project in 'url'."`
	Location string `json:"location,omitempty" doc:"The location, such as 'us-east5'. Default: the location in 'url', else 'global'."`
}

// EntraAuth uses DefaultAzureCredential.
type EntraAuth struct {
	Scope string `json:"scope,omitempty" doc:"The scope to ask a token for, which ends in '/.default'. Default: the one that the host in 'url' takes."`
}
