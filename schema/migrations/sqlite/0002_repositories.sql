-- One row.
CREATE TABLE site (
    -- Random. Blobs are stored under it, so that no other record's collection touches them.
    id TEXT NOT NULL,
    -- Grows whenever a sender or a fetcher may have new work.
    revision BIGINT NOT NULL,
    -- The hub that sends and fetches for the site.
    leader TEXT NOT NULL,
    leads_until BIGINT NOT NULL
);
INSERT INTO site VALUES (lower(hex(randomblob(8))), 0, '', 0);

CREATE TABLE repositories (
    -- Random, so that a repository which is made again is a new one.
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    -- 0 in use; 1 deleted; 2 deleted and emptied, and kept so that no member creates it again.
    stage BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX repositories_by_name ON repositories (name, stage);

-- Files, folders that were made as such, and the tombstones of both.
CREATE TABLE items (
    repo BIGINT NOT NULL,
    path TEXT NOT NULL,
    is_live BIGINT NOT NULL,
    -- Whether any version of the path can have reached another member.
    is_shared BIGINT NOT NULL,
    sha256 TEXT,
    sha1 TEXT,
    md5 TEXT,
    downloads BIGINT NOT NULL DEFAULT 0,
    downloaded_at BIGINT NOT NULL DEFAULT 0,
    body TEXT NOT NULL,
    PRIMARY KEY (repo, path)
);
CREATE INDEX live_items ON items (repo, path) WHERE is_live = 1;
CREATE INDEX items_by_sha256 ON items (sha256, repo) WHERE sha256 IS NOT NULL;
CREATE INDEX items_by_sha1 ON items (sha1) WHERE sha1 IS NOT NULL;
CREATE INDEX items_by_md5 ON items (md5) WHERE md5 IS NOT NULL;

CREATE TABLE attachments (
    repo BIGINT NOT NULL,
    path TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (repo, path, run)
);
CREATE INDEX attachments_by_run ON attachments (run);

-- Each upload has an object name of its own, so a collection can never race one.
CREATE TABLE blobs (
    sha256 TEXT PRIMARY KEY,
    object TEXT NOT NULL
);

-- A repository's claim to a blob. It is a binary task until the bytes have come to that very
-- repository, so that a checksum unlocks nothing of another's.
CREATE TABLE binaries (
    sha256 TEXT NOT NULL,
    repo BIGINT NOT NULL,
    size BIGINT NOT NULL,
    is_held BIGINT NOT NULL,
    -- NULL once it is held, or has run out of attempts.
    due_at BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    reason TEXT,
    -- When a file last let go of it.
    released_at BIGINT,
    PRIMARY KEY (sha256, repo)
);
CREATE INDEX binaries_by_repo ON binaries (repo, is_held);
CREATE INDEX binaries_due ON binaries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX binaries_released ON binaries (released_at) WHERE released_at IS NOT NULL;

-- From a repository to one other member.
CREATE TABLE links (
    id BIGINT PRIMARY KEY,
    repo BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX links_by_repo ON links (repo);

-- The paths whose current state a member may lack. A row commits with its change.
CREATE TABLE link_queue (
    link BIGINT NOT NULL,
    path TEXT NOT NULL,
    -- Of the latest change, as is `operation`.
    revision BIGINT NOT NULL,
    operation TEXT NOT NULL,
    -- Of the earliest change that is not acknowledged.
    queued_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    parked_at BIGINT,
    reason TEXT,
    PRIMARY KEY (link, path)
);
CREATE INDEX link_queue_by_age ON link_queue (link, queued_at);

CREATE TABLE conflicts (
    repo BIGINT NOT NULL,
    path TEXT NOT NULL,
    loser_clock BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (repo, path, loser_clock)
);
