-- The SQLite file of this name explains the tables.

CREATE TABLE trains (
    train TEXT COLLATE "C" PRIMARY KEY,
    revision BIGINT NOT NULL,
    muted_until BIGINT,
    retired TEXT
);
CREATE INDEX trains_by_revision ON trains (revision);
INSERT INTO trains (train, revision) SELECT train, ROW_NUMBER() OVER (ORDER BY train) FROM manifests;

CREATE TABLE watches (
    train TEXT COLLATE "C" PRIMARY KEY,
    has_alerts BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX watches_with_alerts ON watches (train) WHERE has_alerts = 1;

CREATE TABLE alert_events (
    pos BIGINT PRIMARY KEY,
    block BIGINT NOT NULL,
    train TEXT COLLATE "C" NOT NULL
);

CREATE TABLE readers (
    name TEXT COLLATE "C" PRIMARY KEY,
    holder TEXT NOT NULL,
    turn BIGINT NOT NULL,
    held_until BIGINT NOT NULL,
    pos BIGINT NOT NULL,
    stamp BIGINT NOT NULL,
    body TEXT NOT NULL
);
