package meter

import "github.com/spillway-gateway/spillway/internal/billing"

// report is what the provider has said of the call's tokens.
type report struct {
	counts  counts // the last whole usage object that was not all zeros
	pending counts // the one that is open
	isBad   bool   // the open one has a number that cannot be a count

	isLatest bool // no text has come since counts
	isFinal  bool // counts came at a point where providers give final figures

	// statesInput is set once a usage object has had a count of input, be it 0.
	statesInput bool
	// isZero is set while the last word on the call is a usage object that is all zeros.
	isZero bool

	seconds  uint32 // of a recording that was heard
	region   string
	modality modalityCount
}

// Usage returns the provider's final counts if they were seen and can be believed. Otherwise it returns
// an estimate from the request and the text so far, which is never below the provider's running counts.
func (m *Meter) Usage() (u billing.Usage, estimated bool) {
	if m.options.Free || (!m.format.isByThePiece && m.reportsZero()) {
		return billing.Usage{}, false
	}
	if m.format.isByThePiece {
		return m.pieceUsage()
	}
	u = m.format.usage(&m.report.counts)
	others := m.parts.list.applyTo(&u, m.format.partsExceedUsage)
	if u.Input == 0 {
		u.Input = m.options.EstimatedInput
		estimated = true
	}

	reasoningBytes := max(m.textBytes[reasoningText], m.textBytes[reasoningCopyText])
	textSeen := EstimateTokens(m.textBytes[answerText] + reasoningBytes)
	outputSeen := textSeen + m.media.tokens()
	isFinal := m.report.isLatest && (m.report.isFinal || m.done)
	omitsOutput := u.Output == 0 && outputSeen > 0
	if !isFinal || omitsOutput {
		u.Output = max(u.Output, outputSeen)
		u.Reasoning = max(u.Reasoning, EstimateTokens(reasoningBytes))
		m.estimateMedia(&u)
		estimated = true
	} else if m.countsOneChoice(&u, textSeen) {
		m.countEveryChoice(&u, textSeen)
		estimated = true
	}

	fitParts(&u)
	u.SetOthers(m.parts.addImageTool(&u, others))
	m.countUses(&u, isFinal)
	u.Region = m.report.region
	return u, estimated
}

// reportsZero reports whether a call that ended well was said to have used nothing, as when a provider
// answers from a cache of its own, or only runs the next step of a program. Before the end, zeros may be
// placeholders.
func (m *Meter) reportsZero() bool {
	if !m.report.isZero {
		return false
	}
	isFinished := m.done || (m.bodyEnded && m.sawFinishReason)
	hasCounts := m.report.counts != (counts{}) || m.parts.list != nil || m.tools.statesAny()
	return isFinished && !m.failed && !hasCounts
}

func (m *Meter) beginUsage() {
	r := &m.report
	m.event.hasUsage = true
	r.pending, r.isBad = counts{}, false
	if m.format.usageIsPartial {
		r.pending = r.counts
	}
}

func (m *Meter) sawCount(which counter, number []byte) {
	n, isPossible := parseCount(number)
	switch {
	case !isPossible:
		m.report.isBad = true
	case m.parts.isOpen:
		m.parts.open.set(which, n, false)
	default:
		m.report.pending.set(which, n, m.format.usageIsPartial)
		m.report.statesInput = m.report.statesInput || which == inputTokens
	}
}

func (m *Meter) endUsage(rank usageRank) {
	r := &m.report
	if r.isBad {
		m.parts.beginList()
		return
	}
	if r.pending == (counts{}) {
		m.event.usageIsZero = r.statesInput
		return
	}
	if rank == secondaryUsage && m.event.usageWasTaken {
		return
	}
	// A server that gives no input beside its output means that it has nothing to add.
	if !r.pending.hasInput() {
		r.pending.copyInput(&r.counts)
	}
	r.counts = r.pending
	m.event.usageWasTaken = true
}

// noteReport takes from an event that has ended how far its usage can be trusted.
func (m *Meter) noteReport(e *event) {
	if e.usageIsZero {
		m.report.isZero = e.hasFinishReason || !e.hasText || !m.options.Streamed
	}
	if !e.usageWasTaken {
		return
	}
	// Counts that come with more text are running totals, unless the same event ends the text.
	followsText := m.sawFinishReason || (m.format.usageEventHasNoChoices && !e.hasChoices)
	m.report.isLatest = true
	m.report.isFinal = e.hasFinishReason || e.isError || (followsText && !e.hasText)
}

func (r *report) sawRegion(name []byte) {
	switch string(name) {
	case "global", "not_available":
		r.region = ""
	case "us":
		r.region = "us" // with no allocation
	default:
		r.region = plainName(lowerCase(name, maxRegionName))
	}
}

// modalityCount is the open entry of one of Gemini's lists of tokens by modality, or of Converse's by cache life.
type modalityCount struct {
	tokens                    uint32
	isAudio, isImage, isVideo bool
	isLongCache               bool
}

// sawModality takes a name, or the number that Vertex can send in its place. The pages of a document are
// charged as images.
func (c *modalityCount) sawModality(name []byte) {
	switch string(name) {
	case "AUDIO", "4":
		c.isAudio = true
	case "IMAGE", "2", "DOCUMENT", "5":
		c.isImage = true
	case "VIDEO", "3":
		c.isVideo = true
	case "1h":
		c.isLongCache = true
	}
}

// endModality takes the counter that the entry's list is for: that of audio, or of long cache writes.
func (r *report) endModality(audio counter) {
	entry := r.modality
	r.modality = modalityCount{}
	which := audio
	if entry.isImage {
		which++
	} else if entry.isVideo {
		which += 2
	}
	if entry.isAudio || entry.isImage || entry.isVideo || entry.isLongCache {
		r.pending[which] = min(r.pending[which]+entry.tokens, maxCount)
	}
}
