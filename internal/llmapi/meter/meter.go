// Package meter reads a model's response as it passes: its usage, its tier, and whether it ended properly.
// Each API's responses are described by a Format, in a file named for the API.
//
// It stands apart from llmapi because the guard links it into Envoy, which compiles all that the guard
// links at every start. So it knows nothing of requests, and imports as little as it can.
package meter

import (
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/llmapi/eventstream"
	"github.com/spillway-gateway/spillway/internal/llmapi/jsonscan"
	"github.com/spillway-gateway/spillway/internal/llmapi/sse"
)

// Options is what a Meter needs to know of a call.
type Options struct {
	// Streamed is set for a stream of events, as opposed to one JSON value.
	Streamed bool
	// EstimatedInput stands in for the input tokens if the provider gives none.
	EstimatedInput int64
	// Expected is what the request says of the usage. A format that is by the piece needs it for Usage.
	Expected *billing.Usage
	// Opaque is set for a body that is neither JSON nor events, such as a recording.
	Opaque bool
	// HideUsage leaves out the event that has only usage, for a client that did not ask for it.
	HideUsage bool
	// Free is set for a call that uses no tokens, such as one that counts them.
	Free bool

	// Choices is how many answers the call asks for over all its Prompts, and MaxOutput its maximum over
	// them all, if that is above 0.
	Choices, Prompts, MaxOutput int64
	// Searches is set if the call asks for a web search that its answer may not show.
	Searches bool
	// SearchSize is the use that each of its web searches is.
	SearchSize billing.Use
}

// Meter reads a response in memory that does not grow with it, and with the same result however it is
// cut into chunks. It is not safe for concurrent use.
//
// A stream goes through the framer, which gives each event's data to the JSON scanner; any other body goes
// straight to the scanner. Both call back (handlers.go), which fills in event. What an event says of the
// whole answer is taken when it ends.
type Meter struct {
	format  *Format
	options Options
	framer  sse.Framer
	frames  eventstream.Reader
	json    jsonscan.Pusher
	event   event

	Progress
	parts parts
	tools toolUses
	media generatedMedia
	speed billing.Tier
	noted []Noted
	// roles are those of the nodes that have had a value.
	roles roleSet

	problem        Problem
	problemIsWhole bool

	begun     bool // an event before any error had output, or ended the answer
	done      bool
	bodyEnded bool
	failed    bool
}

// event is what has been seen of the current SSE event or top-level JSON object.
type event struct {
	isWhole   bool // its JSON has closed
	isLast    bool // it says that it ends the answer
	isPing    bool
	isOpening bool
	isAudio   bool
	isError   bool

	hasOutput       bool // text, or anything else that the model produced
	hasText         bool
	hasChoices      bool
	hasFinishReason bool
	hasUsage        bool
	usageWasTaken   bool
	usageIsZero     bool
	hasItem         bool // of the output, which may be a tool's

	textBytes int64
}

// IsStream reports whether a content-type is that of a stream of events, in either form.
func IsStream(contentType string) bool {
	return sse.IsContentType(contentType) || eventstream.IsContentType(contentType)
}

// New returns a meter for a response. The body must not be compressed.
func New(format *Format, options Options) *Meter {
	m := &Meter{}
	m.Reset(format, options)
	return m
}

// Reset makes m as New does, for another response.
func (m *Meter) Reset(format *Format, options Options) {
	*m = Meter{format: format, options: options}
	m.framer.Handler = eventHandler{m}
	m.beginDocument()
}

func (m *Meter) beginDocument() { m.json.Reset(m.format.shape, jsonHandler{m}) }

