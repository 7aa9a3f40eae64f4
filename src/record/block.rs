//! The log is stored in blocks: neighbouring entries, compressed together, in one row.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, sql};
use crate::event::cursor::{Content, Cursor, Entry, Gap, Position, Recorded};
use crate::event::read::read_stored;

/// A read of one event decompresses its whole block, so blocks stay small.
pub(super) const MOST_ENTRIES: usize = 64;
const MOST_BYTES: usize = 32 << 10;

/// What a block of one event is compressed against. It is part of the stored format.
const DICTIONARY: &[u8] = br#""failureJunction":"","failureReason":"","failureException":"WorkerLost","presumed":true,"eventType":"Failed","trainState":"Failed","eventType":"Retrying","eventType":"Queued","trainState":"Pending","waitSeconds":"eventType":"JunctionStarted","eventType":"JunctionCompleted","junction":{"position":0,"name":"","state":"InProgress","startedAt":"","endedAt":"","durationMs":"eventType":"Progress","progress":{"done":,"total":,"message":"parentId":"","traceparent":"00-","executor":"","hostName":"","hostEnvironment":"","leaseSeconds":30.0,"eventType":"Completed","trainState":"Completed","output":{"tags":{"tenant":"user":"{"eventId":"","eventType":"Started","timestamp":"202Z","seq":1,"externalId":"","trainName":"","trainState":"InProgress","attempt":1,"metadataId":"#;

/// Where an entry is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) position: Position,
    /// From the position that its block is filed under.
    offset: u16,
}

impl Place {
    pub(super) fn new(position: Position, block: Position) -> Self {
        Self { position, offset: u16::try_from(position.0 - block.0).unwrap_or(u16::MAX) }
    }

    pub(super) fn block(self) -> Position {
        Position(self.position.0 - i64::from(self.offset))
    }
}

/// An entry as it is stored. Fields and variants are stored by their order.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Stored<'a> {
    pub(super) position: Position,
    pub(super) stamp: i64,
    /// The key of the event's run.
    pub(super) run: Option<Position>,
    pub(super) kind: Kind,
    pub(super) body: &'a str,
    pub(super) input: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    Event { is_news: bool, is_direct: bool },
    Gap { may_hide_outcomes: bool },
    Erasure,
    Blank,
}

impl Stored<'_> {
    pub(super) fn cursor(&self) -> Cursor {
        Cursor { position: self.position, stamp: self.stamp }
    }

    /// What is left of an erased entry, so that its cursor still works.
    pub(super) fn blanked(self) -> Self {
        Self { run: None, kind: Kind::Blank, body: "", input: None, ..self }
    }

    /// An event of a kind that only a newer hub knows must not stop a feed or fail a list.
    pub(super) fn entry(&self) -> Entry {
        let content = self.content().unwrap_or_else(|error| {
            tracing::warn!(%error, "skipped a recorded event that this version cannot read");
            Content::Blank
        });
        Entry { cursor: self.cursor(), content }
    }

    pub(super) fn event(&self) -> Option<Arc<crate::Event>> {
        self.entry().recorded().map(|recorded| recorded.event.clone())
    }

    fn content(&self) -> Result<Content, StoreError> {
        Ok(match self.kind {
            Kind::Event { is_news, is_direct } => {
                let event = read_stored(self.body)?;
                Content::Event(Recorded { identity: event.identity(), event, is_news, is_direct })
            }
            Kind::Gap { may_hide_outcomes } => {
                Content::Gap(Gap { may_hide_outcomes, ..serde_json::from_str(self.body)? })
            }
            Kind::Erasure => Content::Erasure,
            Kind::Blank => Content::Blank,
        })
    }
}

/// A block's entries, one after another and not compressed.
#[derive(Default)]
pub(super) struct Block {
    /// The position of the first entry that it was written with.
    pub(super) key: Position,
    bytes: Vec<u8>,
}

impl Block {
    /// The columns that [`Self::read`] reads.
    pub(super) const SELECT: &str = "SELECT first_pos, body FROM blocks";

    pub(super) fn read(row: &Row) -> Result<Self, StoreError> {
        Self::unpack(row.position(0)?, row.bytes(1)?)
    }

    pub(super) fn unpack(key: Position, packed: &[u8]) -> Result<Self, StoreError> {
        let bytes = lz4_flex::block::decompress_size_prepended_with_dict(packed, DICTIONARY);
        let damaged = |error| StoreError::Data(format!("block {} is damaged: {error}", key.0));
        Ok(Self { key, bytes: bytes.map_err(damaged)? })
    }

