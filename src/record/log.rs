//! Reading the log by cursor.

use std::sync::Arc;

use tokio::sync::{Notify, broadcast};

use super::sql::{Pool, sql};
use super::transaction::WAKE_CHANNEL;
use super::{Store, StoreError};
use crate::event::Event;
use crate::event::cursor::Cursor;
pub(crate) use crate::event::cursor::{Entry, Page};
use crate::event::read::read_stored;

/// A page ends with the event that takes it past this.
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// The feed begins after this.
    pub(crate) horizon: Cursor,
    pub(crate) head: Cursor,
}

impl Store {
    pub(crate) async fn bounds(&self) -> Result<Bounds, StoreError> {
        Ok(self.locate(Cursor::default()).await?.0)
    }

    /// The log's bounds, and whether reading can go on from `cursor` with nothing missed.
    pub(crate) async fn locate(&self, cursor: Cursor) -> Result<(Bounds, bool), StoreError> {
        let select = "SELECT horizon, horizon_stamp, head, head_stamp,
            (SELECT stamp FROM events WHERE pos = ?) FROM meta";
        let mut connection = self.read().await?;
        let found = connection.first(sql!(select, cursor.position), |row| {
            let horizon = Cursor { position: row.int(0)?, stamp: row.int(1)? };
            let head = Cursor { position: row.int(2)?, stamp: row.int(3)? };
            let is_kept = cursor.position > horizon.position
                && row.get::<Option<i64>>(4)? == Some(cursor.stamp);
            Ok((Bounds { horizon, head }, cursor == horizon || is_kept))
        });
        found.await?.ok_or_else(|| StoreError::Data("the table `meta` is empty".into()))
    }

    /// Up to `limit` events after a cursor. `None` if it is expired, or not of this record.
    pub(crate) async fn page(
        &self,
        after: Cursor,
        limit: usize,
    ) -> Result<Option<Page>, StoreError> {
        let (bounds, is_valid) = self.locate(after).await?;
        let mut page = Page { after, entries: Vec::new() };
        if !is_valid || after == bounds.head {
            return Ok(is_valid.then_some(page));
        }
        let select =
            "SELECT pos, stamp, is_news, body FROM events WHERE pos > ? ORDER BY pos LIMIT ?";
        let (mut connection, mut bytes) = (self.read().await?, 0);
        let scan = connection.scan(sql!(select, after.position, limit), |row| {
            let cursor = Cursor { position: row.int(0)?, stamp: row.int(1)? };
            // Retention may have passed since the cursor was checked.
            if cursor.position != page.end().position + 1 {
                return Ok(false);
            }
            let body = row.text(3)?;
            page.entries.push(Entry { cursor, is_news: row.flag(2)?, event: readable(body) });
            bytes += body.len();
            Ok(bytes < PAGE_BYTES)
        });
        scan.await?;
        Ok(Some(page).filter(|page| !page.entries.is_empty()))
    }

    /// The commits of this process. A reader that lags must read the log instead.
    pub(crate) fn appended(&self) -> broadcast::Receiver<Arc<Page>> {
        self.appended.subscribe()
    }

    /// Rings `bell` when another process has appended, where the database can tell. Rings may
    /// be lost, so the reader must also poll.
    pub(crate) async fn ring_on_append(&self, bell: &Notify) {
        let Pool::Postgres(pool) = &self.reads else { return std::future::pending().await };
        loop {
            let listen = async {
                let mut listener = sqlx::postgres::PgListener::connect_with(pool).await?;
                listener.listen(WAKE_CHANNEL).await?;
                loop {
                    // A link that has gone silent would look like a quiet log for ever.
                    let quiet = std::time::Duration::from_secs(60);
                    match tokio::time::timeout(quiet, listener.recv()).await {
                        Ok(rung) => rung.map(|_| bell.notify_one())?,
                        Err(_) => return Ok::<_, sqlx::Error>(()),
                    }
                }
            };
            if listen.await.is_err() {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            }
        }
    }
}

/// An event of a kind that only a newer hub knows must not stop the feed. It keeps its place
/// as one that no subscriber gets.
fn readable(body: &str) -> Arc<Event> {
    read_stored(body).unwrap_or_else(|error| {
        tracing::warn!(%error, "skipped a recorded event that this version cannot read");
        let (none, kind) = (crate::event::Text::default, crate::EventType::Progress);
        Arc::new(Event {
            unlisted: true,
            ..Event::new(none(), kind, none(), none(), Default::default())
        })
    })
}
