package extproc

import (
	"strconv"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// checkTranslation has the call find its lanes of other APIs, and makes room for what those would get.
func (x *exchange) checkTranslation(req *llmapi.Request, body []byte) *llmapi.Error {
	// Every route buffers xds.rewriteSlack beyond the length that it was picked for, which is more than this.
	const withinSlack = 32 << 10
	growth := x.call.CheckTranslation(req, body)
	if growth <= withinSlack {
		return nil
	}
	mostBytes := len(body) + growth
	if !x.upload.grow(int64(mostBytes)) {
		return errNoRoom
	}
	x.headers, x.body.mayGrow = x.headers.set(call.HeaderMostBytes, strconv.Itoa(mostBytes)), true
	return nil
}

// sendTranslated gives Envoy a request that is written for a lane of another API, in place of the client's body.
func (x *exchange) sendTranslated(headers edit, lane *catalog.Lane, written *call.Written) error {
	headers = headers.forLane(x.call, lane).sentTo(x.call, lane, written.Path, written.Body, nil)
	return x.body.sendReplaced(x.stream, headers.set(call.HeaderWrittenFor, lane.ID), written.Body)
}
