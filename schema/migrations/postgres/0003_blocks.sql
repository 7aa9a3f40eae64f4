-- The columns are explained in ../sqlite/0003_blocks.sql.

-- A table without a key cannot be updated once a publication includes it.
ALTER TABLE meta REPLICA IDENTITY FULL;
ALTER TABLE site REPLICA IDENTITY FULL;

ALTER TABLE meta ADD COLUMN swept BIGINT NOT NULL DEFAULT 0;
ALTER TABLE meta ADD COLUMN written BIGINT NOT NULL DEFAULT 0;
ALTER TABLE meta ADD COLUMN runs_stamp BIGINT NOT NULL DEFAULT 0;
ALTER TABLE meta ADD COLUMN bus_writer BIGINT NOT NULL DEFAULT 0;
ALTER TABLE meta ADD COLUMN bus_writer_until BIGINT NOT NULL DEFAULT 0;

ALTER TABLE events RENAME TO events_v2;
ALTER TABLE runs RENAME TO runs_v2;
DROP TABLE run_tags;
DROP INDEX events_by_slot;
DROP INDEX runs_by_train;
DROP INDEX runs_by_state;
DROP INDEX runs_by_parent;
DROP INDEX runs_by_end;
CREATE TABLE blocks (
    first_pos BIGINT PRIMARY KEY,
    recorded_at BIGINT NOT NULL,
    written BIGINT NOT NULL,
    body BYTEA NOT NULL
) WITH (toast_tuple_target = 8160);
-- Kept in the row where it fits, which saves a second table's index and chunks, and a second compression.
ALTER TABLE blocks ALTER COLUMN body SET STORAGE MAIN;

CREATE TABLE gaps (
    pos BIGINT PRIMARY KEY,
    block BIGINT NOT NULL
);

-- Rows that begin together grow and change together. If the new version of each finds room on its page,
-- no index needs writing.
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    external_id TEXT COLLATE "C" NOT NULL UNIQUE,
    train TEXT COLLATE "C" NOT NULL,
    parent TEXT COLLATE "C",
    unlisted BIGINT NOT NULL,
    heeding_id TEXT COLLATE "C",
    state BIGINT NOT NULL,
    at BIGINT NOT NULL,
    duration_us BIGINT,
    duration_bin BIGINT,
    opened_at BIGINT NOT NULL,
    body BYTEA NOT NULL
) WITH (fillfactor = 33, autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX runs_by_train ON runs (train, id);
CREATE INDEX runs_by_state ON runs (state, id) WHERE state <> 0;
CREATE INDEX runs_by_parent ON runs (parent, id) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_time ON runs (at, id);
CREATE INDEX runs_by_duration ON runs (duration_bin, id) WHERE duration_bin IS NOT NULL;
CREATE INDEX runs_heeding ON runs (heeding_id) WHERE heeding_id IS NOT NULL;
CREATE TABLE events (
    run_id BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    block BIGINT NOT NULL,
    identity_key BIGINT NOT NULL,
    slot BIGINT,
    PRIMARY KEY (run_id, pos)
);
CREATE INDEX events_by_key ON events (identity_key);
CREATE INDEX events_by_slot ON events (run_id, slot, pos) WHERE slot IS NOT NULL;
CREATE TABLE run_tags (
    label TEXT COLLATE "C" NOT NULL,
    mark BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    key_length BIGINT,
    PRIMARY KEY (label, mark)
);
CREATE INDEX run_tags_extra ON run_tags (run_id) WHERE key_length IS NULL;
CREATE TABLE tallies (
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    train TEXT COLLATE "C" NOT NULL,
    unlisted BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (span, start, train, unlisted)
);
CREATE TABLE heartbeats (
    recorded_at BIGINT NOT NULL,
    id BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (recorded_at, id)
);
