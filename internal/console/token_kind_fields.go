package console

import (
	"strings"

	g "maragu.dev/gomponents"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
)

// kindInputs has an input for each kind of token, as a price and a set of weights do.
type kindInputs [billing.Kinds]input

func inputsByKind(inputOf func(billing.Kind) input) (k kindInputs) {
	for kind := range billing.Kinds {
		k[kind] = inputOf(kind)
	}
	return k
}

func kindWords(kind billing.Kind) string { return strings.ReplaceAll(kind.String(), "_", " ") }

// isMainKind picks input, cached input and output.
func isMainKind(kind billing.Kind) bool { return kind == billing.CachedInput || kind == kind.Parent() }

// orAsParent says in each empty field which other kind's figure holds.
func (k kindInputs) orAsParent() kindInputs {
	for kind := range billing.Kinds {
		if kind != kind.Parent() {
			k[kind].placeholder = "As " + kindWords(kind.Parent())
		}
	}
	return k
}

func (k kindInputs) all() inputs { return k[:] }

func (k kindInputs) draw(f *ui.Form) g.Node {
	var common, rare inputs
	for kind := range billing.Kinds {
		if isMainKind(kind) {
			common = append(common, k[kind])
		} else {
			rare = append(rare, k[kind])
		}
	}
	return g.Group{common.draw(f), rare.fold(f, "Cache writes, reasoning, audio, images and video")}
}

// weightInputs is for the weights whose setting is key.
func weightInputs(key string, weights *config.Weights) kindInputs {
	return inputsByKind(func(kind billing.Kind) input {
		d := ui.Field{Name: key + "." + kind.String(), Label: "Weight of " + kindWords(kind)}
		return numberInput(d, weights.Field(kind), (*ui.Form).Factor).orElse("1")
	}).orAsParent()
}
