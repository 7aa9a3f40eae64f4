//! Each link's queue: the paths whose current state its member may lack. A path is in it once,
//! however often it has changed, so it never outgrows the repository.

use std::collections::BTreeSet;

use super::browse::slots;
use crate::event::Text;
use crate::record::sql::{Param, Row, Sql, sql};
use crate::record::{Store, StoreError, Transaction};
use crate::replica::{Change, Item, path};

/// The operation of a path that a Full Sync has queued.
pub(crate) const SYNC: &str = "sync";
const MOST_LISTED: usize = 1000;

#[derive(Default)]
pub(crate) struct Batch {
    /// Every change up to this is in the items.
    pub(crate) revision: i64,
    pub(crate) items: Vec<Item>,
    /// They are a published folder's, and must go in one letter.
    pub(crate) is_whole: bool,
}

pub(crate) struct Parked {
    pub(crate) path: Text,
    pub(crate) attempts: i64,
    pub(crate) reason: Option<String>,
    pub(crate) at: i64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Depth {
    pub(crate) creates: i64,
    pub(crate) updates: i64,
    pub(crate) deletes: i64,
    pub(crate) property_changes: i64,
    pub(crate) syncs: i64,
    pub(crate) parked: i64,
    /// Those that the member has rejected, and that are still being tried.
    pub(crate) rejected: i64,
    /// Of those that are not parked.
    pub(crate) oldest: Option<i64>,
}

impl Depth {
    pub(crate) fn queued(&self) -> i64 {
        self.creates + self.updates + self.deletes + self.property_changes + self.syncs
    }
}

pub(super) fn operation(Change { before, after, .. }: &Change) -> &'static str {
    match (before.is_live(), after.is_live()) {
        (_, false) => "delete",
        (false, true) => "create",
        _ if before.version == after.version && before.properties != after.properties => {
            "properties"
        }
        _ => "update",
    }
}

impl Store {
    /// The oldest paths that `is_due` lets go. Their items count as shared from here on, since a
    /// send that gets no answer may still have arrived.
    pub(crate) async fn next_batch(
        &self,
        (repo, link): (i64, i64),
        most: usize,
        mut is_due: impl FnMut(&str) -> bool + Send,
    ) -> Result<Batch, StoreError> {
        let (mut connection, mut paths, mut revision) = (self.read().await?, Vec::new(), 0);
        let select = "SELECT path, revision FROM link_queue WHERE link = ? AND parked_at IS NULL ORDER BY queued_at LIMIT ?";
        // Nearly always the first few will do. Paths that rest may hide the others behind them.
        for limit in [most * 2, usize::MAX] {
            let mut seen = 0;
            paths.clear();
            let scan = connection.scan(sql!(select, link, limit), |row| {
                seen += 1;
                if is_due(row.text(0)?) {
                    paths.push(Param::from(row.text(0)?));
                    revision = revision.max(row.int(1)?);
                }
                Ok(paths.len() < most)
            });
            scan.await?;
            if paths.len() == most || seen < limit {
                break;
            }
        }
        let mut found = slots(&mut connection, repo, paths.clone()).await?;
        drop(connection);
        if found.iter().any(|slot| !slot.is_shared) {
            let mut tx = self.begin().await?;
            let share = sql!("UPDATE items SET is_shared = 1 WHERE repo = ? AND path IN", repo);
            tx.connection.execute_all(Sql::for_lists(share, paths.clone(), sql!(""))).await?;
            found = slots(&mut tx.connection, repo, paths).await?;
            tx.commit().await?;
        }
        let items = found.into_iter().map(|slot| slot.item).collect();
        Ok(Batch { revision, items, is_whole: false })
    }

