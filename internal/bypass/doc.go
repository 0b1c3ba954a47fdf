// Package bypass lets a stream's ordinary events go to the client without a trip to Spillway, which would cost
// more than all else that Envoy does for them. They are metered inside Envoy, by the same meter compiled to Wasm.
// This package has the rules, and knows nothing of calls, gRPC or Envoy's ABI. guard/module runs it.
// The package abridge uses the same two filters for large answers that are no streams.
//
//	provider -> entrance -> ext_proc filter for events -> exit -> client
//	               |                   |                   ^
//	               |                Spillway               |
//	               +----------- ordinary events -----------+
//
// The answer is Spillway's. It sees the headers and the first events, and decides all that there is to decide.
// When its reply to a chunk leaves nothing open, the reply carries a Lease: the place in the body, the meter's
// bookmark, and how the lane's secrets begin. The entrance takes a lease only if its place is the end of all that
// has come so far. Then nothing is on its way to or from Spillway, and no event can overtake another.
//
// Under a lease, a chunk takes the bypass if it is whole ordinary events (see meter.Bookmark) with no sign of a
// secret. Any other chunk ends the lease and goes to Spillway, behind a Receipt for what has passed. So Spillway
// still sees, before the client does, every error, secret, id of stored state, event to hide, and the end.
// Its meter goes on from the receipt as if it had read everything.
//
// A lease also ends with the first chunk after its Term, which shows Spillway that the stream is not quiet. So a
// keep-alive comes no later than it would without a bypass, and at most a Term sooner. It falls between events,
// since only whole ones pass.
//
// When a stream breaks off or stands still, no chunk can carry the receipt. It then comes with the report of
// Envoy's access log, which a broken call waits for in any case.
//
// Both sides must be the same build, since a lease is the meter's own fields. Header sees to that.
//
// If the module is absent or has failed, Envoy leaves both filters out and every chunk goes to Spillway. The
// streams that it had when it failed are cut, as they are if Envoy dies. Their last receipts are then lost, so the
// time since the last news of a lease is charged at the lane's usual speed.
package bypass
