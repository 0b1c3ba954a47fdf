package billing

// Kind is a kind of token that can have a price and a weight of its own. Usage shows how they nest.
type Kind uint8

// The kinds. Each comes after the one that it is a part of. Their numbers are not stable: store names.
const (
	Input Kind = iota
	CachedInput
	CachedAudioInput
	CacheWrite
	CacheWriteLong
	AudioInput
	ImageInput
	VideoInput
	Output
	Reasoning
	AudioOutput
	ImageOutput
	VideoOutput

	// Kinds is how many there are.
	Kinds
)

var kinds = [Kinds]struct {
	name   string
	parent Kind
}{
	Input:            {"input", Input},
	CachedInput:      {"cached_input", Input},
	CachedAudioInput: {"cached_audio_input", CachedInput},
	CacheWrite:       {"cache_write", Input},
	CacheWriteLong:   {"cache_write_long", CacheWrite},
	AudioInput:       {"audio_input", Input},
	ImageInput:       {"image_input", Input},
	VideoInput:       {"video_input", Input},
	Output:           {"output", Output},
	Reasoning:        {"reasoning", Output},
	AudioOutput:      {"audio_output", Output},
	ImageOutput:      {"image_output", Output},
	VideoOutput:      {"video_output", Output},
}

// String returns the kind's key in a price.
func (k Kind) String() string { return kinds[k].name }

// Parent returns the kind that k is a part of, whose price and weight it takes if it has none.
// Input and Output are their own parents.
func (k Kind) Parent() Kind { return kinds[k].parent }

// IsOutput reports whether k is Output or a part of it.
func (k Kind) IsOutput() bool { return k >= Output }
