package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// firstEndpoint is what `spillway init` is told.
type firstEndpoint struct {
	provider, model, keyVariable string
	urls                         []string
	// signsIn is set if the gateway's identity in a cloud takes the place of a key.
	signsIn bool
}

// fillDefaults takes from the provider what was not given.
func (e *firstEndpoint) fillDefaults() error {
	name, err := config.Choose(e.provider, provider.Names()...)
	if err != nil {
		return fmt.Errorf("--provider: %w", err)
	}
	p := provider.Named(name)
	e.urls = slices.DeleteFunc(e.urls, func(address string) bool { return address == "" })
	// A server that is merely compatible must not be sent the provider's key.
	isOthersServer := len(e.urls) > 0 && p.DefaultURL != ""
	if len(e.urls) == 0 && p.DefaultURL != "" {
		e.urls = []string{p.DefaultURL}
	}
	e.provider, e.model = name, cmp.Or(e.model, p.DefaultModel)
	switch {
	case len(e.urls) == 0:
		return fmt.Errorf("pass --url with the base URL, such as %s, and --model with the model's name there", p.ExampleURL)
	case e.model == "":
		return errors.New("pass --model with the name by which the provider knows the model or its deployment")
	case e.signsIn && p.Cloud == "":
		return fmt.Errorf("--auth: the provider %s takes no cloud's identity; use --key-variable", name)
	}
	if e.keyVariable == "" && !e.signsIn && !isOthersServer {
		e.keyVariable = p.KeyVariable
		e.signsIn = p.KeyVariable == "" && p.Cloud != ""
	}
	return nil
}

func (e *firstEndpoint) isDefault() bool {
	return e.urls[0] == provider.OpenAI.DefaultURL && e.model == provider.OpenAI.DefaultModel
}

func (e *firstEndpoint) addressLine() string {
	if len(e.urls) == 1 {
		return "url: " + strconv.Quote(e.urls[0])
	}
	line := "urls:"
	for _, address := range e.urls {
		line += "\n      - " + strconv.Quote(address)
	}
	return line
}

// credentialLine is empty for a server that takes none. A cloud's region or project is read from the URL.
func (e *firstEndpoint) credentialLine() string {
	switch {
	case e.signsIn:
		return "    auth: {" + string(provider.Named(e.provider).Cloud) + ": {}}\n"
	case e.keyVariable != "":
		return "    upstream_key: " + strconv.Quote("${"+e.keyVariable+"}") + "\n"
	}
	return ""
}
