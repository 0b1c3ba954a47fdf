package meter

import (
	"bytes"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// generatedMedia counts the images, the recording and the video of an answer.
type generatedMedia struct {
	images int64
	// imageEvents are those that carry an image's item in a stream: one as it begins, one as it ends.
	imageEvents int64
	// recording and video are set once for the answer, because a stream sends them in many pieces.
	recording, video bool
}

func (g *generatedMedia) tokens() int64 {
	count := g.images + (g.imageEvents+1)/2
	if g.recording {
		count++
	}
	if g.video {
		count++
	}
	return count * MediaTokens
}

// estimateMedia gives the media that were seen their own kinds, which cost more than text. An image that a
// hosted tool made is a use instead.
func (m *Meter) estimateMedia(u *billing.Usage) {
	if m.media.recording {
		u.AudioOutput = max(u.AudioOutput, MediaTokens)
	}
	if m.media.video {
		u.VideoOutput = max(u.VideoOutput, MediaTokens)
	}
	if !m.format.hasImageTool && !m.tools.ranCode {
		u.ImageOutput = max(u.ImageOutput, m.media.images*MediaTokens)
	}
}

// sawMediaType takes the type of what was counted as an image when it began.
func (g *generatedMedia) sawMediaType(mediaType []byte) {
	switch {
	case bytes.HasPrefix(mediaType, []byte("audio")):
		g.recording = true
	case bytes.HasPrefix(mediaType, []byte("video")):
		g.video = true
	default:
		return
	}
	g.images = max(0, g.images-1)
}

func (m *Meter) sawItemType(itemType []byte) {
	// Reasoning and tools show that the model is at work, though they may have no text for minutes.
	if string(itemType) != m.format.openingItemType {
		m.event.hasOutput = true
	}
	m.tools.sawItemType(itemType)
	isImage := m.tools.item.isTool && m.tools.item.use == billing.Image
	if !isImage {
		return
	}
	if m.options.Streamed {
		m.media.imageEvents++
	} else {
		m.media.images++
	}
}

// sawAudioDelta takes the type of an event whose delta is base64. If the delta came first, it was counted as text.
func (m *Meter) sawAudioDelta() {
	m.textBytes[answerText] -= m.event.textBytes
	m.event.textBytes = 0
	m.event.isAudio = true
	m.media.recording = true
}
