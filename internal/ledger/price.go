package ledger

import (
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
)

// Price is the rates that were applied, per million tokens. Those that are nil were not stated, and
// so were the same as their parent kind's.
type Price struct {
	Input       money.Amount `json:"input"`
	CachedInput money.Amount `json:"cached_input"`
	CacheWrite  money.Amount `json:"cache_write"`
	Output      money.Amount `json:"output"`

	CachedAudioInput *money.Amount `json:"cached_audio_input,omitempty"`
	CacheWriteLong   *money.Amount `json:"cache_write_long,omitempty"`
	AudioInput       *money.Amount `json:"audio_input,omitempty"`
	ImageInput       *money.Amount `json:"image_input,omitempty"`
	VideoInput       *money.Amount `json:"video_input,omitempty"`
	Reasoning        *money.Amount `json:"reasoning,omitempty"`
	AudioOutput      *money.Amount `json:"audio_output,omitempty"`
	ImageOutput      *money.Amount `json:"image_output,omitempty"`
	VideoOutput      *money.Amount `json:"video_output,omitempty"`
}

// PriceOf returns a row's record of the rates that were applied, or nil if none were.
func PriceOf(rates *money.Rates) *Price {
	if rates == nil {
		return nil
	}
	stated := func(kind billing.Kind) *money.Amount {
		if !rates.IsStated[kind] {
			return nil
		}
		return &rates.PerMillion[kind]
	}
	r := &rates.PerMillion
	return &Price{
		Input: r[billing.Input], CachedInput: r[billing.CachedInput], CacheWrite: r[billing.CacheWrite],
		Output:           r[billing.Output],
		CachedAudioInput: stated(billing.CachedAudioInput), CacheWriteLong: stated(billing.CacheWriteLong),
		AudioInput: stated(billing.AudioInput), ImageInput: stated(billing.ImageInput),
		Reasoning:   stated(billing.Reasoning),
		AudioOutput: stated(billing.AudioOutput), ImageOutput: stated(billing.ImageOutput),
		VideoInput: stated(billing.VideoInput), VideoOutput: stated(billing.VideoOutput),
	}
}

// rates are in the order in which stored ids hash them, so a new one goes last.
func (p *Price) rates() [billing.Kinds]*money.Amount {
	return [...]*money.Amount{
		&p.Input, &p.CachedInput, &p.CacheWrite, &p.Output, p.CachedAudioInput, p.CacheWriteLong, p.AudioInput,
		p.ImageInput, p.Reasoning, p.AudioOutput, p.ImageOutput, p.VideoInput, p.VideoOutput,
	}
}
