package call

import (
	"encoding/binary"
	"time"

	"github.com/spillway-gateway/spillway/internal/llmapi/sse"
)

// QuietCheck is how often to ask an Answer whether it IsQuiet. A stream is silent for twice that at most,
// which is well below what a load balancer bears with.
const QuietCheck = 5 * time.Second

// lastSent follows what the client is given of a stream.
type lastSent struct {
	// bytes has the last four, with the newest lowest.
	bytes uint32
	// sinceCheck is set if there have been any since IsQuiet was last asked.
	sinceCheck bool
	// at is when there last were any. It is kept only for a translated stream.
	at time.Time
}

func (s *lastSent) add(out []byte) {
	for _, b := range out[max(0, len(out)-4):] {
		s.bytes, s.sinceCheck = s.bytes<<8|uint32(b), true
	}
}

func (s *lastSent) endsAnEvent() bool {
	var last [4]byte
	binary.BigEndian.PutUint32(last[:], s.bytes)
	return sse.EndsInBlankLine(last[:])
}

// IsQuiet reports whether a stream has had nothing since this was last asked, and can take a keep-alive now.
// That is only after an event: Envoy cuts a stream that is given bytes before its body has begun.
func (a *Answer) IsQuiet() bool {
	hadBytes := a.sent.sinceCheck
	a.sent.sinceCheck = false
	isUnderWay := a.stream && a.headersSent && !a.settled
	// A translation is made of whole events, and its lane's body may have begun with none.
	isBetweenEvents := a.sent.endsAnEvent() || (a.isTranslatedStream() && a.received > 0)
	return !hadBytes && isUnderWay && isBetweenEvents
}

// leastRelayedQuiet keeps the pieces of an event, and the events that have no translation, from each
// becoming a keep-alive.
const leastRelayedQuiet = time.Second

// RelaysKeepAlive reports whether the client is to get a keep-alive in place of out, which Write has just returned.
// A lane's own keep-alives have no translation, and the client's API may not even have their form.
func (a *Answer) RelaysKeepAlive(out []byte) bool {
	if !a.isTranslatedStream() || a.holding || a.settled {
		return false
	}
	now := time.Now()
	relays := len(out) == 0 && now.Sub(a.sent.at) >= leastRelayedQuiet
	if relays || len(out) > 0 {
		a.sent.at, a.sent.sinceCheck = now, true
	}
	return relays
}

// isTranslatedStream reports whether the client gets server-sent events that are made of the lane's stream.
func (a *Answer) isTranslatedStream() bool {
	return a.translator != nil && a.translator.IsStream() && a.stream && !a.hasFailed && !a.sendsFrames()
}
