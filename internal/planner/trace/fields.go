package trace

import "github.com/spillway-gateway/spillway/internal/billing"

// field is a thing that a column can hold.
type field int

const (
	// The user may name the column of any field up to lastNamable.
	fieldTime field = iota
	fieldInput
	fieldOutput
	fieldCached
	fieldCacheWrite
	fieldLatency
	fieldModel
	fieldID
	fieldEnd
	fieldRequests

	// The other counts of tokens.
	fieldCacheWriteShort
	fieldCacheWriteLong
	fieldCacheDetails // Bedrock's list of cache writes by their life
	fieldReasoning
	fieldThoughts  // Gemini's reasoning, which is not part of its output
	fieldToolInput // nor is this part of its input
	fieldAudioInput
	fieldCachedAudioInput
	fieldImageInput
	fieldVideoInput
	fieldAudioOutput
	fieldImageOutput
	fieldVideoOutput
	fieldTotal
	// These two are columns of no known name that seem to count cached tokens.
	fieldUnknownCached
	fieldUnknownCacheWrite

	// What other programs' logs say of a call.
	fieldAlias
	fieldStatus
	fieldError
	fieldProxyCacheHit
	fieldCallType
	fieldServiceTier
	fieldBatch
	fieldSampling

	// These are Spillway's own export's.
	fieldEstimatedInput
	fieldEnding
	fieldReason
	fieldService
	fieldAPI
	fieldPrincipal
	fieldPrincipalKind
	fieldModelAsked
	fieldWorkspace
	fieldGroups
	fieldTierAsked
	fieldRepeats
	fieldRegion
	fieldOtherModels

	// fieldUses is the first of one field for each billing.Use.
	fieldUses

	fields      = fieldUses + field(billing.UseKinds)
	lastNamable = fieldRequests
	noField     = field(-1)
)

var required = []field{fieldTime, fieldInput, fieldOutput}

// kindFields has the field that counts each kind of token.
var kindFields = [billing.Kinds]field{
	billing.Input: fieldInput, billing.CachedInput: fieldCached, billing.CachedAudioInput: fieldCachedAudioInput,
	billing.CacheWrite: fieldCacheWrite, billing.CacheWriteLong: fieldCacheWriteLong,
	billing.AudioInput: fieldAudioInput, billing.ImageInput: fieldImageInput, billing.VideoInput: fieldVideoInput,
	billing.Output: fieldOutput, billing.Reasoning: fieldReasoning,
	billing.AudioOutput: fieldAudioOutput, billing.ImageOutput: fieldImageOutput, billing.VideoOutput: fieldVideoOutput,
}

// Names that tell more than their field.
const (
	// bedrockLogInput is in Bedrock's invocation logs.
	bedrockLogInput = "input.input_token_count"
	// anthropicConsoleTime is in the CSV of Anthropic's console, whose rows are sums.
	anthropicConsoleTime = "usage_date_utc"
)

// uncachedInputNames are those of an input that leaves out cached tokens.
var uncachedInputNames = []string{bedrockLogInput, "uncached_input_tokens", "input_tokens_no_cache"}