    /// Everything that was published with a folder, and whatever else is queued in it. It is read
    /// under the lock, so that it cannot be part of one publication and part of the next.
    pub(crate) async fn published_batch(
        &self,
        (repo, link): (i64, i64),
        folder: &Text,
        most: usize,
    ) -> Result<Batch, StoreError> {
        let (mut tx, (low, high)) = (self.begin().await?, path::bounds(folder));
        let queued = "SELECT path, revision FROM link_queue WHERE link = ? AND path > ? AND path < ? ORDER BY queued_at LIMIT ?";
        let read = |row: &Row| Ok((Text::from(row.text(0)?), row.int(1)?));
        let queued = tx.connection.all(sql!(queued, link, &*low, &*high, most), read).await?;
        let revision = queued.iter().map(|(_, revision)| *revision).max().unwrap_or_default();
        let mut paths: BTreeSet<_> = queued.into_iter().map(|(path, _)| path).collect();
        let live = tx.items_inside(repo, folder, "", most).await?.into_iter();
        paths.extend(live.filter(|it| it.published.as_ref() == Some(folder)).map(|it| it.path));

        let paths: Vec<_> = paths.iter().map(Param::from).collect();
        let share = sql!(
            "UPDATE items SET is_shared = 1 WHERE repo = ? AND is_shared = 0 AND path IN",
            repo
        );
        tx.connection.execute_all(Sql::for_lists(share, paths.clone(), sql!(""))).await?;
        let found = slots(&mut tx.connection, repo, paths).await?;
        tx.commit().await?;
        Ok(Batch {
            revision,
            items: found.into_iter().map(|slot| slot.item).collect(),
            is_whole: true,
        })
    }

    /// Whether a path that a Full Sync has queued is still to be sent.
    pub(crate) async fn has_syncs_queued(&self, link: i64) -> Result<bool, StoreError> {
        let select = "SELECT 1 FROM link_queue WHERE link = ? AND operation = ? AND parked_at IS NULL LIMIT 1";
        Ok(self.read().await?.first(sql!(select, link, SYNC), |_| Ok(())).await?.is_some())
    }

    /// The path of one change that the member has rejected, and why it has.
    pub(crate) async fn a_rejection(
        &self,
        link: i64,
    ) -> Result<Option<(String, String)>, StoreError> {
        let select = "SELECT path, reason FROM link_queue WHERE link = ? AND attempts > 0 AND reason IS NOT NULL LIMIT 1";
        self.read().await?.first(sql!(select, link), |row| Ok((row.get(0)?, row.get(1)?))).await
    }

    pub(crate) async fn oldest_queued(&self, link: i64) -> Result<Option<i64>, StoreError> {
        let select = sql!(
            "SELECT queued_at FROM link_queue WHERE link = ? ORDER BY queued_at LIMIT 1",
            link
        );
        self.read().await?.first(select, |row| row.int(0)).await
    }

    pub(crate) async fn depth(&self, link: i64) -> Result<Depth, StoreError> {
        let select = "SELECT CASE WHEN parked_at IS NULL THEN operation ELSE 'parked' END, COUNT(*), MIN(queued_at),
            COUNT(NULLIF(attempts, 0)) FROM link_queue WHERE link = ? GROUP BY 1";
        let (mut connection, mut depth) = (self.read().await?, Depth::default());
        let scan = connection.scan(sql!(select, link), |row| {
            let operation = row.text(0)?;
            *match operation {
                "create" => &mut depth.creates,
                "delete" => &mut depth.deletes,
                "properties" => &mut depth.property_changes,
                "parked" => &mut depth.parked,
                SYNC => &mut depth.syncs,
                _ => &mut depth.updates,
            } += row.int(1)?;
            if operation != "parked" {
                depth.rejected += row.int(3)?;
                depth.oldest = Some(row.int(2)?.min(depth.oldest.unwrap_or(i64::MAX)));
            }
            Ok(true)
        });
        scan.await.map(|()| depth)
    }

    pub(crate) async fn parked(&self, link: i64) -> Result<Vec<Parked>, StoreError> {
        let select = "SELECT path, attempts, reason, parked_at FROM link_queue
            WHERE link = ? AND parked_at IS NOT NULL ORDER BY path LIMIT ?";
        let read = |row: &Row| {
            Ok(Parked {
                path: row.text(0)?.into(),
                attempts: row.int(1)?,
                reason: row.get(2)?,
                at: row.int(3)?,
            })
        };
        self.read().await?.all(sql!(select, link, MOST_LISTED), read).await
    }
}

