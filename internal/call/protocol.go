package call

// This file has the names that xds, extproc and ratelimit must agree on. They do not import each other.

// Headers that Spillway's parts pass to each other through Envoy. No client can set or see them.
const (
	// HeaderService picks the service's route.
	HeaderService = "x-spillway-service"
	// HeaderMostBytes says how long translation may make a request, where that is far more than its own length.
	HeaderMostBytes = "x-spillway-most-bytes"
	// HeaderWrittenFor names the lane that the request is fit for as it stands.
	HeaderWrittenFor = "x-spillway-written-for"
	// HeaderCall names the call that an ext_proc stream is for, unless the call begins with that stream.
	HeaderCall = "x-spillway-call"
	// MetadataAffinity has Routing.Affinity in the rate-limit service's reply.
	MetadataAffinity = "affinity"
	// TagReplica has the replica's id in Envoy's report of an attempt on a pool.
	TagReplica = "replica"
)

// HeaderRequestID carries the call's id to the rate-limit service, the provider and the client.
const HeaderRequestID = "x-request-id"

// Descriptor is the key of the rate-limit descriptor whose value is a call's id.
const Descriptor = "spillway_call"
