// Package call is a live call, from its headers to its ledger row. It knows nothing of gRPC or of
// Envoy's types.
//
// Envoy tells Spillway of one call on up to four kinds of gRPC stream, each served by a goroutine of
// its own. They find the Call in the Registry by its id, and meet under its lock.
//
//	listener's ext_proc   Begin, Metered, Identify, Prepare ... Answered or EnvoyReplied ... End
//	rate-limit service    Admit
//	cluster's ext_proc    AttemptFailed and Attempt, for each lane but the one that Prepare guessed
//	access log            BrokeAfter and ReplicaSilent, at any time
//
// For server-sent events a second filter of the listener takes over from Answered on.
//
// Any ext_proc stream may also Refuse. A call moves through these phases, and only forward. It may
// skip any but the last.
//
//	reading      The request is arriving. Nothing is held.
//	prepared     Prepare has checked it and guessed its lane, with a dry run that takes nothing.
//	dispatched   Admit has taken the hold and any slot. Each attempt moves them to its own lane.
//	closed       The call was refused, or its answer has ended. Its slot is free, and its hold has been
//	             replaced by what it used, unless it broke off.
//	recorded     The row has been built, once, and the call has left the Registry.
//
// From dispatched on, NoteRunning gives the ledger a provisional row, in case the process is killed (provisional.go).
//
// The steps are in admit.go, attempts.go, answer_begin.go, answer.go, answer_end.go, settle.go, end.go and
// row.go, in the order in which a call takes them.
//
// Answered returns the call's Answer, which meters the response and says what the client gets of it.
// It closes the call before the last byte is let go, so that the client's next call sees this one.
// The guard has judged every earlier attempt; the Answer judges this one with the same code (screen.go),
// and may give the client a more useful error than the lane's own (failure.go).
//
// The listener's stream ends alike when the client leaves and when the provider breaks off, but the two
// are charged differently. So a call that broke off keeps its hold after End, until BrokeAfter names the side
// or a short wait has passed.
//
// Streams race, and any of them may be lost. These hold in every order of events:
//
//   - End is the only step that must come. After it a metered call has exactly one row.
//   - By then every hold and slot has been returned, and the buckets were charged what the row says.
//   - A step that does not follow from the phase changes nothing. If it would let traffic pass, it is refused.
//
// The lock is held while a call waits for a slot, for the counter store, and for a lookup of its stored
// state. Only the same call's own streams wait behind it, and never the access log, which all calls share.
package call
