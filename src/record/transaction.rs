//! A write to the record, under the one lock that orders them all.

use std::sync::Arc;

use super::log::{Entry, Page};
use super::sql::{Connection, Param, Sql, sql};
use super::{SCHEMA_VERSION, Store, StoreError};
use crate::event::Event;
use crate::event::cursor::Cursor;

pub(super) const WAKE_CHANNEL: &str = "trackside_log";

/// Dropping it rolls it back.
pub(crate) struct Transaction {
    pub(super) connection: Connection,
    /// The database's clock, in milliseconds.
    pub(crate) now: i64,
    pub(super) log_head: i64,
    store: Store,
    stamp: i64,
    page: Page,
    rows: Vec<[Param; 9]>,
}

/// Where a run's event is filed.
pub(super) struct Filing {
    pub(super) run_id: i64,
    pub(super) identity_key: i64,
    pub(super) slot: Option<i64>,
    pub(super) is_news: bool,
}

pub(super) fn random_stamp() -> i64 {
    (uuid::Uuid::new_v4().as_u64_pair().1 & ((1 << 48) - 1)) as i64
}

pub(super) fn too_new(version: i64) -> String {
    format!(
        "its schema has version {version}, which needs a newer Trackside than this one \
         (schema {SCHEMA_VERSION}); upgrade this host"
    )
}

impl Store {
    pub(crate) async fn begin(&self) -> Result<Transaction, StoreError> {
        let mut connection = self.writes.acquire().await?;
        connection.begin().await?;
        let lock = sql!("SELECT version, oldest_user, head, head_stamp, log_head,")
            .then(connection.now())
            .with(if connection.is_postgres() { "FROM meta FOR UPDATE" } else { "FROM meta" }, []);
        let meta = connection.first(lock, |row| {
            let head = Cursor { position: row.int(2)?, stamp: row.int(3)? };
            Ok((row.int(0)?, row.int(1)?, head, row.int(4)?, row.int(5)?))
        });
        let no_schema = || StoreError::Unavailable("start a hub on this database first".into());
        let (version, oldest_user, head, log_head, now) = meta.await?.ok_or_else(no_schema)?;
        if oldest_user > SCHEMA_VERSION {
            return Err(StoreError::Unavailable(too_new(version)));
        }
        let page = Page { after: head, entries: Vec::new() };
        let (store, stamp) = (self.clone(), random_stamp());
        Ok(Transaction { connection, now, log_head, store, stamp, page, rows: Vec::new() })
    }
}

impl Transaction {
    pub(crate) fn head(&self) -> Cursor {
        self.page.end()
    }

    pub(super) fn append(&mut self, mut event: Event, filing: Option<Filing>) -> Entry {
        let cursor = Cursor { position: self.head().position + 1, stamp: self.stamp };
        let (input, filing) = (event.input.take(), filing.as_ref());
        let is_news = filing.is_none_or(|filing| filing.is_news);
        self.rows.push([
            cursor.position.into(),
            cursor.stamp.into(),
            self.now.into(),
            filing.map(|filing| filing.run_id).into(),
            filing.map(|filing| filing.identity_key).into(),
            filing.and_then(|filing| filing.slot).into(),
            is_news.into(),
            event.to_json().into(),
            input.as_ref().map(|input| input.get()).into(),
        ]);
        let entry = Entry { cursor, is_news, event: Arc::new(event) };
        self.page.entries.push(entry.clone());
        entry
    }

    pub(crate) async fn commit(mut self) -> Result<(), StoreError> {
        let head = self.head();
        let insert = "INSERT INTO events
            (pos, stamp, recorded_at, run_id, identity_key, slot, is_news, body, input) VALUES";
        self.connection.execute_all(Sql::for_rows(insert, self.rows, "")).await?;
        let advance = "UPDATE meta SET head = ?, head_stamp = ?, log_head = ?";
        let mut advance = sql!(advance, head.position, head.stamp, self.log_head);
        if self.connection.is_postgres() && !self.page.entries.is_empty() {
            advance = advance.with("RETURNING pg_notify(?, '')", [WAKE_CHANNEL.into()]);
        }
        self.connection.execute(advance).await?;
        self.connection.end("COMMIT").await?;
        if !self.page.entries.is_empty() {
            // A worker has no follower.
            let _ = self.store.appended.send(Arc::new(self.page));
        }
        Ok(())
    }

    pub(crate) async fn roll_back(mut self) -> Result<(), StoreError> {
        self.connection.end("ROLLBACK").await
    }
}
