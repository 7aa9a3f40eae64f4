-- Alerts, and the hubs' own readers of the log.

-- Every train with a manifest or an operator's order.
CREATE TABLE trains (
    train TEXT PRIMARY KEY,
    -- Grows with each change to any train or its manifest.
    revision BIGINT NOT NULL,
    muted_until BIGINT,
    -- Names the schedule that is no longer expected.
    retired TEXT
);
CREATE INDEX trains_by_revision ON trains (revision);
INSERT INTO trains (train, revision) SELECT train, ROW_NUMBER() OVER (ORDER BY train) FROM manifests;

-- What the alert rules remember of a train, as JSON.
CREATE TABLE watches (
    train TEXT PRIMARY KEY,
    has_alerts BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX watches_with_alerts ON watches (train) WHERE has_alerts = 1;

-- Where the log has alerts, so that erasure finds those that name a run.
CREATE TABLE alert_events (
    pos INTEGER PRIMARY KEY,
    block BIGINT NOT NULL,
    train TEXT NOT NULL
);

CREATE TABLE readers (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    turn BIGINT NOT NULL,
    held_until BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    stamp BIGINT NOT NULL,
    body TEXT NOT NULL
);
