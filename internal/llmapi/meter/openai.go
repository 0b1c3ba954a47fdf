package meter

import "github.com/spillway-gateway/spillway/internal/billing"

// openAICounts are the members of a usage object in OpenAI's APIs. Compatible servers mix the names of
// chat and Responses, and add their own, so all are read in both. The usual ones come first.
func openAICounts() []node {
	longWrites := count("ephemeral_1h_input_tokens", cacheWriteLongTokens)
	inputDetails := []node{
		count("cached_tokens", cachedTokens),
		count("audio_tokens", audioInputTokens),
		count("cache_write_tokens", cacheWriteTokens),
		count("image_tokens", imageInputTokens),
		count("video_tokens", videoInputTokens), // Qwen, OpenRouter
		in("cache_write_tokens_details", count("ttl_12h_tokens", cacheWriteLongTokens)),
		in("cached_tokens_details", count("audio_tokens", cachedAudioTokens), count("image_tokens", cachedImageTokens)),
		count("cache_read_input_tokens", cachedTokens),         // Perplexity
		count("cache_creation_input_tokens", cacheWriteTokens), // Perplexity, Qwen
		count("cache_creation_tokens", cacheWriteTokens),       // LiteLLM, as is the next
		in("cache_creation_token_details", longWrites),
	}
	outputDetails := []node{
		count("reasoning_tokens", reasoningTokens),
		count("audio_tokens", audioOutputTokens),
		count("image_tokens", imageOutputTokens),
	}
	return []node{
		count("prompt_tokens", inputTokens),
		count("completion_tokens", outputTokens),
		in("prompt_tokens_details", inputDetails...),
		in("completion_tokens_details", outputDetails...),
		count("input_tokens", inputTokens),
		count("output_tokens", outputTokens),
		in("input_tokens_details", inputDetails...),
		in("output_tokens_details", outputDetails...),

		count("prompt_cache_hit_tokens", cachedTokens), // DeepSeek
		count("num_cached_tokens", cachedTokens),       // Mistral, as is the next
		in("prompt_token_details", inputDetails...),
		count("cached_tokens", cachedTokens),           // Moonshot, Together
		count("cache_read_input_tokens", cachedTokens), // Databricks, as are the next three
		count("cache_creation_input_tokens", cacheWriteTokens),
		in("cache_creation", longWrites),
		count("reasoning_tokens", reasoningTokens),

		in("server_tool_use", serverToolCounts()...), // OpenRouter, as is the next
		in("server_tool_use_details", serverToolCounts()...),
		in("server_side_tool_usage_details", // xAI
			useCount("web_search_calls", billing.WebSearch), useCount("x_search_calls", billing.XSearch),
			useCount("file_search_calls", billing.FileSearch), useCount("code_interpreter_calls", billing.CodeExecution)),
		count("citation_tokens", toolInputTokens), // Perplexity, as are the rest
		useCount("num_search_queries", billing.WebSearch),
		at("search_context_size", roleSearchSize),
		in("tool_calls_details", in("search_web", useCount("invocation", billing.WebSearch))),
	}
}

func openAIUsage(c *counts) billing.Usage {
	u := c.asWritten()
	// Some providers leave thoughts out of the completion but not out of the total.
	unlisted := int64(c[totalTokens]) - u.Total()
	if unlisted > 0 && u.Input > 0 {
		if u.Output > 0 {
			u.Reasoning = max(u.Reasoning, unlisted)
		}
		u.Output += unlisted
	} else if c[toolInputTokens] > 0 {
		// Perplexity's research bills its citations and its reasoning, and has neither in any total.
		u.Input += int64(c[toolInputTokens])
		u.Output += u.Reasoning
	}
	return u
}
