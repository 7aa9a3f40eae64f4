-- The columns are explained in ../sqlite/0002_repositories.sql.

CREATE TABLE site (
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    leader TEXT NOT NULL,
    leads_until BIGINT NOT NULL
);
INSERT INTO site VALUES (substr(md5(CAST(gen_random_uuid() AS TEXT)), 1, 16), 0, '', 0);

CREATE TABLE repositories (
    id BIGINT PRIMARY KEY,
    name TEXT COLLATE "C" NOT NULL,
    stage BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX repositories_by_name ON repositories (name, stage);

CREATE TABLE items (
    repo BIGINT NOT NULL,
    path TEXT COLLATE "C" NOT NULL,
    is_live BIGINT NOT NULL,
    is_shared BIGINT NOT NULL,
    sha256 TEXT COLLATE "C",
    sha1 TEXT COLLATE "C",
    md5 TEXT COLLATE "C",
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
    path TEXT COLLATE "C" NOT NULL,
    run TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (repo, path, run)
);
CREATE INDEX attachments_by_run ON attachments (run);

CREATE TABLE blobs (
    sha256 TEXT COLLATE "C" PRIMARY KEY,
    object TEXT NOT NULL
);

CREATE TABLE binaries (
    sha256 TEXT COLLATE "C" NOT NULL,
    repo BIGINT NOT NULL,
    size BIGINT NOT NULL,
    is_held BIGINT NOT NULL,
    due_at BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    reason TEXT,
    released_at BIGINT,
    PRIMARY KEY (sha256, repo)
);
CREATE INDEX binaries_by_repo ON binaries (repo, is_held);
CREATE INDEX binaries_due ON binaries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX binaries_released ON binaries (released_at) WHERE released_at IS NOT NULL;

CREATE TABLE links (
    id BIGINT PRIMARY KEY,
    repo BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX links_by_repo ON links (repo);

CREATE TABLE link_queue (
    link BIGINT NOT NULL,
    path TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    operation TEXT NOT NULL,
    queued_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    parked_at BIGINT,
    reason TEXT,
    PRIMARY KEY (link, path)
);
CREATE INDEX link_queue_by_age ON link_queue (link, queued_at);

CREATE TABLE conflicts (
    repo BIGINT NOT NULL,
    path TEXT COLLATE "C" NOT NULL,
    loser_clock BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (repo, path, loser_clock)
);
