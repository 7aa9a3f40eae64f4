-- The SQLite file of this name explains the tables.

CREATE TABLE streams (
    id BIGINT PRIMARY KEY,
    run_id BIGINT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    attempt BIGINT NOT NULL,
    expires_at BIGINT,
    body BYTEA NOT NULL,
    UNIQUE (run_id, name)
);
CREATE INDEX streams_by_expiry ON streams (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE stream_pieces (
    stream BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (stream, ends_at)
);

CREATE TABLE stream_changes (
    revision BIGINT PRIMARY KEY,
    writer BIGINT NOT NULL,
    body BYTEA NOT NULL
);