// Write reads the next chunk; end says that it is the last. If changed is true, the client gets out
// in place of chunk; out may be empty, and is valid until the next Write. chunk is not retained.
func (m *Meter) Write(chunk []byte, end bool) (out []byte, changed bool) {
	m.bodyEnded = end
	if m.options.Opaque || m.format.isOpaque {
		m.writeOpaque(chunk, end)
		return nil, false
	}
	if m.options.Streamed && m.format.streamsFrames {
		return m.frames.Write(chunk, m.readFrame)
	}
	if m.options.Streamed {
		return m.framer.Write(chunk, end)
	}
	m.json.Write(chunk)
	return nil, false
}

// IsSkipping is jsonscan.Pusher.IsSkipping, for a body that is one JSON value.
func (m *Meter) IsSkipping() bool { return m.json.IsSkipping() }

// Events returns the number of whole SSE data events, pings apart, or of whole top-level JSON objects.
func (m *Meter) Events() int { return m.events }

// Done reports whether the answer's own end was seen, after which the usage is final. Gemini's SSE
// streams have no such end.
func (m *Meter) Done() bool { return m.done }

// Failed reports whether the response carried an error in spite of its status.
func (m *Meter) Failed() bool { return m.failed }

// Begun reports whether output, or a proper end with none, came before any error. The events with which a
// provider opens a stream before the model has produced anything do not count.
func (m *Meter) Begun() bool {
	if m.begun || m.problemIsWhole {
		return m.begun
	}
	return m.event.hasOutput || m.done
}

// ServedNothing reports whether a 200 was an error with no output and no usage: an attempt that failed.
func (m *Meter) ServedNothing() bool {
	usage, estimated := m.Usage()
	return m.failed && estimated && (usage.Output == 0 || !m.Begun())
}

// Truncated reports, once the body has ended, whether it stopped with no sign of a proper end.
func (m *Meter) Truncated() bool {
	endedProperly := m.done || m.failed || (m.options.Streamed && m.sawFinishReason)
	return !endedProperly
}

// OnDemand reports whether the answer says outright that it is billed per token, as Vertex's do.
func (m *Meter) OnDemand() bool { return m.onDemand }

func (m *Meter) sawEventType(name []byte) {
	t := findEventType(m.format.eventTypes, name)
	if t == nil {
		t = findEventType(commonEventTypes, name)
	}
	if t == nil {
		return
	}
	m.event.isLast = m.event.isLast || t.isLast
	m.event.isPing = m.event.isPing || t.isPing
	m.event.isOpening = m.event.isOpening || t.isOpening
	if t.isError {
		m.sawError()
	}
	if t.isAudio {
		m.sawAudioDelta()
	}
}

func (m *Meter) sawFinish(reason []byte) {
	m.event.hasFinishReason = true
	m.choices.finished++
	switch string(reason) {
	case "length", "MAX_TOKENS":
		m.choices.reachedMaximum = true
	case "error":
		m.sawError()
	}
}

func (m *Meter) sawError() { m.failed, m.event.isError = true, true }

// noteProgress takes from an event that has ended whether the answer has begun, or has failed first.
func (m *Meter) noteProgress(e *event) {
	if m.problemIsWhole {
		return
	}
	isLaterType := (m.format.openingItemType != "" || m.format.everyEventIsOutput) && !e.isOpening && !e.isPing
	goesOn := !e.isError && (isLaterType || e.hasFinishReason || e.isLast)
	m.begun = m.begun || e.hasOutput || goesOn
	m.problemIsWhole = e.isError
	if !e.isError {
		// Other events have fields with the same names.
		m.problem = Problem{}
	}
}

func (m *Meter) endEvent() {
	e := m.event
	m.event = event{}
	m.noteProgress(&e)
	if !e.isPing {
		m.events++
	}
	m.sawFinishReason = m.sawFinishReason || e.hasFinishReason
	m.done = m.done || (e.isLast && e.isWhole)
	if e.hasText {
		m.choices.textEvents++
	}
	if e.hasItem {
		m.tools.endItemEvent(e.isOpening)
	}
	if e.hasUsage {
		m.noteReport(&e)
	}
}
