-- The columns are explained in ../sqlite/0001_record.sql.

CREATE TABLE meta (
    version BIGINT NOT NULL,
    oldest_user BIGINT NOT NULL,
    head BIGINT NOT NULL,
    head_stamp BIGINT NOT NULL,
    horizon BIGINT NOT NULL,
    horizon_stamp BIGINT NOT NULL,
    log_head BIGINT NOT NULL
);

CREATE TABLE events (
    pos BIGINT PRIMARY KEY,
    stamp BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    run_id BIGINT,
    identity_key BIGINT,
    slot BIGINT,
    is_news BIGINT NOT NULL,
    body TEXT NOT NULL,
    input TEXT
);
CREATE INDEX events_by_identity ON events (run_id, identity_key);
CREATE INDEX events_by_slot ON events (run_id, slot, pos) WHERE slot IS NOT NULL;

CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    external_id TEXT COLLATE "C" NOT NULL UNIQUE,
    train TEXT COLLATE "C" NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    parent TEXT COLLATE "C",
    unlisted BIGINT NOT NULL,
    course TEXT NOT NULL,
    lease_ms BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    cancel_requested BIGINT NOT NULL,
    started_us BIGINT,
    ended_at BIGINT,
    duration_us BIGINT,
    duration_bin BIGINT,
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
    label TEXT COLLATE "C" NOT NULL,
    key_length BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    PRIMARY KEY (label, run_id)
);
CREATE INDEX run_tags_by_run ON run_tags (run_id);

CREATE TABLE logs (
    id BIGINT PRIMARY KEY,
    external_id TEXT COLLATE "C" NOT NULL,
    identity_key BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX logs_by_run ON logs (external_id, id);
CREATE INDEX logs_by_identity ON logs (identity_key);

CREATE TABLE manifests (
    train TEXT COLLATE "C" PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE revocations (
    name TEXT COLLATE "C" PRIMARY KEY,
    revoked_at BIGINT NOT NULL,
    keep_until BIGINT
);
