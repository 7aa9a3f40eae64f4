-- What the dashboard asks for.

-- Each attempt that failed, whether or not another followed.
CREATE TABLE failures (
    run_id BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    -- Of its event, as is `at`.
    pos BIGINT NOT NULL,
    at BIGINT NOT NULL,
    -- `src/event/search.rs` computes it.
    group_id BIGINT NOT NULL,
    train TEXT NOT NULL,
    -- The run's id has passed to someone else since.
    is_former BIGINT NOT NULL,
    tags TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, attempt)
);
CREATE INDEX failures_by_time ON failures (at, group_id, train, run_id);
CREATE INDEX failures_by_group ON failures (group_id, at, run_id);

-- Signs the cookies of those who have signed in. The migration makes it.
ALTER TABLE site ADD COLUMN session_key TEXT NOT NULL DEFAULT '';
