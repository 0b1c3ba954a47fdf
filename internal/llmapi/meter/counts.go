package meter

import (
	"strconv"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
)

// counter names one number in a provider's usage object.
type counter uint8

// Those of the input come first. Each counter of audio is followed by that of images, and then that of video.
const (
	inputTokens counter = iota
	cachedTokens
	cacheWriteTokens
	cacheWriteLongTokens
	audioInputTokens // cached or not, as are the next two
	imageInputTokens
	videoInputTokens
	cachedAudioTokens
	cachedImageTokens
	cachedVideoTokens
	outputTokens
	reasoningTokens
	audioOutputTokens
	imageOutputTokens
	videoOutputTokens
	totalTokens
	toolInputTokens

	counters
)

// maxCount is the largest count that is believed. No call comes near it.
const maxCount = 1_000_000_000

// counts is a usage object as its provider wrote it.
type counts [counters]uint32

// parseCount reads a number, and reports whether it is a possible count.
func parseCount(number []byte) (count uint32, isPossible bool) {
	if n, ok := parseDigits(number); ok {
		return n, true
	}
	isCutShort := len(number) == jsonscan.MaxToken
	n, err := strconv.ParseFloat(string(number), 64)
	isInRange := number[0] != '-' && n <= maxCount // which NaN is not
	if isCutShort || err != nil || !isInRange {
		return 0, false
	}
	return uint32(n), true
}

// parseDigits reads the usual count, several times faster than strconv. Nine digits stay below maxCount.
func parseDigits(number []byte) (n uint32, ok bool) {
	for _, c := range number {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + uint32(c-'0')
	}
	return n, len(number) <= 9
}

// set records a count. Without overwrite the largest one stays, since a counter has several names, of
// which a provider may leave some at zero.
func (c *counts) set(which counter, n uint32, overwrite bool) {
	if overwrite || n > c[which] {
		c[which] = n
	}
}

func (c *counts) hasInput() bool {
	return c[inputTokens] > 0 || c[cachedTokens] > 0 || c[cacheWriteTokens] > 0
}

func (c *counts) copyInput(from *counts) { copy(c[:outputTokens], from[:]) }

// asWritten returns the counts in the form that most APIs have them, where each total includes its parts.
func (c *counts) asWritten() billing.Usage {
	return billing.Usage{
		Input:            int64(c[inputTokens]),
		CachedInput:      int64(c[cachedTokens]),
		CachedAudioInput: int64(c[cachedAudioTokens]),
		CacheWrite:       int64(c[cacheWriteTokens]),
		CacheWriteLong:   int64(c[cacheWriteLongTokens]),
		AudioInput:       int64(c[audioInputTokens]) - int64(c[cachedAudioTokens]),
		ImageInput:       int64(c[imageInputTokens]) - int64(c[cachedImageTokens]),
		VideoInput:       int64(c[videoInputTokens]) - int64(c[cachedVideoTokens]),
		Output:           int64(c[outputTokens]),
		Reasoning:        int64(c[reasoningTokens]),
		AudioOutput:      int64(c[audioOutputTokens]),
		ImageOutput:      int64(c[imageOutputTokens]),
		VideoOutput:      int64(c[videoOutputTokens]),
	}
}

// fitParts cuts each part of u to what its whole has room for.
func fitParts(u *billing.Usage) {
	fit := func(part *int64, room int64) int64 {
		*part = max(0, min(*part, room))
		return room - *part
	}
	fresh := fit(&u.CacheWrite, fit(&u.CachedInput, u.Input))
	fit(&u.VideoInput, fit(&u.ImageInput, fit(&u.AudioInput, fresh)))
	fit(&u.CachedAudioInput, u.CachedInput)
	fit(&u.CacheWriteLong, u.CacheWrite)
	fit(&u.VideoOutput, fit(&u.ImageOutput, fit(&u.AudioOutput, u.Output)))
}
