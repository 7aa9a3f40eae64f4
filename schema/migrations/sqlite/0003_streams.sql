-- Runs' streams.

-- `src/event/stream/mod.rs` has the body's format, which includes the latest bytes.
CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    run_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- The one that created it.
    attempt BIGINT NOT NULL,
    expires_at BIGINT,
    body BLOB NOT NULL,
    UNIQUE (run_id, name)
);
CREATE INDEX streams_by_expiry ON streams (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE stream_pieces (
    stream BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (stream, ends_at)
);

-- The ids of the streams that each recent commit changed, for the other hubs.
CREATE TABLE stream_changes (
    revision INTEGER PRIMARY KEY,
    writer BIGINT NOT NULL,
    body BLOB NOT NULL
);
