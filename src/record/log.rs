//! Reading the log by cursor.

use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::sync::{Notify, broadcast};

use super::block::Block;
use super::connection::Connection;
use super::session::Server;
use super::sql::sql;
use super::transaction::WAKE_CHANNEL;
use super::{Store, StoreError};
use crate::event::cursor::{Cursor, Page, Position};

/// A page ends with the event that takes it past this.
pub(super) const PAGE_BYTES: usize = 1 << 20;
/// A link that has gone silent would look like a quiet log for ever.
const RELISTEN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// The feed begins after this.
    pub(crate) horizon: Cursor,
    pub(crate) head: Cursor,
}

impl Connection {
    /// The log's bounds, and the cursor at a position if reading can go on from there.
    pub(super) async fn locate(
        &mut self,
        position: Position,
    ) -> Result<(Bounds, Option<Cursor>), StoreError> {
        let select = "SELECT horizon, horizon_stamp, head, head_stamp,
            CASE WHEN ? > horizon AND ? < head THEN
                (SELECT body FROM blocks WHERE first_pos <= ? ORDER BY first_pos DESC LIMIT 1)
            END FROM meta";
        let found = self.first(sql!(select, position, position, position), |row| {
            let horizon = Cursor { position: row.position(0)?, stamp: row.int(1)? };
            let head = Cursor { position: row.position(2)?, stamp: row.int(3)? };
            let cursor = match row.get::<Option<&[u8]>>(4)? {
                Some(packed) => Block::unpack(position, packed)?.cursor_at(position)?,
                None => [horizon, head].into_iter().find(|end| end.position == position),
            };
            Ok((Bounds { horizon, head }, cursor))
        });
        found.await?.ok_or_else(|| StoreError::Data("the table `meta` is empty".into()))
    }

    /// Up to `limit` entries after a cursor that has been located. `None` if it has expired since.
    pub(super) async fn page(
        &mut self,
        after: Cursor,
        bounds: Bounds,
        limit: usize,
    ) -> Result<Option<Page>, StoreError> {
        let mut page = Page::empty(after);
        if after == bounds.head {
            return Ok(Some(page));
        }
        let (next, mut bytes) = (after.position.next(), 0);
        let rest = "WHERE first_pos >= (SELECT MAX(first_pos) FROM blocks WHERE first_pos <= ?)
            AND first_pos <= ? ORDER BY first_pos";
        let select =
            sql!(Block::SELECT).with(rest, [next.into(), (after.position.0 + limit as i64).into()]);
        let scan = self.scan(select, |row| {
            for entry in Block::read(&row)?.entries()?.iter().filter(|it| it.position >= next) {
                // Retention may have passed since the cursor was checked.
                let is_next = entry.position == page.end.position.next();
                if !is_next || page.entries.len() == limit || bytes >= PAGE_BYTES {
                    return Ok(false);
                }
                page.push(entry.entry());
                bytes += entry.body.len();
            }
            Ok(true)
        });
        scan.await?;
        Ok(Some(page).filter(|page| !page.entries.is_empty()))
    }
}

impl Store {
    pub(crate) async fn bounds(&self) -> Result<Bounds, StoreError> {
        Ok(self.read().await?.locate(Position::default()).await?.0)
    }

    /// The log's bounds, and whether reading can go on from `cursor` with nothing missed.
    pub(crate) async fn locate(&self, cursor: Cursor) -> Result<(Bounds, bool), StoreError> {
        let (bounds, found) = self.0.replays.acquire().await?.locate(cursor.position).await?;
        Ok((bounds, found == Some(cursor)))
    }

    /// The next entries for the hub's follower, which waits behind no subscriber, and whether
    /// they reach the head.
    pub(crate) async fn follow(
        &self,
        after: Cursor,
        limit: usize,
    ) -> Result<Option<(Page, bool)>, StoreError> {
        let mut connection = self.read().await?;
        let (bounds, found) = connection.locate(after.position).await?;
        let page =
            if found == Some(after) { connection.page(after, bounds, limit).await? } else { None };
        let is_last = page.as_ref().is_some_and(|page| page.end.position >= bounds.head.position);
        Ok(page.map(|page| (page, is_last)))
    }

    /// The commits of this process. A reader that lags must read the log instead.
    pub(crate) fn appended(&self) -> broadcast::Receiver<Arc<Page>> {
        self.0.appended.subscribe()
    }

    /// Rings `bell` when another process has appended, where the database can tell. Rings may
    /// be lost, so the reader must also poll.
    pub(crate) async fn ring_on_append(&self, bell: &Notify) {
        let Server::Postgres(cluster) = self.0.reads.server() else {
            return std::future::pending().await;
        };
        // A pooler gives no session to listen in.
        while let Some(options) = cluster.direct_options() {
            let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options);
            let listen = async {
                let mut listener = PgListener::connect_with(&pool).await?;
                listener.listen(WAKE_CHANNEL).await?;
                Ok::<_, sqlx::Error>(listener)
            };
            if let Ok(Ok(mut listener)) = tokio::time::timeout(RELISTEN / 10, listen).await {
                while let Ok(Ok(Some(_))) =
                    tokio::time::timeout(RELISTEN, listener.try_recv()).await
                {
                    bell.notify_one();
                }
            }
            let _ = tokio::time::timeout(RELISTEN / 60, pool.close()).await;
            tokio::time::sleep(RELISTEN / 120).await;
        }
        std::future::pending().await
    }
}
