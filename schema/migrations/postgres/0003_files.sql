-- What a repository's files take, when each was deployed, which bytes a run attached, and when a
-- member last answered.
ALTER TABLE repositories ADD COLUMN bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN modified_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE attachments ADD COLUMN file TEXT NOT NULL DEFAULT '';
ALTER TABLE attachments ADD COLUMN attached_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE links ADD COLUMN heard_at BIGINT;

-- By pattern, since the JSON operators refuse a \u0000 anywhere in a document.
UPDATE items SET modified_at = CAST(substring(body FROM '"modified":[{]"at":(-?[0-9]+)') AS BIGINT) WHERE sha256 IS NOT NULL;
UPDATE repositories SET bytes = (SELECT COALESCE(SUM(CAST(substring(items.body FROM '[}],"size":([0-9]+)') AS BIGINT)), 0)
    FROM items WHERE repo = repositories.id AND sha256 IS NOT NULL);
UPDATE attachments SET file = substring(i.body FROM '"file":([{]"checksums":[^}]*[}][^}]*[}])'), attached_at = i.modified_at
    FROM items i WHERE i.repo = attachments.repo AND i.path = attachments.path AND i.sha256 IS NOT NULL;
DELETE FROM attachments WHERE file = '';
CREATE INDEX files_by_age ON items (repo, modified_at) WHERE sha256 IS NOT NULL;