impl Transaction {
    /// A path that is queued keeps its place. One that is parked gets a fresh start.
    pub(crate) async fn enqueue(
        &mut self,
        link: i64,
        revision: i64,
        paths: Vec<(Text, &'static str)>,
    ) -> Result<(), StoreError> {
        let rows = paths.iter().map(|(path, operation)| {
            [link.into(), path.into(), revision.into(), (*operation).into(), self.now.into()]
        });
        let insert = "INSERT INTO link_queue (link, path, revision, operation, queued_at) VALUES";
        let update = "ON CONFLICT (link, path) DO UPDATE SET revision = excluded.revision, attempts = 0, parked_at = NULL,
            operation = CASE WHEN link_queue.operation = 'sync' THEN 'sync' ELSE excluded.operation END";
        let statements = Sql::for_rows(insert, rows.collect(), update);
        self.connection.execute_all(statements).await
    }

    /// A path that has changed since `revision` stays, and goes to the back.
    pub(crate) async fn acknowledge(
        &mut self,
        link: i64,
        revision: i64,
        paths: &[Text],
    ) -> Result<(), StoreError> {
        let paths: Vec<_> = paths.iter().map(Param::from).collect();
        let delete = sql!(
            "DELETE FROM link_queue WHERE link = ? AND revision <= ? AND path IN",
            link,
            revision
        );
        let renew = "UPDATE link_queue SET queued_at = ?, operation = CASE WHEN operation = 'sync' THEN 'update' ELSE operation END
            WHERE link = ? AND path IN";
        let statements = [delete, sql!(renew, self.now, link)]
            .map(|head| Sql::for_lists(head, paths.clone(), sql!("")));
        self.connection.execute_all(statements.concat()).await
    }

    /// Returns how often the paths' states have now been rejected, at most.
    pub(crate) async fn reject(
        &mut self,
        (link, revision): (i64, i64),
        paths: &[&Text],
        reason: &str,
        most_retries: i64,
    ) -> Result<i64, StoreError> {
        let update = "UPDATE link_queue SET attempts = attempts + 1, reason = ?, parked_at = CASE WHEN attempts >= ? THEN ? END
            WHERE link = ? AND revision <= ? AND path";
        let update = sql!(update, reason.replace('\0', ""), most_retries, self.now, link, revision);
        let paths = paths.iter().map(|&path| path.into()).collect();
        let counts =
            self.connection.all_among(update, paths, sql!("RETURNING attempts"), |row| row.int(0));
        Ok(counts.await?.into_iter().max().unwrap_or_default())
    }

    /// A path that waits for a third member holds up no Full Sync. Returns whether this is news.
    pub(crate) async fn note_waiting(
        &mut self,
        link: i64,
        path: &Text,
        reason: &str,
    ) -> Result<bool, StoreError> {
        let update = "UPDATE link_queue SET reason = ?, operation = CASE WHEN operation = 'sync' THEN 'update' ELSE operation END
            WHERE link = ? AND path = ? AND (reason IS NULL OR operation = 'sync') RETURNING 1";
        let update = sql!(update, reason.replace('\0', ""), link, path);
        Ok(self.connection.first(update, |_| Ok(())).await?.is_some())
    }

    pub(crate) async fn unpark(&mut self, link: i64) -> Result<(), StoreError> {
        let update = "UPDATE link_queue SET parked_at = NULL, attempts = 0 WHERE link = ? AND parked_at IS NOT NULL";
        self.connection.execute(sql!(update, link)).await
    }

    pub(crate) async fn expire_queued(&mut self, link: i64, before: i64) -> Result<(), StoreError> {
        self.connection
            .execute(sql!("DELETE FROM link_queue WHERE link = ? AND queued_at < ?", link, before))
            .await
    }

    pub(crate) async fn clear_queue(&mut self, link: i64) -> Result<(), StoreError> {
        self.expire_queued(link, i64::MAX).await
    }
}
