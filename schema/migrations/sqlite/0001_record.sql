-- Times are milliseconds since 1970, by the database's clock unless a comment says otherwise.

-- One row. Every writer locks it first, which makes positions dense and commit-ordered.
CREATE TABLE meta (
    version BIGINT NOT NULL,
    -- The oldest schema version whose programs may still use this database.
    oldest_user BIGINT NOT NULL,
    head BIGINT NOT NULL,
    head_stamp BIGINT NOT NULL,
    -- The record feed begins after this. Events before it stay for as long as their run does.
    horizon BIGINT NOT NULL,
    horizon_stamp BIGINT NOT NULL,
    log_head BIGINT NOT NULL
);

-- The log. A run's attempts and junctions are read from its events.
CREATE TABLE events (
    pos INTEGER PRIMARY KEY,
    -- Random for each commit, and part of the cursor.
    stamp BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    run_id BIGINT,
    -- A hash of the run's id and the event's.
    identity_key BIGINT,
    -- For a step, attempt * 2^32 + its position. For a start or an ending, minus the attempt.
    slot BIGINT,
    -- 0 for an event that came too late to be sent live.
    is_news BIGINT NOT NULL,
    body TEXT NOT NULL,
    input TEXT
);
CREATE INDEX events_by_identity ON events (run_id, identity_key);
CREATE INDEX events_by_slot ON events (run_id, slot, pos) WHERE slot IS NOT NULL;

CREATE TABLE runs (
    -- The position of the run's first event.
    id INTEGER PRIMARY KEY,
    external_id TEXT NOT NULL UNIQUE,
    train TEXT NOT NULL,
    state TEXT NOT NULL,
    parent TEXT,
    unlisted BIGINT NOT NULL,
    -- JSON: what the rules for late and repeated events need to know.
    course TEXT NOT NULL,
    -- 0 for a run without a lease.
    lease_ms BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    cancel_requested BIGINT NOT NULL,
    -- By the publisher's clock: microseconds, milliseconds and microseconds.
    started_us BIGINT,
    ended_at BIGINT,
    duration_us BIGINT,
    -- The duration on a logarithmic scale, for percentiles.
    duration_bin BIGINT,
    -- The current attempt's events.
    start_pos BIGINT NOT NULL,
    progress_pos BIGINT,
    end_pos BIGINT,
    last_pos BIGINT NOT NULL
);
CREATE INDEX runs_by_train ON runs (train, id);
CREATE INDEX runs_by_state ON runs (state, id);
CREATE INDEX runs_by_parent ON runs (parent, id) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE run_tags (
    -- KEY:VALUE, as filters spell it. Either half may hold a colon, hence the key's length.
    label TEXT NOT NULL,
    key_length BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    PRIMARY KEY (label, run_id)
) WITHOUT ROWID;
CREATE INDEX run_tags_by_run ON run_tags (run_id);

-- Keyed by the run's own id, since a line may arrive before the run's first event.
CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    external_id TEXT NOT NULL,
    identity_key BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX logs_by_run ON logs (external_id, id);
CREATE INDEX logs_by_identity ON logs (identity_key);

CREATE TABLE manifests (
    train TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE revocations (
    -- token:HASH, jti:ID or subject:NAME.
    name TEXT PRIMARY KEY,
    revoked_at BIGINT NOT NULL,
    -- When the token would have expired anyway.
    keep_until BIGINT
);
