// Package abridge keeps the bulk of a large whole answer inside Envoy. Most of a batch of embeddings or of an image
// is numbers or base64, which the meter only skips, and which would cost more to carry to Spillway than all else
// in the call. This package has the rules, and knows nothing of calls, gRPC or Envoy's ABI. guard/module runs it.
//
//	provider -> entrance -> ext_proc filter for events -> exit -> client
//	               |                   |                   ^
//	               |                Spillway               |
//	               +------------ skipped runs -------------+
//
// The bypass's entrance reads each chunk with the same meter as Spillway. It holds back every long run of bytes
// that the meter skips, and leaves a mark in its place. Spillway gets what is left, in order, and treats it like any
// body: it meters the same usage, screens errors and settles before the end is let go. The exit then puts each run
// back in place of its mark.
//
// Spillway asks for this with a Permit, which says how the lane's secrets begin. From the chunk in which one
// begins, nothing is held back, so Spillway sees all that it has to redact.
//
// Text is not skipped, since the meter measures it. Spillway reads it several times faster than the module does.
//
// If the module fails, Envoy cuts the calls that it had, so nobody takes a part of an answer for the whole.
package abridge
