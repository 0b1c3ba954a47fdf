PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE schema_versions (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO schema_versions VALUES(1,0,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(2,1,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(3,2,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(4,3,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(5,4,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(6,5,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(7,6,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(8,7,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(9,8,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(10,9,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(11,10,1,'2027-01-04 05:56:31');
INSERT INTO schema_versions VALUES(12,11,1,'2027-01-04 05:56:31');
CREATE TABLE ledger_callers (
    id             BIGINT PRIMARY KEY,
    principal      TEXT NOT NULL,
    principal_kind TEXT NOT NULL,
    workspace      TEXT NOT NULL,
    group_names    TEXT NOT NULL -- JSON
, key_id TEXT NOT NULL DEFAULT '', fixed_tags TEXT NOT NULL DEFAULT 'null');
INSERT INTO ledger_callers VALUES(-544203753592186084,'ana','user','default','null','yry2rastg22h','{"job":"index","team":"research"}');
CREATE TABLE ledger_outcomes (
    id          BIGINT PRIMARY KEY,
    service     TEXT NOT NULL,
    endpoint    TEXT NOT NULL,
    tier        TEXT NOT NULL,
    tier_asked  TEXT NOT NULL,
    spilled     BOOLEAN NOT NULL,
    status      BIGINT NOT NULL,
    ending      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    rule        TEXT NOT NULL,
    shadow_rule TEXT NOT NULL,
    estimated   BOOLEAN NOT NULL,
    currency    TEXT NOT NULL
, model TEXT NOT NULL DEFAULT '', unpriced TEXT NOT NULL DEFAULT 'null', lanes TEXT NOT NULL DEFAULT 'null');
INSERT INTO ledger_outcomes VALUES(-3975510420199101674,'chat','east','standard','reserved',1,200,'complete','lane_resting','','',0,'USD','glm','["image"]','[{"endpoint":"east","tier":"standard","result":"served"},{"endpoint":"pool","tier":"reserved","result":"resting"}]');
CREATE TABLE ledger_details (
    id       BIGINT PRIMARY KEY,
    api      TEXT NOT NULL,
    stream   BOOLEAN NOT NULL,
    model    TEXT NOT NULL,
    attempts TEXT NOT NULL, -- JSON
    price    TEXT NOT NULL  -- JSON
);
INSERT INTO ledger_details VALUES(-670857154037378659,'chat',0,'glm','[{"endpoint":"east","tier":"standard","status":200}]','{"input":"0.6","cached_input":"0.1","cache_write":"0.75","output":"2.2","video_input":"3","video_output":"17.5"}');
CREATE TABLE ledger_calls (
    time_us                BIGINT NOT NULL,
    request_id             TEXT  NOT NULL,
    caller_id              BIGINT NOT NULL,
    outcome_id             BIGINT NOT NULL,
    detail_id              BIGINT NOT NULL,
    estimated_input_tokens BIGINT NOT NULL,
    input_tokens           BIGINT NOT NULL,
    cached_input_tokens    BIGINT NOT NULL,
    cache_write_tokens     BIGINT NOT NULL,
    output_tokens          BIGINT NOT NULL,
    reasoning_tokens       BIGINT NOT NULL,
    cost_micros            BIGINT, -- the cost is cost_micros / 10^6 + cost_picos / 10^12; null if unpriced
    cost_picos             BIGINT,
    latency_us             BIGINT NOT NULL,
    first_token_us         BIGINT NOT NULL,
    tags                   TEXT, repeats BIGINT NOT NULL DEFAULT 0, model_asked TEXT, unit_us BIGINT NOT NULL DEFAULT 0, other_usage TEXT, -- JSON
    PRIMARY KEY (time_us, request_id)
) WITHOUT ROWID;
INSERT INTO ledger_calls VALUES(1798880460000000,'01a2d5a1-7ce0-7000-b8fc-2058ca87592b',-544203753592186084,-3975510420199101674,-670857154037378659,990,1000,200,100,90,7,250000,0,1500250,120500,'{"job":"index","team":"research"}',0,'alias',1500000,'{"cache_write_long_tokens":10,"audio_input_tokens":11,"cached_audio_input_tokens":12,"audio_output_tokens":13,"image_input_tokens":14,"image_output_tokens":15,"video_input_tokens":16,"video_output_tokens":17,"uses":{"image":1,"web_search":2},"other_models":{"advisor":{"input":70,"output":9}},"region":"us"}');
INSERT INTO ledger_calls VALUES(1798880520000000,'01a2d5a2-6740-7000-b8fc-2058ca87592b',-544203753592186084,-3975510420199101674,-670857154037378659,990,1000,200,100,90,7,250000,0,1500250,120500,'{"job":"index","team":"research"}',0,'alias',1500000,'{"cache_write_long_tokens":10,"audio_input_tokens":11,"cached_audio_input_tokens":12,"audio_output_tokens":13,"image_input_tokens":14,"image_output_tokens":15,"video_input_tokens":16,"video_output_tokens":17,"uses":{"image":1,"web_search":2},"other_models":{"advisor":{"input":70,"output":9}},"region":"us"}');
CREATE TABLE ledger_receipts (
    id BIGINT PRIMARY KEY
);
INSERT INTO ledger_receipts VALUES(3627947102636891289);
CREATE TABLE ledger_journal (
    id    BIGINT PRIMARY KEY,
    cells BYTEA NOT NULL
);
CREATE TABLE ledger_rollups (
    grain_us BIGINT NOT NULL,
    family   BIGINT NOT NULL,
    start_us BIGINT NOT NULL,
    part     BIGINT NOT NULL,
    cells    BYTEA NOT NULL,
    PRIMARY KEY (grain_us, family, start_us, part)
);
INSERT INTO ledger_rollups VALUES(3600000000,11,1798880400000000,0,X'010000000000000000162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f1011020003a3020103ef01011305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(60000000,11,1798880460000000,0,X'010000000000000000162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f1011000003a3020103ef01011305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(86400000000,11,1798848000000000,0,X'010000000000000000162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f101180040003a3020103ef01011305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(86400000000,12,1798848000000000,0,X'011c1bb4c5919972f8162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f101180040000001305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(3600000000,12,1798880400000000,0,X'011c1bb4c5919972f8162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f1011020000001305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(60000000,12,1798880460000000,0,X'011c1bb4c5919972f8162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f1011000000001305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(86400000000,13,1798848000000000,0,X'011c1bb4c5919972f8162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f10118004217b226a6f62223a22696e646578222c227465616d223a227265736561726368227d00001305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(3600000000,13,1798880400000000,0,X'011c1bb4c5919972f8162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f101102217b226a6f62223a22696e646578222c227465616d223a227265736561726368227d00001305696d616765010a7765625f73656172636802');
INSERT INTO ledger_rollups VALUES(60000000,13,1798880460000000,0,X'011c1bb4c5919972f8162b2b035626d4c800120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f101100217b226a6f62223a22696e646578222c227465616d223a227265736561726368227d00001305696d616765010a7765625f73656172636802');
CREATE TABLE ledger_horizon (
    id      BIGINT PRIMARY KEY,
    time_us BIGINT NOT NULL
);
INSERT INTO ledger_horizon VALUES(2,1798866000000000);
CREATE TABLE alerts (
    occurrence TEXT PRIMARY KEY,
    id         TEXT NOT NULL,   -- what the webhook sees
    until_us   BIGINT NOT NULL, -- when the occurrence is over
    due_us     BIGINT NOT NULL, -- the earliest time of the next try
    tries      BIGINT NOT NULL,
    sent       BOOLEAN NOT NULL
);
CREATE TABLE state_records (
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    revision BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);
CREATE TABLE audit_log (
    id          BIGINT PRIMARY KEY,
    time_us     BIGINT NOT NULL,
    actor       TEXT NOT NULL,
    action      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    before_json TEXT NOT NULL,
    after_json  TEXT NOT NULL
);
CREATE TABLE console_sessions (
    token_sha256 TEXT PRIMARY KEY,
    holder_json  TEXT NOT NULL,
    expires_us   BIGINT NOT NULL
);
CREATE TABLE stored_ids (
    id        BYTEA NOT NULL,
    owner     BIGINT NOT NULL,
    endpoint  BIGINT NOT NULL,  -- where it was made
    account   BIGINT NOT NULL,  -- that endpoint's at the time
    model     BIGINT NOT NULL,
    seed      BIGINT NOT NULL,  -- of the conversation that made it
    is_owned  BOOLEAN NOT NULL, -- false where the principal only uses it, and others may too
    expires_s BIGINT NOT NULL,
    PRIMARY KEY (id, owner)
) WITHOUT ROWID;
CREATE TABLE ledger_versioned_journal (
    id    BIGINT PRIMARY KEY,
    cells BYTEA NOT NULL
);
INSERT INTO ledger_versioned_journal VALUES(3627947102636891289,X'011c1bb4c5919972f8162b2b035626d4c880a48d93a8829903120100e807c801645a07008088a5a9a307e0c65b0a0b0c0d0e0f101100217b226a6f62223a22696e646578222c227465616d223a227265736561726368227d03a3020103ef01011305696d616765010a7765625f73656172636802');
CREATE TABLE console_submissions (
    id      TEXT PRIMARY KEY,
    sender  TEXT NOT NULL,   -- a principal, or empty for a browser that is not signed in
    sent_us BIGINT NOT NULL,
    outcome BYTEA            -- encrypted with a key that only the browser has; null while the form is at work
);
CREATE TABLE sign_ins (
    principal   TEXT PRIMARY KEY,
    revision    BIGINT NOT NULL,
    time_us     BIGINT NOT NULL,
    workspace   TEXT NOT NULL,
    group_names TEXT NOT NULL -- JSON
);
CREATE TABLE key_uses (
    key_id  TEXT PRIMARY KEY,
    time_us BIGINT NOT NULL
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('schema_versions',12);
CREATE INDEX state_records_revision ON state_records (revision);
CREATE INDEX stored_ids_expiry ON stored_ids (expires_s);
CREATE INDEX console_submissions_sender ON console_submissions (sender, sent_us);
CREATE INDEX console_submissions_age ON console_submissions (sent_us);
CREATE INDEX sign_ins_revision ON sign_ins (revision);
CREATE VIEW calls AS
SELECT c.request_id, c.time_us,
    strftime('%Y-%m-%d %H:%M:%f', c.time_us / 1000 / 1000.0, 'unixepoch') AS time,
    CASE WHEN c.cost_micros IS NOT NULL
        THEN printf('%d.%06d%06d', c.cost_micros / 1000000, c.cost_micros % 1000000, c.cost_picos) END AS cost,
    c.cost_micros, c.cost_picos, o.currency, d.price,
    o.service, d.api, d.stream, p.principal, p.principal_kind, p.group_names, p.workspace, c.tags,
    o.status, o.ending, d.attempts, o.endpoint, d.model, o.tier, o.tier_asked, o.spilled,
    o.reason, o.rule, o.shadow_rule,
    c.estimated_input_tokens, c.input_tokens, c.cached_input_tokens, c.cache_write_tokens,
    c.output_tokens, c.reasoning_tokens, o.estimated,
    c.latency_us / 1000.0 AS latency_ms, c.first_token_us / 1000.0 AS first_token_ms,
    c.repeats, coalesce(c.model_asked, o.service) AS model_asked, p.key_id, p.fixed_tags,
    coalesce(CAST(c.other_usage ->> 'cache_write_long_tokens' AS BIGINT), 0) AS cache_write_long_tokens,
    coalesce(CAST(c.other_usage ->> 'audio_input_tokens' AS BIGINT), 0) AS audio_input_tokens,
    coalesce(CAST(c.other_usage ->> 'cached_audio_input_tokens' AS BIGINT), 0) AS cached_audio_input_tokens,
    coalesce(CAST(c.other_usage ->> 'audio_output_tokens' AS BIGINT), 0) AS audio_output_tokens,
    coalesce(CAST(c.other_usage ->> 'image_input_tokens' AS BIGINT), 0) AS image_input_tokens,
    coalesce(CAST(c.other_usage ->> 'image_output_tokens' AS BIGINT), 0) AS image_output_tokens,
    c.other_usage ->> 'uses' AS uses, c.other_usage ->> 'other_models' AS other_models,
    coalesce(c.other_usage ->> 'region', '') AS region, c.unit_us / 1000000.0 AS unit_seconds, o.unpriced,
    coalesce(c.other_usage ->> 'refused_for', '') AS refused_for, o.lanes,
    coalesce(CAST(c.other_usage ->> 'video_input_tokens' AS BIGINT), 0) AS video_input_tokens,
    coalesce(CAST(c.other_usage ->> 'video_output_tokens' AS BIGINT), 0) AS video_output_tokens
FROM ledger_calls c
JOIN ledger_callers p ON p.id = c.caller_id
JOIN ledger_outcomes o ON o.id = c.outcome_id
JOIN ledger_details d ON d.id = c.detail_id;
COMMIT;
