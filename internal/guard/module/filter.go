//go:build wasip1

// Command module is the packages guard and bypass as Proxy-Wasm filters. `go generate ./xds` builds it.
// Each of Envoy's workers has one instance for both. This file hands each of Envoy's callbacks to the right one.
package main

import "time"

// plugin is a kind of filter.
type plugin struct {
	// root is Envoy's id for the plugin's latest configuration.
	root uint32
	// now counts that one's ticks, which spares each call a question to Envoy.
	now time.Duration
}

var guards, bypasses plugin

// tickPeriod is the step of a plugin's now.
const tickPeriod = 250 * time.Millisecond

// isBypass has the ids of the configurations, and says which kind each is.
var isBypass = map[uint32]bool{}

// createdBypass is the kind of the latest filter. Envoy gives a filter the request's headers as soon as it has created it.
var createdBypass bool

// onConfigure knows the guard by its having no settings.
//
//go:wasmexport proxy_on_configure
func onConfigure(root, settingsSize uint32) (ok uint32) {
	isBypass[root] = settingsSize > 0
	if isBypass[root] {
		bypasses.root = root
		openParking()
	} else {
		guards.root = root
	}
	setTickPeriod(uint32(tickPeriod.Milliseconds()))
	return 1
}

//go:wasmexport proxy_on_context_create
func onCreate(_, root uint32) { createdBypass = isBypass[root] }

//go:wasmexport proxy_on_request_headers
func onRequestHeaders(id, _, _ uint32) action {
	if createdBypass {
		joinBypass(id)
	} else {
		watchAttempt(id)
	}
	return proceed
}

//go:wasmexport proxy_on_response_headers
func onResponseHeaders(id, _, end uint32) action {
	if a := attempts[id]; a != nil {
		return a.onHeaders(id, end != 0)
	}
	if e := entrances[id]; e != nil {
		e.onHeaders(id)
	}
	return proceed
}

//go:wasmexport proxy_on_response_body
func onResponseBody(id, buffered, end uint32) action {
	if e := entrances[id]; e != nil {
		return e.onBody(id, buffered, end != 0)
	}
	if a := attempts[id]; a != nil {
		return a.onBody(id, buffered, end != 0)
	}
	if a := abridgements[id]; a != nil {
		return a.onBody(id, buffered, end != 0)
	}
	return proceed
}

//go:wasmexport proxy_on_tick
func onTick(root uint32) {
	switch root {
	case guards.root:
		guards.now += tickPeriod
		releaseOverdue()
	case bypasses.root:
		bypasses.now += tickPeriod
		fileIdleReceipts()
	}
}

// onLog comes when a call has ended, just before Envoy's access log reports on it.
//
//go:wasmexport proxy_on_log
func onLog(id uint32) {
	if e := entrances[id]; e != nil {
		e.fileLastReceipt()
	}
}

//go:wasmexport proxy_on_delete
func onDelete(id uint32) {
	forgetAttempt(id)
	endAbridging(id)
	delete(entrances, id)
}
