package config

import (
	"encoding/json"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
)

// Price is what a model charges at one tier.
type Price struct {
	TokenPrices
	PerUse  map[string]money.Amount `json:"per_use,omitempty" see:"reference/charges.md#uses" doc:"The price of one use of something that is not sold by the token, by its name: 'web_search', 'web_search_low', 'web_search_high', 'grounded_prompt', 'web_fetch', 'x_search', 'maps_search', 'file_search', 'code_execution', 'image', 'second', 'character' or 'request'. Another tier's price takes those that it leaves out from 'price'."`
	Above   Thresholds              `json:"above,omitempty" doc:"Other prices for the whole of a call whose input is long. Write several thresholds as a list, in rising order."`
	Regions map[string]money.Amount `json:"regions,omitempty" doc:"What the price of tokens is multiplied by when the provider reports that it kept a call in a region, such as '{us: 1.1}'."`
}

// TokenPrices are money per million tokens.
type TokenPrices struct {
	Input            *money.Amount `json:"input" doc:"The price of a million input tokens."`
	CachedInput      *money.Amount `json:"cached_input,omitempty" doc:"The price of a million input tokens read from a cache. Default: the same as 'input'."`
	CacheWrite       *money.Amount `json:"cache_write,omitempty" doc:"The price of a million input tokens written to a cache. Default: the same as 'input'."`
	CacheWriteLong   *money.Amount `json:"cache_write_long,omitempty" doc:"The price of a million input tokens written to a cache that lives an hour or more. Default: the same as 'cache_write'."`
	AudioInput       *money.Amount `json:"audio_input,omitempty" doc:"The price of a million input tokens of audio. Default: the same as 'input'."`
	CachedAudioInput *money.Amount `json:"cached_audio_input,omitempty" doc:"The price of a million input tokens of audio read from a cache. Default: the same as 'cached_input'."`
	ImageInput       *money.Amount `json:"image_input,omitempty" doc:"The price of a million input tokens of images. Default: the same as 'input'."`
	VideoInput       *money.Amount `json:"video_input,omitempty" doc:"The price of a million input tokens of video. Default: the same as 'input'."`
	Output           *money.Amount `json:"output,omitempty" doc:"The price of a million output tokens. Default: free."`
	Reasoning        *money.Amount `json:"reasoning,omitempty" doc:"The price of a million output tokens of reasoning. Default: the same as 'output'."`
	AudioOutput      *money.Amount `json:"audio_output,omitempty" doc:"The price of a million output tokens of audio. Default: the same as 'output'."`
	ImageOutput      *money.Amount `json:"image_output,omitempty" doc:"The price of a million output tokens of images. Default: the same as 'output'."`
	VideoOutput      *money.Amount `json:"video_output,omitempty" doc:"The price of a million output tokens of video. Default: the same as 'output'."`
}

// Field returns the field that holds the price of a kind of token.
func (p *TokenPrices) Field(kind billing.Kind) **money.Amount {
	return [billing.Kinds]**money.Amount{
		billing.Input: &p.Input, billing.CachedInput: &p.CachedInput, billing.CachedAudioInput: &p.CachedAudioInput,
		billing.CacheWrite: &p.CacheWrite, billing.CacheWriteLong: &p.CacheWriteLong,
		billing.AudioInput: &p.AudioInput, billing.ImageInput: &p.ImageInput, billing.VideoInput: &p.VideoInput,
		billing.Output: &p.Output, billing.Reasoning: &p.Reasoning,
		billing.AudioOutput: &p.AudioOutput, billing.ImageOutput: &p.ImageOutput, billing.VideoOutput: &p.VideoOutput,
	}[kind]
}

// Threshold gives the prices of a call whose input is long. A price that it leaves out stays as it was.
type Threshold struct {
	InputTokens int64 `json:"input_tokens" doc:"These prices apply once all the input of a call, cached or not, is more than this many tokens."`
	TokenPrices
}

// Thresholds may be written as one threshold alone.
type Thresholds []Threshold

// MarshalJSON writes one threshold without a list around it.
func (t Thresholds) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]Threshold(t))
}

// UnmarshalJSON reads one threshold or a list.
func (t *Thresholds) UnmarshalJSON(data []byte) error { return Decode(data, t) }

// Weights say how much of a unit each kind of token takes.
type Weights struct {
	Input            *float64 `json:"input,omitempty" doc:"The weight of an input token. Default: '1'."`
	CachedInput      *float64 `json:"cached_input,omitempty" doc:"The weight of an input token read from a cache. Default: the same as 'input'."`
	CacheWrite       *float64 `json:"cache_write,omitempty" doc:"The weight of an input token written to a cache. Default: the same as 'input'."`
	CacheWriteLong   *float64 `json:"cache_write_long,omitempty" doc:"The weight of an input token written to a cache that lives an hour or more. Default: the same as 'cache_write'."`
	AudioInput       *float64 `json:"audio_input,omitempty" doc:"The weight of an input token of audio. Default: the same as 'input'."`
	CachedAudioInput *float64 `json:"cached_audio_input,omitempty" doc:"The weight of an input token of audio read from a cache. Default: the same as 'cached_input'."`
	ImageInput       *float64 `json:"image_input,omitempty" doc:"The weight of an input token of an image. Default: the same as 'input'."`
	VideoInput       *float64 `json:"video_input,omitempty" doc:"The weight of an input token of video. Default: the same as 'input'."`
	Output           *float64 `json:"output,omitempty" doc:"The weight of an output token. Default: '1'."`
	Reasoning        *float64 `json:"reasoning,omitempty" doc:"The weight of an output token of reasoning. Default: the same as 'output'."`
	AudioOutput      *float64 `json:"audio_output,omitempty" doc:"The weight of an output token of audio. Default: the same as 'output'."`
	ImageOutput      *float64 `json:"image_output,omitempty" doc:"The weight of an output token of an image. Default: the same as 'output'."`
	VideoOutput      *float64 `json:"video_output,omitempty" doc:"The weight of an output token of video. Default: the same as 'output'."`
}

// Of returns the weight of a kind of token, or nil if none is written.
func (w *Weights) Of(kind billing.Kind) *float64 { return *w.Field(kind) }

// Field returns the field that holds the weight of a kind of token.
func (w *Weights) Field(kind billing.Kind) **float64 {
	return [billing.Kinds]**float64{
		billing.Input: &w.Input, billing.CachedInput: &w.CachedInput, billing.CachedAudioInput: &w.CachedAudioInput,
		billing.CacheWrite: &w.CacheWrite, billing.CacheWriteLong: &w.CacheWriteLong,
		billing.AudioInput: &w.AudioInput, billing.ImageInput: &w.ImageInput, billing.VideoInput: &w.VideoInput,
		billing.Output: &w.Output, billing.Reasoning: &w.Reasoning,
		billing.AudioOutput: &w.AudioOutput, billing.ImageOutput: &w.ImageOutput, billing.VideoOutput: &w.VideoOutput,
	}[kind]
}
