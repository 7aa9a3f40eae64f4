//! The items that one transaction touches. Saving them also writes what must commit with a
//! change: its event, its place in each member's queue, and its claim to a blob.

use std::collections::{BTreeMap, BTreeSet};

use super::browse::slots;
use crate::event::{ArtifactChange, Text};
use crate::record::sql::{Param, Sql, sql};
use crate::record::{StoreError, Transaction};
use crate::replica::repository::Repository;
use crate::replica::{Change, Replica, Slot, path};

pub(crate) struct ItemBatch {
    pub(crate) repository: Repository,
    pub(crate) replica: Replica,
    /// Paths whose properties were written at another site, and so name none of this one's runs.
    pub(crate) foreign: BTreeSet<Text>,
}

impl ItemBatch {
    /// Loads what [`Replica`] needs in order to change these paths.
    pub(crate) async fn load(
        tx: &mut Transaction,
        repository: Repository,
        paths: Vec<Text>,
    ) -> Result<Self, StoreError> {
        let mut wanted: BTreeSet<Text> =
            paths.iter().flat_map(|it| path::ancestors(it)).map(Into::into).collect();
        let ranges = paths
            .iter()
            .map(|it| path::bounds(it))
            .map(|(low, high)| [repository.id.into(), low.into(), high.into()]);
        let inside = ") SELECT (SELECT i.path FROM items i WHERE i.repo = w.repo AND i.is_live = 1
            AND i.path > w.low AND i.path < w.high ORDER BY i.path LIMIT 1) FROM w";
        for select in Sql::for_rows("WITH w (repo, low, high) AS (VALUES", ranges.collect(), inside)
        {
            let found = tx
                .connection
                .all(select, |row| Ok(row.get::<Option<&str>>(0)?.map(Text::from)))
                .await?;
            wanted.extend(found.into_iter().flatten());
        }
        wanted.extend(paths);
        let found =
            slots(&mut tx.connection, repository.id, wanted.iter().map(Param::from).collect())
                .await?;
        let slots = found.into_iter().map(|slot| (slot.item.path.clone(), slot)).collect();
        Ok(Self {
            repository,
            replica: Replica { slots, ..Replica::default() },
            foreign: BTreeSet::new(),
        })
    }

    /// With `cancels`, a delete that nobody need hear of takes its create out of the queues.
    pub(crate) async fn save(self, tx: &mut Transaction, cancels: bool) -> Result<(), StoreError> {
        let growth = self.replica.growth();
        let (Replica { slots, changes, conflicts }, repo) = (self.replica, self.repository.id);
        tx.save_conflicts(repo, conflicts).await?;
        if changes.is_empty() {
            return Ok(());
        }
        for change in &changes {
            let Some(kind) = change.event_type() else { continue };
            let Change { before, after, .. } = change;
            let file = after.content.file().or(before.content.file());
            tx.announce(
                kind,
                ArtifactChange {
                    repo: self.repository.key.clone(),
                    path: Some(after.path.clone()),
                    checksums: file.map(|file| file.checksums.clone()),
                    size: file.map(|file| file.size),
                    properties: after.is_live().then(|| after.properties.clone()),
                },
            );
        }
        let changed: BTreeMap<_, _> =
            changes.iter().filter_map(|change| slots.get_key_value(&change.after.path)).collect();
        let changed: Vec<_> = changed.into_values().collect();
        let statements = [
            items(repo, &changed)?,
            super::attachments::follow(repo, &changes, &self.foreign, tx.now)?,
            vec![sql!("UPDATE repositories SET bytes = bytes + ? WHERE id = ?", growth, repo)],
            claims(repo, &changes, &changed, tx.now),
        ];
        tx.connection.execute_all(statements.concat()).await?;
        if self.repository.is_federated() {
            queue(tx, repo, &changes, cancels).await?;
        }
        Ok(())
    }
}

