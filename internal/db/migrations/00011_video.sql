-- The view gains the tokens of video.
-- PostgreSQL keeps the grants on a view that is replaced, and the views that are built on it.
{{if .SQLite}}DROP VIEW calls;
CREATE{{else}}CREATE OR REPLACE{{end}} VIEW calls AS
SELECT c.request_id, c.time_us,
{{- if .SQLite}}
    strftime('%Y-%m-%d %H:%M:%f', c.time_us / 1000 / 1000.0, 'unixepoch') AS time,
    CASE WHEN c.cost_micros IS NOT NULL
        THEN printf('%d.%06d%06d', c.cost_micros / 1000000, c.cost_micros % 1000000, c.cost_picos) END AS cost,
{{- else}}
    timestamptz 'epoch' + c.time_us * interval '1 microsecond' AS time,
    c.cost_micros * 0.000001 + c.cost_picos * 0.000000000001 AS cost,
{{- end}}
    c.cost_micros, c.cost_picos, o.currency, d.price,
    o.service, d.api, d.stream, p.principal, p.principal_kind, p.group_names, p.workspace, c.tags,
    o.status, o.ending, d.attempts, o.endpoint, d.model, o.tier, o.tier_asked, o.spilled,
    o.reason, o.rule, o.shadow_rule,
    c.estimated_input_tokens, c.input_tokens, c.cached_input_tokens, c.cache_write_tokens,
    c.output_tokens, c.reasoning_tokens, o.estimated,
    c.latency_us / 1000.0 AS latency_ms, c.first_token_us / 1000.0 AS first_token_ms,
    c.repeats, coalesce(c.model_asked, o.service) AS model_asked, p.key_id, p.fixed_tags,
{{- $usage := "c.other_usage"}}{{if not .SQLite}}{{$usage = "c.other_usage::json"}}{{end}}
    coalesce(CAST({{$usage}} ->> 'cache_write_long_tokens' AS BIGINT), 0) AS cache_write_long_tokens,
    coalesce(CAST({{$usage}} ->> 'audio_input_tokens' AS BIGINT), 0) AS audio_input_tokens,
    coalesce(CAST({{$usage}} ->> 'cached_audio_input_tokens' AS BIGINT), 0) AS cached_audio_input_tokens,
    coalesce(CAST({{$usage}} ->> 'audio_output_tokens' AS BIGINT), 0) AS audio_output_tokens,
    coalesce(CAST({{$usage}} ->> 'image_input_tokens' AS BIGINT), 0) AS image_input_tokens,
    coalesce(CAST({{$usage}} ->> 'image_output_tokens' AS BIGINT), 0) AS image_output_tokens,
    {{$usage}} ->> 'uses' AS uses, {{$usage}} ->> 'other_models' AS other_models,
    coalesce({{$usage}} ->> 'region', '') AS region, c.unit_us / 1000000.0 AS unit_seconds, o.unpriced,
    coalesce({{$usage}} ->> 'refused_for', '') AS refused_for, o.lanes,
    coalesce(CAST({{$usage}} ->> 'video_input_tokens' AS BIGINT), 0) AS video_input_tokens,
    coalesce(CAST({{$usage}} ->> 'video_output_tokens' AS BIGINT), 0) AS video_output_tokens
FROM ledger_calls c
JOIN ledger_callers p ON p.id = c.caller_id
JOIN ledger_outcomes o ON o.id = c.outcome_id
JOIN ledger_details d ON d.id = c.detail_id;
