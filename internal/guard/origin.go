package guard

import (
	"strconv"
	"strings"
)

// Origin is a value of HeaderLane: a lane's id, and for a pool also the try's number and the
// replica's id, with spaces between.
type Origin struct {
	Lane, Replica string
	// Try is 0 if Envoy does not have the lane as a pool.
	Try int
}

// ParseOrigin reads a value of HeaderLane.
func ParseOrigin(text string) (o Origin) {
	o.Lane, text, _ = strings.Cut(text, " ")
	if text != "" {
		text, o.Replica, _ = strings.Cut(text, " ")
		o.Try, _ = strconv.Atoi(text)
	}
	return o
}
