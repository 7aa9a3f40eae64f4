//! A write to the record, under the one lock that orders them all.

use std::sync::Arc;

use super::block::{Blocks, Kind, Place, Stored};
use super::connection::Connection;
use super::sql::{Param, Row, sql};
use super::{Call, SCHEMA_VERSION, Store, StoreError};
use crate::event::Event;
use crate::event::cursor::{Content, Cursor, Entry, Gap, Page, Position, Recorded};
use crate::event::read::Identity;

pub(super) const WAKE_CHANNEL: &str = "trackside_log";
/// Roughly what a row and its index entries take, apart from its text.
pub(super) const ROW_BYTES: usize = 120;

/// Dropping it rolls it back.
pub(crate) struct Transaction {
    pub(super) connection: Connection,
    /// The database's clock, in milliseconds.
    pub(crate) now: i64,
    pub(super) meta: Meta,
    /// Random, and part of the cursors that this commit makes.
    pub(super) stamp: i64,
    pub(super) store: Store,
    page: Page,
    blocks: Blocks,
    gaps: Vec<[Param; 2]>,
}

/// The columns of `meta` that any write may change. The schema explains them.
pub(super) struct Meta {
    pub(super) log_head: i64,
    pub(super) written: i64,
    pub(super) runs_stamp: i64,
    pub(super) bus_writer: i64,
    pub(super) bus_writer_until: i64,
}

/// How an event is filed.
#[derive(Clone, Copy)]
pub(super) struct Filing {
    pub(super) run: Option<Position>,
    pub(super) identity: Identity,
    pub(super) is_news: bool,
    pub(super) is_direct: bool,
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

fn read_meta(row: &Row) -> Result<(Cursor, Meta, i64), StoreError> {
    if row.int(1)? > SCHEMA_VERSION {
        return Err(StoreError::Unavailable(too_new(row.int(0)?)));
    }
    let meta = Meta {
        log_head: row.int(4)?,
        written: row.int(5)?,
        runs_stamp: row.int(6)?,
        bus_writer: row.int(7)?,
        bus_writer_until: row.int(8)?,
    };
    Ok((Cursor { position: row.position(2)?, stamp: row.int(3)? }, meta, row.int(9)?))
}

impl Store {
    pub(crate) fn begin(&self) -> Call<'_, Transaction> {
        Box::pin(async move {
            let mut connection = self.0.writes.acquire().await?;
            connection.begin().await?;
            let columns = "SELECT version, oldest_user, head, head_stamp, log_head, written,
            runs_stamp, bus_writer, bus_writer_until,";
            let lock = sql!(columns).then(connection.now()).with(
                if connection.is_postgres() { "FROM meta FOR UPDATE" } else { "FROM meta" },
                [],
            );
            let no_schema = || StoreError::Unavailable("start a hub on this database first".into());
            let (head, meta, now) =
                connection.first(lock, read_meta).await?.ok_or_else(no_schema)?;
            Ok(Transaction {
                connection,
                now,
                meta,
                stamp: random_stamp(),
                store: self.clone(),
                page: Page::empty(head),
                blocks: Blocks::default(),
                gaps: Vec::new(),
            })
        })
    }
}

impl Transaction {
    pub(crate) fn head(&self) -> Cursor {
        self.page.end
    }

    /// Where the log ended when the transaction began.
    pub(super) fn old_head(&self) -> Position {
        self.page.after.position
    }

    /// Counts towards `record.max_size`.
    pub(super) fn count_bytes(&mut self, bytes: usize) {
        self.meta.written += bytes as i64;
    }

    fn push(&mut self, entry: Stored<'_>, content: Content) -> Place {
        self.page.push(Entry { cursor: entry.cursor(), content });
        self.blocks.push(&entry)
    }

    fn next<'a>(&self, kind: Kind, body: &'a str) -> Stored<'a> {
        let position = self.head().position.next();
        Stored { position, stamp: self.stamp, run: None, kind, body, input: None }
    }

    pub(super) fn append(&mut self, mut event: Event, filing: Filing) -> (Place, Recorded) {
        let Filing { run, identity, is_news, is_direct } = filing;
        let input = event.input.take();
        let body = event.to_json();
        let entry = self.next(Kind::Event { is_news, is_direct }, &body);
        let entry = Stored { run, input: input.as_ref().map(|input| input.get()), ..entry };
        let recorded = Recorded { event: Arc::new(event), identity, is_news, is_direct };
        (self.push(entry, Content::Event(recorded.clone())), recorded)
    }

    /// Appends an event that a hub has made, and that belongs to no run.
    #[cfg(feature = "hub")]
    pub(super) fn append_own(&mut self, event: Event) -> Place {
        let filing =
            Filing { run: None, identity: event.identity(), is_news: true, is_direct: true };
        self.append(event, filing).0
    }

    pub(super) fn append_gap(&mut self, gap: Gap) -> Result<(), StoreError> {
        let body = serde_json::to_string(&gap)?;
        let entry = self.next(Kind::Gap { may_hide_outcomes: gap.may_hide_outcomes }, &body);
        let place = self.push(entry, Content::Gap(gap));
        self.gaps.push([place.position.into(), place.block().into()]);
        Ok(())
    }

    #[cfg(feature = "hub")]
    pub(super) fn append_erasure(&mut self) {
        self.push(self.next(Kind::Erasure, ""), Content::Erasure);
    }

    pub(crate) fn commit(mut self) -> Call<'static, ()> {
        Box::pin(async move {
            let mut blocks = Vec::new();
            for block in std::mem::take(&mut self.blocks).0 {
                let packed = block.pack();
                self.count_bytes(packed.len() + ROW_BYTES);
                blocks.push([
                    block.key.into(),
                    self.now.into(),
                    self.meta.written.into(),
                    packed.into(),
                ]);
            }
            let Self { mut connection, meta, page, gaps, store, .. } = self;
            connection.insert(Blocks::TABLE, blocks).await?;
            connection.insert("gaps (pos, block)", gaps).await?;
            let mut advance = sql!(
            "UPDATE meta SET head = ?, head_stamp = ?, log_head = ?, written = ?, runs_stamp = ?,
             bus_writer = ?, bus_writer_until = ?",
            page.end.position,
            page.end.stamp,
            meta.log_head,
            meta.written,
            meta.runs_stamp,
            meta.bus_writer,
            meta.bus_writer_until,
        );
            if connection.is_postgres() && !page.entries.is_empty() {
                advance = advance.with("RETURNING pg_notify(?, '')", [WAKE_CHANNEL.into()]);
            }
            connection.execute(advance).await?;
            connection.end("COMMIT").await?;
            store.0.written.send_replace(meta.written);
            if !page.entries.is_empty() {
                // A worker has no follower.
                let _ = store.0.appended.send(Arc::new(page));
            }
            Ok(())
        })
    }

    pub(crate) async fn roll_back(mut self) -> Result<(), StoreError> {
        self.connection.end("ROLLBACK").await
    }
}
