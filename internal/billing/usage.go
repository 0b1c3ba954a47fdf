package billing

// Usage is what one call used, the same whatever the API. Its counts of tokens form two trees, in which
// each is a part of the one above it and shares no token with those beside it:
//
//	Input                       Output
//	  CachedInput                 Reasoning
//	    CachedAudioInput          AudioOutput
//	  CacheWrite                  ImageOutput
//	    CacheWriteLong            VideoOutput
//	  AudioInput
//	  ImageInput
//	  VideoInput
//
// Prices depend on the size of a call, so a sum of several calls' usage cannot be priced.
type Usage struct {
	Input, CachedInput, CacheWrite, Output, Reasoning int64
	// CacheWriteLong was written to a cache that lives an hour or more.
	CacheWriteLong int64
	// AudioInput, ImageInput and VideoInput were not read from a cache.
	AudioInput, ImageInput, VideoInput, CachedAudioInput int64
	AudioOutput, ImageOutput, VideoOutput                int64

	Uses Uses
	// Region is where the call had to be served, if the provider charges for that choice.
	Region string
	// others is behind a pointer so that the usual Usage is comparable, and needs no allocation.
	others *[]ModelUsage
}

// ModelUsage is the tokens of a second model that worked on a call, such as an advisor.
type ModelUsage struct {
	Model string
	Usage Usage
}

// DefaultImageModel is what OpenAI's image tool uses when it names no model.
const DefaultImageModel = "gpt-image-1"

// FreshInput is the input that was neither read from nor written to a cache.
func (u Usage) FreshInput() int64 { return max(0, u.Input-u.CachedInput-u.CacheWrite) }

// Total is what TPM counts.
func (u Usage) Total() int64 { return u.Input + u.Output }

// IsZero reports whether the call used nothing at all.
func (u *Usage) IsZero() bool { return u.Total() == 0 && u.Uses == Uses{} }

// Count returns the field that counts a kind of token, its parts included.
func (u *Usage) Count(kind Kind) *int64 { return u.counts()[kind] }

func (u *Usage) counts() [Kinds]*int64 {
	return [Kinds]*int64{
		Input: &u.Input, CachedInput: &u.CachedInput, CachedAudioInput: &u.CachedAudioInput,
		CacheWrite: &u.CacheWrite, CacheWriteLong: &u.CacheWriteLong,
		AudioInput: &u.AudioInput, ImageInput: &u.ImageInput, VideoInput: &u.VideoInput,
		Output: &u.Output, Reasoning: &u.Reasoning,
		AudioOutput: &u.AudioOutput, ImageOutput: &u.ImageOutput, VideoOutput: &u.VideoOutput,
	}
}

// Split returns the tokens of each kind without its parts, so that every token is counted once.
// Where parts claim more than their whole has, the later kinds give way.
func (u *Usage) Split() [Kinds]int64 {
	var split [Kinds]int64
	split[Input], split[Output] = max(0, u.Input), max(0, u.Output)
	// Every call is split several times, and this is several times faster than a loop over counts.
	take := func(part Kind, tokens int64) {
		if tokens > 0 {
			split[part] = min(tokens, split[part.Parent()])
			split[part.Parent()] -= split[part]
		}
	}
	take(CachedInput, u.CachedInput)
	take(CachedAudioInput, u.CachedAudioInput)
	take(CacheWrite, u.CacheWrite)
	take(CacheWriteLong, u.CacheWriteLong)
	take(AudioInput, u.AudioInput)
	take(ImageInput, u.ImageInput)
	take(VideoInput, u.VideoInput)
	take(Reasoning, u.Reasoning)
	take(AudioOutput, u.AudioOutput)
	take(ImageOutput, u.ImageOutput)
	take(VideoOutput, u.VideoOutput)
	return split
}

// Add adds the tokens and the uses of more, but not its region or its list of other models.
func (u *Usage) Add(more *Usage) {
	counts := u.counts()
	for kind, count := range more.counts() {
		*counts[kind] += *count
	}
	for use, count := range more.Uses {
		u.Uses[use] += count
	}
}

// Others returns what other models than the endpoint's used. Their tokens are included in u's counts.
func (u *Usage) Others() []ModelUsage {
	if u.others == nil {
		return nil
	}
	return *u.others
}

// SetOthers says which of u's tokens were other models'.
func (u *Usage) SetOthers(others []ModelUsage) {
	u.others = nil
	if len(others) > 0 {
		u.others = new(others)
	}
}

// Own returns u without the tokens of other models.
func (u *Usage) Own() Usage {
	own := *u
	own.others = nil
	for _, other := range u.Others() {
		for kind := range Kinds {
			count := own.Count(kind)
			*count = max(0, *count-*other.Usage.Count(kind))
		}
	}
	return own
}

// Weights give each kind of token a factor.
type Weights [Kinds]float64

// Of returns the weighted sum of the tokens that the endpoint's own model used.
func (w *Weights) Of(u Usage) float64 {
	if u.others != nil {
		u = u.Own()
	}
	var sum float64
	for kind, tokens := range u.Split() {
		sum += w[kind] * float64(tokens)
	}
	return sum
}
