-- The SQLite file of this name explains the tables.

CREATE TABLE failures (
    run_id BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    at BIGINT NOT NULL,
    group_id BIGINT NOT NULL,
    train TEXT COLLATE "C" NOT NULL,
    is_former BIGINT NOT NULL,
    tags TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, attempt)
);
CREATE INDEX failures_by_time ON failures (at, group_id, train, run_id);
CREATE INDEX failures_by_group ON failures (group_id, at, run_id);

ALTER TABLE site ADD COLUMN session_key TEXT NOT NULL DEFAULT '';