fn items(repo: i64, changed: &[&Slot]) -> Result<Vec<Sql>, StoreError> {
    let rows = changed.iter().map(|Slot { item, is_shared }| {
        let sums = item.content.file().map(|file| &file.checksums);
        let (sha256, sha1, md5) =
            (sums.map(|it| &*it.sha256), sums.map(|it| &*it.sha1), sums.map(|it| &*it.md5));
        let (is_live, json) = (item.is_live().into(), serde_json::to_string(item)?.into());
        Ok([
            repo.into(),
            (&item.path).into(),
            is_live,
            (*is_shared).into(),
            sha256.into(),
            sha1.into(),
            md5.into(),
            item.modified.at.into(),
            json,
        ])
    });
    let insert = "INSERT INTO items (repo, path, is_live, is_shared, sha256, sha1, md5, modified_at, body) VALUES";
    let update = "ON CONFLICT (repo, path) DO UPDATE SET is_live = excluded.is_live,
        is_shared = excluded.is_shared, sha256 = excluded.sha256, sha1 = excluded.sha1,
        md5 = excluded.md5, modified_at = excluded.modified_at, body = excluded.body,
        downloads = items.downloads * excluded.is_live,
        downloaded_at = items.downloaded_at * excluded.is_live";
    Ok(Sql::for_rows(insert, rows.collect::<Result<_, StoreError>>()?, update).collect())
}

fn claims(repo: i64, changes: &[Change], changed: &[&Slot], now: i64) -> Vec<Sql> {
    let files = changed.iter().filter_map(|slot| slot.item.content.file());
    let rows = files.map(|file| {
        [
            file.checksums.sha256.as_str().into(),
            repo.into(),
            file.size.cast_signed().into(),
            0_i64.into(),
            0_i64.into(),
        ]
    });
    let insert = "INSERT INTO binaries (sha256, repo, size, is_held, due_at) VALUES";
    let mut statements: Vec<_> =
        Sql::for_rows(insert, rows.collect(), "ON CONFLICT DO NOTHING").collect();

    let replaced = changes.iter().filter(|change| change.before.content != change.after.content);
    let released: Vec<Param> = replaced
        .filter_map(|it| Some(it.before.content.file()?.checksums.sha256.as_str().into()))
        .collect();
    let release =
        sql!("UPDATE binaries SET released_at = ? WHERE repo = ? AND sha256 IN", now, repo);
    statements.extend(Sql::for_lists(release, released.clone(), sql!("")));
    let end_tasks =
        sql!("DELETE FROM binaries WHERE repo = ? AND is_held + 0 = 0 AND sha256 IN", repo);
    let unless_needed = "AND NOT EXISTS (SELECT 1 FROM items i WHERE i.sha256 = binaries.sha256 AND i.repo = binaries.repo)";
    statements.extend(Sql::for_lists(end_tasks, released, sql!(unless_needed)));
    statements
}

async fn queue(
    tx: &mut Transaction,
    repo: i64,
    changes: &[Change],
    cancels: bool,
) -> Result<(), StoreError> {
    let (revision, links) = (tx.revise().await?, tx.links(repo).await?);
    let published: BTreeSet<_> =
        changes.iter().filter_map(|it| it.before.published.as_ref()).collect();
    for link in links.into_iter().filter(|link| link.carries_files) {
        let latest: BTreeMap<_, _> = changes
            .iter()
            .filter(|it| it.audience.includes(&link.url))
            .map(|it| (&it.after.path, it))
            .collect();
        let (mut queued, mut cancelled) = (Vec::new(), Vec::new());
        for (path, change) in latest {
            match change.undoes_create && cancels {
                true => cancelled.push(path.into()),
                false => queued.push((path.clone(), super::queue::operation(change))),
            }
        }
        let delete = sql!("DELETE FROM link_queue WHERE link = ? AND path IN", link.id);
        tx.connection.execute_all(Sql::for_lists(delete, cancelled, sql!(""))).await?;
        tx.enqueue(link.id, revision, queued).await?;
        // The rest of a published folder may be parked for the sake of a path that has now changed.
        for folder in &published {
            let (low, high) = path::bounds(folder);
            let unpark = "UPDATE link_queue SET parked_at = NULL, attempts = 0
                WHERE link = ? AND path > ? AND path < ? AND parked_at IS NOT NULL";
            tx.connection.execute(sql!(unpark, link.id, &*low, &*high)).await?;
        }
    }
    Ok(())
}
