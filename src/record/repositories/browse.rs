//! Reading a repository's items.

use super::body;
use crate::event::Text;
use crate::record::connection::Connection;
use crate::record::sql::{Param, Row, Sql, sql};
use crate::record::{Store, StoreError, Transaction};
use crate::replica::compare::Page;
use crate::replica::{Item, Slot, path};

#[derive(Clone, Copy, Default)]
pub(crate) struct Downloads {
    pub(crate) count: i64,
    pub(crate) latest: i64,
}

pub(super) async fn slots(
    connection: &mut Connection,
    repo: i64,
    paths: Vec<Param>,
) -> Result<Vec<Slot>, StoreError> {
    let (select, mut slots) =
        (sql!("SELECT body, is_shared FROM items WHERE repo = ? AND path IN", repo), Vec::new());
    for select in Sql::for_lists(select, paths, sql!("")) {
        slots.extend(
            connection
                .all(select, |row| Ok(Slot { item: row.json(0)?, is_shared: row.flag(1)? }))
                .await?,
        );
    }
    Ok(slots)
}

fn inside(repo: i64, folder: &str, after: &str, limit: usize) -> Sql {
    let (low, high) = path::bounds(folder);
    let select = "SELECT body FROM items WHERE repo = ? AND is_live = 1 AND path > ? AND path < ? ORDER BY path LIMIT ?";
    sql!(select, repo, after.max(&low), high, limit)
}

fn files_before(repo: i64, time: i64, limit: usize) -> Sql {
    let select = "SELECT path FROM items WHERE repo = ? AND sha256 IS NOT NULL AND modified_at < ? ORDER BY modified_at LIMIT ?";
    sql!(select, repo, time, limit)
}

fn key_and_item(row: &Row) -> Result<(Text, Item), StoreError> {
    Ok((row.text(0)?.into(), row.json(1)?))
}

/// The repositories as of one moment, so that no reader sees half of a commit.
pub(crate) struct Snapshot(Connection);

impl Snapshot {
    pub(crate) async fn items_inside(
        &mut self,
        repo: i64,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Item>, StoreError> {
        self.0.all(inside(repo, folder, after, limit), body).await
    }

    pub(crate) async fn close(mut self) -> Result<(), StoreError> {
        self.0.end("COMMIT").await
    }
}

impl Store {
    pub(crate) async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        let mut connection = self.0.queries.acquire().await?;
        connection.begin_snapshot().await.map(|()| Snapshot(connection))
    }

    pub(crate) async fn has_files_before(&self, repo: i64, time: i64) -> Result<bool, StoreError> {
        Ok(self.read().await?.first(files_before(repo, time, 1), |_| Ok(())).await?.is_some())
    }

    pub(crate) async fn live_item(
        &self,
        repo: i64,
        path: &str,
    ) -> Result<Option<(Item, Downloads)>, StoreError> {
        let select = "SELECT body, downloads, downloaded_at FROM items WHERE repo = ? AND path = ? AND is_live = 1";
        let read =
            |row: &Row| Ok((row.json(0)?, Downloads { count: row.int(1)?, latest: row.int(2)? }));
        self.read().await?.first(sql!(select, repo, path), read).await
    }

    /// The live items in a folder, at any depth, in the order of their paths.
    pub(crate) async fn items_inside(
        &self,
        repo: i64,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Item>, StoreError> {
        self.read().await?.all(inside(repo, folder, after, limit), body).await
    }

    /// Tombstones too.
    pub(crate) async fn summaries(
        &self,
        repo: i64,
        after: &str,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let select = sql!(
            "SELECT body FROM items WHERE repo = ? AND path > ? ORDER BY path LIMIT ?",
            repo,
            after,
            limit
        );
        let items =
            self.read().await?.all(select, |row| Ok(row.json::<Item>(0)?.summary())).await?;
        Ok(Page { is_last: items.len() < limit, items })
    }

    /// How many paths there are, tombstones included, and how many of them are files.
    pub(crate) async fn count_items(&self, repo: i64) -> Result<(u64, u64), StoreError> {
        let select = sql!("SELECT COUNT(*), COUNT(sha256) FROM items WHERE repo = ?", repo);
        let read = |row: &Row| Ok((row.int(0)?.unsigned_abs(), row.int(1)?.unsigned_abs()));
        Ok(self.read().await?.first(select, read).await?.unwrap_or_default())
    }

    /// A file with this digest, of any of the three kinds, from each repository that has one.
    pub(crate) async fn files_with(&self, digest: &str) -> Result<Vec<(Text, Item)>, StoreError> {
        let column = match digest.len() {
            32 => "md5",
            40 => "sha1",
            _ => "sha256",
        };
        let select = sql!(
            "SELECT r.name, MIN(i.body) FROM items i CROSS JOIN repositories r WHERE r.id = i.repo AND r.stage = 0 AND"
        );
        let select = select.with(column, []).with("= ? GROUP BY r.name", [digest.into()]);
        self.read().await?.all(select, key_and_item).await
    }

    pub(crate) async fn count_downloads(
        &self,
        counts: Vec<((i64, Text), i64)>,
    ) -> Result<(), StoreError> {
        let mut tx = self.begin().await?;
        let rows = counts.iter().map(|((repo, path), count)| {
            [(*repo).into(), path.into(), (*count).into(), tx.now.into()]
        });
        let update =
            ") UPDATE items SET downloads = downloads + w.more, downloaded_at = w.latest FROM w
            WHERE items.repo = w.repo AND items.path = w.path";
        let statements =
            Sql::for_rows("WITH w (repo, path, more, latest) AS (VALUES", rows.collect(), update);
        tx.connection.execute_all(statements).await?;
        tx.commit().await
    }
}

impl Transaction {
    /// The paths of the oldest files that were last deployed before a time.
    pub(crate) async fn files_before(
        &mut self,
        repo: i64,
        time: i64,
        limit: usize,
    ) -> Result<Vec<Text>, StoreError> {
        self.connection.all(files_before(repo, time, limit), |row| Ok(row.text(0)?.into())).await
    }

    pub(crate) async fn items_inside(
        &mut self,
        repo: i64,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Item>, StoreError> {
        self.connection.all(inside(repo, folder, after, limit), body).await
    }
}
