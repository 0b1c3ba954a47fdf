package ledger

import (
	"maps"
	"slices"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// OtherUsage is the kinds of usage that most calls have none of. billing.Usage says what each is a part of.
type OtherUsage struct {
	CacheWriteLongTokens   int64 `json:"cache_write_long_tokens"`
	AudioInputTokens       int64 `json:"audio_input_tokens"`
	CachedAudioInputTokens int64 `json:"cached_audio_input_tokens"`
	AudioOutputTokens      int64 `json:"audio_output_tokens"`
	ImageInputTokens       int64 `json:"image_input_tokens"`
	ImageOutputTokens      int64 `json:"image_output_tokens"`
	VideoInputTokens       int64 `json:"video_input_tokens"`
	VideoOutputTokens      int64 `json:"video_output_tokens"`
	// Uses counts what is charged by the piece, such as web_search.
	Uses map[string]int64 `json:"uses"`
}

// otherKinds are in the order of their sums, from sumOtherTokens on.
var otherKinds = [...]billing.Kind{
	billing.CacheWriteLong, billing.AudioInput, billing.CachedAudioInput, billing.AudioOutput,
	billing.ImageInput, billing.ImageOutput, billing.VideoInput, billing.VideoOutput,
}

// tokens returns the field of each of otherKinds.
func (o *OtherUsage) tokens() [len(otherKinds)]*int64 {
	return [...]*int64{
		&o.CacheWriteLongTokens, &o.AudioInputTokens, &o.CachedAudioInputTokens, &o.AudioOutputTokens,
		&o.ImageInputTokens, &o.ImageOutputTokens, &o.VideoInputTokens, &o.VideoOutputTokens,
	}
}

// Counts returns each figure that is not 0, under the name of its field or its use.
func (o *OtherUsage) Counts() map[string]int64 {
	all := counts(maps.Clone(o.Uses))
	for i, n := range o.tokens() {
		if *n > 0 {
			all.add(otherKinds[i].String()+"_tokens", *n)
		}
	}
	return all
}

// addedTo returns u with o's tokens and uses.
func (o *OtherUsage) addedTo(u billing.Usage) billing.Usage {
	for i, n := range o.tokens() {
		*u.Count(otherKinds[i]) = *n
	}
	for name, n := range o.Uses {
		if use, known := billing.UseNamed(name); known {
			u.Uses[use] += n
		}
	}
	return u
}

// SetUsage records what the call used. It allocates only for uses and other models.
func (c *Call) SetUsage(u *billing.Usage) {
	c.InputTokens, c.CachedInputTokens, c.CacheWriteTokens = u.Input, u.CachedInput, u.CacheWrite
	c.OutputTokens, c.ReasoningTokens, c.Region = u.Output, u.Reasoning, u.Region
	for i, field := range c.tokens() {
		*field = *u.Count(otherKinds[i])
	}
	var uses counts
	for use, n := range u.Uses {
		if n > 0 {
			uses.add(billing.Use(use).String(), n)
		}
	}
	c.Uses, c.OtherModels = uses, tokensByModel(u.Others())
}

func tokensByModel(others []billing.ModelUsage) map[string]map[string]int64 {
	if len(others) == 0 {
		return nil
	}
	byModel := map[string]map[string]int64{}
	for i := range others {
		tokens := counts(byModel[others[i].Model])
		for kind := range billing.Kinds {
			if n := *others[i].Usage.Count(kind); n > 0 {
				tokens.add(kind.String(), n)
			}
		}
		byModel[others[i].Model] = tokens
	}
	return byModel
}

// Usage is the reverse of SetUsage.
func (c *Call) Usage() billing.Usage {
	u := c.addedTo(billing.Usage{
		Input: c.InputTokens, CachedInput: c.CachedInputTokens, CacheWrite: c.CacheWriteTokens,
		Output: c.OutputTokens, Reasoning: c.ReasoningTokens, Region: c.Region,
	})
	if len(c.OtherModels) == 0 {
		return u
	}
	others := make([]billing.ModelUsage, len(c.OtherModels))
	for i, model := range slices.Sorted(maps.Keys(c.OtherModels)) {
		others[i].Model = model
		for kind := range billing.Kinds {
			*others[i].Usage.Count(kind) = c.OtherModels[model][kind.String()]
		}
	}
	u.SetOthers(others)
	return u
}

// Usage returns the calls' tokens and uses, added up.
func (f *Figures) Usage() billing.Usage {
	return f.addedTo(billing.Usage{
		Input: f.InputTokens, CachedInput: f.CachedInputTokens, CacheWrite: f.CacheWriteTokens,
		Output: f.OutputTokens, Reasoning: f.ReasoningTokens,
	})
}