    pub(super) fn pack(&self) -> Vec<u8> {
        lz4_flex::block::compress_prepend_size_with_dict(&self.bytes, DICTIONARY)
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn entries(&self) -> Result<Vec<Stored<'_>>, StoreError> {
        let (mut entries, mut rest) = (Vec::new(), &self.bytes[..]);
        while !rest.is_empty() {
            let entry;
            (entry, rest) = postcard::take_from_bytes(rest)?;
            entries.push(entry);
        }
        Ok(entries)
    }

    pub(super) fn cursor_at(&self, position: Position) -> Result<Option<Cursor>, StoreError> {
        Ok(self.entries()?.iter().find(|entry| entry.position == position).map(Stored::cursor))
    }

    fn push(&mut self, entry: &Stored<'_>) {
        // Writing to a vector cannot fail.
        self.bytes =
            postcard::to_extend(entry, std::mem::take(&mut self.bytes)).unwrap_or_default();
    }
}

/// Blocks that are being filled.
#[derive(Default)]
pub(super) struct Blocks(pub(super) Vec<Block>);

impl Blocks {
    pub(super) const TABLE: &str = "blocks (first_pos, recorded_at, written, body)";

    pub(super) fn push(&mut self, entry: &Stored<'_>) -> Place {
        let size = entry.body.len() + entry.input.map_or(0, str::len);
        let has_room = |block: &Block| {
            entry.position.0 - block.key.0 < MOST_ENTRIES as i64
                && block.size() + size <= MOST_BYTES
        };
        let mut block = self
            .0
            .pop_if(|block| has_room(block))
            .unwrap_or_else(|| Block { key: entry.position, bytes: Vec::new() });
        block.push(entry);
        let place = Place::new(entry.position, block.key);
        self.0.push(block);
        place
    }
}

fn keys(blocks: impl IntoIterator<Item = Position>) -> Vec<Param> {
    let sorted: std::collections::BTreeSet<_> = blocks.into_iter().collect();
    sorted.into_iter().map(Param::from).collect()
}

impl Connection {
    /// Gives `each` the entries at these places, in the log's order.
    pub(super) async fn visit(
        &mut self,
        places: &[Place],
        mut each: impl FnMut(Stored<'_>) -> Result<(), StoreError> + Send,
    ) -> Result<(), StoreError> {
        let wanted: foldhash::HashSet<_> = places.iter().map(|place| place.position).collect();
        let (select, blocks) = (sql!(Block::SELECT), keys(places.iter().map(|it| it.block())));
        let select = select.with("WHERE first_pos", []);
        let read = |row: &Row| {
            let block = Block::read(row)?;
            let entries = block.entries()?.into_iter();
            entries.filter(|entry| wanted.contains(&entry.position)).try_for_each(&mut each)
        };
        self.all_among(select, blocks, sql!("ORDER BY first_pos"), read).await.map(drop)
    }

    /// Puts what `change` returns in place of each entry of these blocks.
    pub(super) async fn rewrite(
        &mut self,
        blocks: impl IntoIterator<Item = Position>,
        mut change: impl FnMut(Stored<'_>) -> Option<Stored<'_>> + Send,
    ) -> Result<(), StoreError> {
        for chunk in keys(blocks).chunks(256) {
            let select = sql!(Block::SELECT).with("WHERE first_pos", []);
            let read = self.all_among(select, chunk.to_vec(), sql!(""), Block::read).await?;
            self.replace(&read, &mut change).await?;
        }
        Ok(())
    }

    pub(super) async fn replace(
        &mut self,
        blocks: &[Block],
        change: &mut (impl FnMut(Stored<'_>) -> Option<Stored<'_>> + Send),
    ) -> Result<(), StoreError> {
        let (mut emptied, mut changed) = (Vec::new(), Vec::new());
        for old in blocks {
            let mut new = Block { key: old.key, bytes: Vec::new() };
            old.entries()?.into_iter().filter_map(&mut *change).for_each(|entry| new.push(&entry));
            if new.bytes.is_empty() {
                emptied.push(old.key.into());
            } else if new.bytes != old.bytes {
                changed.push([old.key.into(), 0_i64.into(), 0_i64.into(), new.pack().into()]);
            }
        }
        self.execute_among("DELETE FROM blocks WHERE first_pos", emptied).await?;
        let keep_the_rest = "ON CONFLICT (first_pos) DO UPDATE SET body = excluded.body";
        let insert = sql!("INSERT INTO").with(Blocks::TABLE, []);
        self.execute_with_rows(insert, changed, keep_the_rest).await
    }
}