// usualNames has Spillway's name for each field first. Of two that are filled in one row, the earlier wins.
// Each is also found inside the wrappers, as in response.usage.prompt_tokens.
var usualNames = withUseNames([fields][]string{
	fieldTime: {
		"time", "timestamp", "event_time", "request_time", "start_time", "starting_at", "created_at", "created",
		"create_time", "date_time", "ts", "timestamp_ms", "time_ms", "start_time_iso", anthropicConsoleTime, "date",
	},
	fieldInput: append([]string{
		"input_tokens", "prompt_tokens", "context_tokens", "input_length", "request_tokens", "input_token_count",
		"prompt_token_count",
	}, uncachedInputNames...),
	fieldOutput: {
		"output_tokens", "completion_tokens", "generated_tokens", "output_length", "response_tokens",
		"output_token_count", "candidates_token_count", "output.output_token_count",
	},
	fieldCached: {
		"cached_input_tokens", "cached_tokens", "input_cached_tokens", "cached_content_token_count",
		"prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "input_token_details.cache_read",
		"token_details.cache_read_input_tokens", "input.cache_read_input_token_count", "input_tokens_cache_read",
		"prompt_cache_hit_tokens", "num_cached_tokens", "cache_read_input_tokens", "cache_read_tokens",
	},
	fieldCacheWrite: {
		"cache_write_tokens", "input_cache_write_tokens",
		"prompt_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_creation_tokens",
		"input_tokens_details.cache_write_tokens", "input_token_details.cache_creation",
		"token_details.cache_creation_input_tokens", "input.cache_write_input_token_count",
		"cache_creation_input_tokens", "cache_write_input_tokens", "cache_creation_tokens",
	},
	fieldLatency: {"latency_ms", "duration_ms", "request_duration_ms", "execution_duration_ms"},
	fieldModel: {
		"model", "destination_model", "model_name", "model_version", "entity_name", "served_entity_name", "model_id",
	},
	fieldID:  {"request_id", "databricks_request_id", "message.id", "response.id", "id"},
	fieldEnd: {"end_time", "ending_at", "end_time_iso"},
	fieldRequests: {
		"requests", "num_model_requests", "api_requests", "metrics.api_requests", "request_count", "num_requests",
		"n_requests", "total_requests", "calls", "invocations",
	},

	fieldCacheWriteShort: {"cache_creation.ephemeral_5m_input_tokens", "input_tokens_cache_write_5m"},
	fieldCacheWriteLong: {
		"cache_write_long_tokens", "cache_creation.ephemeral_1h_input_tokens", "input_tokens_cache_write_1h",
		"prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens", "input_cache_write_12h_tokens",
	},
	fieldCacheDetails: {"cache_details"},
	fieldReasoning: {
		"reasoning_tokens", "completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens",
		"token_details.output_reasoning_tokens",
	},
	fieldThoughts:         {"thoughts_token_count"},
	fieldToolInput:        {"tool_use_prompt_token_count"},
	fieldAudioInput:       {"audio_input_tokens", "input_audio_tokens", "prompt_tokens_details.audio_tokens"},
	fieldCachedAudioInput: {"cached_audio_input_tokens", "input_cached_audio_tokens"},
	fieldImageInput:       {"image_input_tokens", "input_image_tokens"},
	fieldVideoInput:       {"video_input_tokens", "prompt_tokens_details.video_tokens"},
	fieldAudioOutput:      {"audio_output_tokens", "output_audio_tokens", "completion_tokens_details.audio_tokens"},
	fieldImageOutput:      {"image_output_tokens", "output_image_tokens"},
	fieldVideoOutput:      {"video_output_tokens"},
	fieldTotal:            {"total_tokens", "total_token_count"},

	fieldAlias:  {"model_group", "endpoint_name", "deployment", "deployment_name", "served_entity_id"},
	fieldStatus: {"status_code", "http_status", "status", "success"},
	fieldError: {
		"error_code", "error_information.error_code", "error.type", "error.status", "error.message", "error_str", "error",
	},
	fieldProxyCacheHit: {"cache_hit", "cache_status"},
	fieldCallType:      {"call_type", "api_type"},
	fieldServiceTier:   {"service_tier", "invocation_metadata.service_tier", "usage_type"},
	fieldBatch:         {"batch"},
	fieldSampling:      {"sampling_fraction"},

	fieldEstimatedInput: {"estimated_input_tokens"},
	fieldEnding:         {"ending"},
	fieldReason:         {"reason"},
	fieldService:        {"service"},
	fieldAPI:            {"api"},
	fieldPrincipal:      {"principal"},
	fieldPrincipalKind:  {"principal_kind"},
	fieldModelAsked:     {"model_asked"},
	fieldWorkspace:      {"workspace"},
	fieldGroups:         {"groups"},
	fieldTierAsked:      {"tier_asked"},
	fieldRepeats:        {"repeats"},
	fieldRegion:         {"region"},
	fieldOtherModels:    {"other_models"},

	fieldUses + field(billing.WebSearch): {"server_tool_use.web_search_requests", "web_search_count"},
})

// withUseNames adds the names that the uses have in Spillway's export.
func withUseNames(names [fields][]string) [fields][]string {
	for use := range billing.UseKinds {
		f := fieldUses + field(use)
		names[f] = append([]string{"uses." + use.String()}, names[f]...)
	}
	return names
}

// wrappers are the objects that logs put a response or its usage in, folded. Of two that start alike,
// the longer comes first.
var wrappers = []string{
	"usagemetadata", "usageobject", "usage", "additionalusagevalues", "tokenusage", "metadata", "hiddenparams",
	"metrics", "response", "result", "message", "body", "outputoutputbodyjson", "jsonpayload", "properties",
	"attributes", "genai",
}

// opaque are the parts of a row that hold what a caller sent, or prices. Nothing in them is read.
var opaque = []string{
	"messages", "request", "proxyserverrequest", "inputinputbodyjson", "tags", "fixedtags", "requesttags",
	"price", "costbreakdown", "modelmapinformation", "metadatamodelmapinformation", "metadatacostbreakdown",
	"metadatarequestermetadata", "metadataspendlogsmetadata",
}

func (f field) String() string { return usualNames[f][0] }

// isCache reports whether f counts tokens that were read from a cache or written to one.
func (f field) isCache() bool {
	switch f {
	case fieldCached, fieldCacheWrite, fieldCacheWriteLong, fieldUnknownCached, fieldUnknownCacheWrite:
		return true
	}
	return false
}
