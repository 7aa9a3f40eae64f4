-- The log in blocks, runs that point into it, and roll-ups. `src/record/from_v2.rs` fills the new
-- tables from the old ones and drops those, in the same transaction.

-- Retention has dropped the blocks up to here, but for the events of runs that live on.
ALTER TABLE meta ADD COLUMN swept BIGINT NOT NULL DEFAULT 0;
-- Roughly how many bytes have ever been written, for record.max_size.
ALTER TABLE meta ADD COLUMN written BIGINT NOT NULL DEFAULT 0;
-- The stamp of the last commit that changed a run. A writer that made it may trust its cache.
ALTER TABLE meta ADD COLUMN runs_stamp BIGINT NOT NULL DEFAULT 0;
-- The hub that writes what the bus brings, and until when the others leave that to it.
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

-- The log. `src/record/block.rs` has the format.
CREATE TABLE blocks (
    first_pos INTEGER PRIMARY KEY,
    recorded_at BIGINT NOT NULL,
    -- meta.written, as of this block.
    written BIGINT NOT NULL,
    body BLOB NOT NULL
);

-- The log's entries that say that a hub lost messages. Every replay includes them.
CREATE TABLE gaps (
    pos INTEGER PRIMARY KEY,
    block BIGINT NOT NULL
);

-- `src/record/run_row.rs` has the body's format. The other columns only index it.
CREATE TABLE runs (
    -- The position of the run's first event.
    id INTEGER PRIMARY KEY,
    external_id TEXT NOT NULL UNIQUE,
    train TEXT NOT NULL,
    parent TEXT,
    unlisted BIGINT NOT NULL,
    -- external_id again, while a heartbeat would revive the run or must be told to stop it.
    heeding_id TEXT,
    -- 0 Completed, 1 Pending, 2 InProgress, 3 Cancelled, 4 Failed.
    state BIGINT NOT NULL,
    -- When it ended, or else began, by the publisher's clock.
    at BIGINT NOT NULL,
    duration_us BIGINT,
    -- The duration on a logarithmic scale, whose index is written in few places.
    duration_bin BIGINT,
    -- When the first event of its current attempt was recorded.
    opened_at BIGINT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX runs_by_train ON runs (train);
CREATE INDEX runs_by_state ON runs (state) WHERE state <> 0;
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_time ON runs (at);
CREATE INDEX runs_by_duration ON runs (duration_bin) WHERE duration_bin IS NOT NULL;
CREATE INDEX runs_heeding ON runs (heeding_id) WHERE heeding_id IS NOT NULL;

-- Where the events are of a run that has too many to point at from its row. Earlier releases
-- look for a table of this name before they read the schema's version.
CREATE TABLE events (
    run_id BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    block BIGINT NOT NULL,
    -- A hash of the run's id and the event's.
    identity_key BIGINT NOT NULL,
    -- For a step, attempt * 2^32 + its position. For a start or an ending, minus the attempt.
    slot BIGINT,
    PRIMARY KEY (run_id, pos)
) WITHOUT ROWID;
CREATE INDEX events_by_key ON events (identity_key);
CREATE INDEX events_by_slot ON events (run_id, slot, pos) WHERE slot IS NOT NULL;

-- `src/record/tags.rs` explains the marks.
CREATE TABLE run_tags (
    -- KEY:VALUE, as filters spell it.
    label TEXT NOT NULL,
    mark BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    -- Only on the row that lists a run under a tag that it has now, whose mark is the run's id.
    -- Either half of a label may hold a colon.
    key_length BIGINT,
    PRIMARY KEY (label, mark)
) WITHOUT ROWID;
CREATE INDEX run_tags_extra ON run_tags (run_id) WHERE key_length IS NULL;

-- `src/record/tallies.rs` has the body's format.
CREATE TABLE tallies (
    -- A minute or an hour, or 0 for the runs that are open.
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    train TEXT NOT NULL,
    unlisted BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (span, start, train, unlisted)
);

-- The last minute's, for the hubs that did not hear them.
CREATE TABLE heartbeats (
    recorded_at BIGINT NOT NULL,
    id BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (recorded_at, id)
);
