//! Forgetting what is old. First the horizon moves, which ends the feed there. Then the blocks
//! behind it are swept, a stretch at a time, with the runs that they name. A run that lives on
//! keeps all of its current attempt.

use std::time::Duration;

use foldhash::HashMap;

use super::block::{Block, Stored};
use super::connection::Connection;
use super::pointers::Pointers;
use super::run_batch::RunBatch;
use super::run_row::RunRow;
use super::sql::{Param, Row, Sql, sql};
use super::tags::MARK_SPAN;
use super::tallies::{HOUR, MINUTE};
use super::{Store, StoreError};
use crate::event::Phase;
use crate::event::cursor::Position;
use crate::event::filter::tag_label;

/// How many blocks the horizon passes in one step.
const LOOKAHEAD: usize = 16_384;
/// How many positions one step sweeps, and how many when the disk is full.
const STRETCH: i64 = 16_384;
const SHORT_STRETCH: i64 = 512;
const MOST_SWEPT_BYTES: usize = 32 << 20;
const MOST_DELETED_ROWS: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) age: Duration,
    pub(crate) bytes: Option<u64>,
}

/// The schema explains these.
struct Marks {
    horizon: Position,
    swept: Position,
    written: i64,
    now: i64,
}

impl Store {
    /// Ends once this process has written so much, from now on, that the size needs another look.
    pub(crate) fn growth(&self, limits: Limits) -> impl Future<Output = ()> + use<> {
        let mut written = self.0.written.subscribe();
        let share = limits.bytes.map(|bytes| (bytes / 16).max(1).cast_signed());
        let enough = share.map(|share| written.borrow().saturating_add(share));
        async move {
            match enough {
                Some(enough) => drop(written.wait_for(|written| *written >= enough).await),
                None => std::future::pending().await,
            }
        }
    }

    /// Takes one small step, and no lock unless there is work. Returns whether there was any.
    pub(crate) async fn purge(&self, limits: Limits) -> Result<bool, StoreError> {
        let mut reader = self.read().await?;
        let marks = read_marks(&mut reader).await?;
        if marks.swept < marks.horizon {
            drop(reader);
            return self.sweep().await.map(|()| true);
        }
        let mut cutoff =
            marks.now.saturating_sub(i64::try_from(limits.age.as_millis()).unwrap_or(i64::MAX));
        let select = "SELECT first_pos, recorded_at, written FROM blocks WHERE first_pos > ?
            ORDER BY first_pos LIMIT";
        let select = |count: usize| sql!(select, marks.horizon).with("?", [count.into()]);
        let read = |row: &Row| Ok((row.position(0)?, row.int(1)?, row.int(2)?));
        let oldest = reader.first(select(1), read).await?;
        let kept = oldest.map_or(0, |(.., written)| marks.written - written);
        let least_written = match limits.bytes {
            Some(bytes) => marks.written.saturating_sub(budget(&mut reader, bytes, kept).await?),
            None => i64::MIN,
        };
        let is_old =
            |&(_, at, written): &(Position, i64, i64)| at < cutoff || written < least_written;
        if oldest.as_ref().is_some_and(is_old) {
            let old = reader.all(select(LOOKAHEAD), read).await?.into_iter().take_while(is_old);
            drop(reader);
            return self
                .advance_horizon(old.last().map(|it| it.0).unwrap_or_default())
                .await
                .map(|()| true);
        }
        // What is older than the whole log has no claim to stay when room is short.
        if limits.bytes.is_some() && marks.horizon > Position::default() {
            cutoff = cutoff.max(oldest.map_or(marks.now, |(_, at, _)| at) - MINUTE);
        }
        drop(reader);
        self.purge_strays(cutoff, marks.now).await
    }

    /// Moves the horizon to the end of a block.
    async fn advance_horizon(&self, block: Position) -> Result<(), StoreError> {
        let mut tx = self.begin().await?;
        let select = sql!(Block::SELECT).with("WHERE first_pos = ?", [block.into()]);
        if let Some(block) = tx.connection.first(select, Block::read).await?
            && let Some(last) = block.entries()?.last()
        {
            let update = "UPDATE meta SET horizon = ?, horizon_stamp = ? WHERE horizon < ?";
            tx.connection.execute(sql!(update, last.position, last.stamp, last.position)).await?;
        }
        tx.commit().await
    }

    async fn sweep(&self) -> Result<(), StoreError> {
        let is_full = self.make_room_to_delete().await?;
        let mut run_batch = RunBatch::new(self.begin().await?);
        let Marks { horizon, swept, .. } = read_marks(&mut run_batch.tx.connection).await?;
        let stretch = if is_full { SHORT_STRETCH } else { STRETCH };
        let (blocks, end) = read_stretch(
            &mut run_batch.tx.connection,
            swept,
            horizon.min(Position(swept.0 + stretch)),
        )
        .await?;
        let mut keys = std::collections::BTreeSet::new();
        for block in &blocks {
            keys.extend(block.entries()?.iter().filter_map(|entry| entry.run));
        }
        let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.id", []);
        let keys = keys.into_iter().map(Param::from).collect();
        let rows = run_batch.tx.connection.all_among(select, keys, sql!(""), RunRow::read).await?;
        // The first position that each run keeps, and the swept blocks that hold what it does not.
        let (mut kept_from, mut behind, mut expired) = (HashMap::default(), Vec::new(), Vec::new());
        for row in rows {
            // A run with its pointers in the table loses them as the sweep passes, and goes last.
            let reach = if row.body.pointers.in_row().is_some() { horizon } else { end };
            let is_over = row.course().standing().phase == Phase::Ended && row.body.last <= horizon;
            let first = if is_over { Position::LAST } else { row.body.current.opening.position };
            let dropped =
                run_batch.tx.connection.drop_pointers(&row, first.min(reach.next())).await?;
            behind.extend(dropped.iter().filter(|block| **block <= swept));
            kept_from.insert(row.id, first);
            match is_over && row.body.last <= reach {
                true => expired.push(row),
                false => trim(&mut run_batch, row, first.min(horizon.next()), horizon).await?,
            }
        }
        let connection = &mut run_batch.tx.connection;
        let first_kept =
            |entry: &Stored<'_>| entry.run.and_then(|run| kept_from.get(&run)).copied();
        connection
            .replace(&blocks, &mut |it| {
                first_kept(&it).is_some_and(|first| it.position >= first).then_some(it)
            })
            .await?;
        connection
            .rewrite(behind, |it| {
                first_kept(&it).is_none_or(|first| it.position >= first).then_some(it)
            })
            .await?;
        connection.execute(sql!("DELETE FROM gaps WHERE pos <= ?", end)).await?;
        connection.execute(sql!("DELETE FROM alert_events WHERE pos <= ?", end)).await?;
        connection.execute(sql!("UPDATE meta SET swept = ?", end)).await?;
        delete_runs(&mut run_batch, &expired).await?;
        run_batch.commit().await?;
        if end == horizon || is_full { self.give_back_room().await } else { Ok(()) }
    }

    /// Returns whether SQLite's disk is full, so that deleting must go in small steps.
    pub(super) async fn make_room_to_delete(&self) -> Result<bool, StoreError> {
        let is_full = self.0.writes.server().reserve().is_some_and(|it| it.is_given_up());
        if is_full {
            self.0.writes.acquire().await?.script("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        Ok(is_full)
    }

    /// Lets SQLite's file shrink, in steps between which others may write. PostgreSQL's own vacuum
    /// makes its room reusable.
    pub(super) async fn give_back_room(&self) -> Result<(), StoreError> {
        let mut before = i64::MAX;
        while self.kind() == "sqlite" {
            self.make_room_to_delete().await?;
            let mut connection = self.0.writes.acquire().await?;
            let free = connection.first(sql!("PRAGMA freelist_count"), |row| row.int(0)).await?;
            // A little is left, since new events will want it at once.
            match free.filter(|free| (64..before).contains(free)) {
                Some(free) => before = free,
                None if before == i64::MAX => break,
                None => return connection.script("PRAGMA wal_checkpoint(PASSIVE)").await,
            }
            connection.script("PRAGMA incremental_vacuum(512)").await?;
        }
        Ok(())
    }

    /// The lines of earlier attempts and of runs that never had an event, which are looked for
    /// among the oldest lines only, and whatever else belongs to no run.
    async fn purge_strays(&self, cutoff: i64, now: i64) -> Result<bool, StoreError> {
        let lines = "SELECT id FROM
            (SELECT id, external_id, recorded_at FROM logs ORDER BY id LIMIT 50000) AS oldest
            WHERE recorded_at < ? AND NOT EXISTS (SELECT 1 FROM runs r
                WHERE r.external_id = oldest.external_id AND r.opened_at <= oldest.recorded_at)
            LIMIT 4096";
        let mut reader = self.read().await?;
        let first = sql!("SELECT recorded_at FROM logs ORDER BY id LIMIT 1");
        let lines = match reader.first(first, |row| row.int(0)).await?.is_some_and(|at| at < cutoff)
        {
            true => reader.all(sql!(lines, cutoff), |row| Ok(Param::from(row.int(0)?))).await?,
            false => Vec::new(),
        };
        let tallies = "FROM tallies WHERE span IN (?, ?) AND start < ? AND updated_at < ?";
        let mut strays = Vec::new();
        for rest in [
            sql!(tallies, MINUTE, HOUR, cutoff - HOUR, cutoff - HOUR),
            sql!("FROM revocations WHERE keep_until < ?", now),
        ] {
            let any = sql!("SELECT 1").then(rest.clone()).with("LIMIT 1", []);
            strays.extend(reader.first(any, |_| Ok(())).await?.map(|()| sql!("DELETE").then(rest)));
        }
        drop(reader);
        if lines.is_empty() && strays.is_empty() {
            return Ok(false);
        }
        let mut tx = self.begin().await?;
        tx.connection.execute_among("DELETE FROM logs WHERE id", lines).await?;
        tx.connection.execute_all(strays).await?;
        tx.commit().await.map(|()| true)
    }
}

async fn read_marks(connection: &mut Connection) -> Result<Marks, StoreError> {
    let select =
        sql!("SELECT horizon, swept, written,").then(connection.now()).with("FROM meta", []);
    let marks = connection.first(select, |row| {
        Ok(Marks {
            horizon: row.position(0)?,
            swept: row.position(1)?,
            written: row.int(2)?,
            now: row.int(3)?,
        })
    });
    marks.await?.ok_or_else(|| StoreError::Data("the table `meta` is empty".into()))
}

/// How much of what `meta.written` counts may stay, when `kept` of it has stayed so far.
async fn budget(
    connection: &mut Connection,
    most_bytes: u64,
    kept: i64,
) -> Result<i64, StoreError> {
    let most = most_bytes as f64;
    // PostgreSQL's files do not shrink, so their size says nothing. Dead rows take the other half.
    if connection.is_postgres() {
        return Ok((most / 2.0) as i64);
    }
    let select = "SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let used = connection.first(sql!(select), |row| row.int(0)).await?.unwrap_or_default() as f64;
    Ok(if used > most * 0.9 { (kept as f64 * most * 0.8 / used) as i64 } else { i64::MAX })
}

/// The blocks that begin after `after` and by `until`, or the first of them, and where they end.
async fn read_stretch(
    connection: &mut Connection,
    after: Position,
    until: Position,
) -> Result<(Vec<Block>, Position), StoreError> {
    let rest = "WHERE first_pos > ? AND first_pos <= ? ORDER BY first_pos";
    let (mut blocks, mut bytes) = (Vec::new(), 0);
    let scan =
        connection.scan(sql!(Block::SELECT).with(rest, [after.into(), until.into()]), |row| {
            let block = Block::read(&row)?;
            bytes += block.size();
            blocks.push(block);
            Ok(bytes < MOST_SWEPT_BYTES)
        });
    scan.await?;
    let last = blocks
        .last()
        .map(Block::entries)
        .transpose()?
        .and_then(|all| all.last().map(|it| it.position));
    Ok((blocks, last.unwrap_or(until)))
}

/// Has a run that lives on forget its events before `first`.
async fn trim(
    run_batch: &mut RunBatch,
    row: RunRow,
    first: Position,
    horizon: Position,
) -> Result<(), StoreError> {
    if row.course().attempt > crate::event::Attempt::FIRST {
        let delete = sql!("DELETE FROM failures WHERE run_id = ? AND pos < ?", row.id, first);
        run_batch.tx.connection.execute(delete).await?;
    }
    if row.body.marks.has_extra {
        let delete =
            "DELETE FROM run_tags WHERE key_length IS NULL AND run_id = ? AND mark + 0 < ?";
        run_batch.tx.connection.execute(sql!(delete, row.id, horizon.0 - MARK_SPAN)).await?;
    }
    if row.body.pointers.in_row().is_some_and(|all| all.iter().any(|it| it.place.position < first))
    {
        let run = row.external_id.clone();
        run_batch.admit(Box::new(row));
        if let Some(Pointers::InRow(all)) = run_batch.change(&run).map(|row| &mut row.body.pointers)
        {
            all.retain(|pointer| pointer.place.position >= first);
        }
    }
    Ok(())
}

impl Connection {
    /// Deletes from the table a run's pointers before `first`. Returns the blocks that all such
    /// pointers name, those in the run's row too.
    pub(super) async fn drop_pointers(
        &mut self,
        row: &RunRow,
        first: Position,
    ) -> Result<Vec<Position>, StoreError> {
        if let Some(all) = row.body.pointers.in_row() {
            return Ok(all
                .iter()
                .filter(|it| it.place.position < first)
                .map(|it| it.place.block())
                .collect());
        }
        let delete = "DELETE FROM events WHERE run_id = ? AND pos IN
            (SELECT pos FROM events WHERE run_id = ? AND pos < ? ORDER BY pos";
        let mut blocks = self.delete_in_parts(sql!(delete, row.id, row.id, first), "block").await?;
        blocks.dedup();
        Ok(blocks.into_iter().map(Position).collect())
    }

    /// Closes the statement's subquery with a limit, and repeats it, so that each keeps its
    /// deadline. Returns a column of the deleted rows.
    pub(super) async fn delete_in_parts(
        &mut self,
        delete: Sql,
        column: &'static str,
    ) -> Result<Vec<i64>, StoreError> {
        let delete = delete.with("LIMIT ?) RETURNING", [MOST_DELETED_ROWS.into()]).with(column, []);
        let mut all = Vec::new();
        loop {
            let part = self.all(delete.clone(), |row| row.int(0)).await?;
            all.extend(&part);
            if part.len() < MOST_DELETED_ROWS {
                return Ok(all);
            }
        }
    }
}

/// Deletes runs with their tags and log lines. Their events are the caller's to delete.
pub(super) async fn delete_runs(
    run_batch: &mut RunBatch,
    rows: &[RunRow],
) -> Result<(), StoreError> {
    rows.iter().for_each(|row| run_batch.forget(row));
    let connection = &mut run_batch.tx.connection;
    let mut listings = Vec::new();
    for row in rows {
        let tags = row.course().tags.iter().flat_map(|tags| tags.iter());
        listings.extend(tags.map(|(key, value)| (tag_label(key, value), row.id)));
    }
    listings.sort_unstable();
    let listings =
        listings.into_iter().map(|(label, run)| [Param::from(label), run.into()]).collect();
    let (delete, tail) = match connection.is_postgres() {
        true => ("DELETE FROM run_tags WHERE (label, mark) IN (", ")"),
        false => ("DELETE FROM run_tags WHERE (label, mark) IN (SELECT * FROM (", "))"),
    };
    connection.execute_with_rows(delete, listings, tail).await?;
    let marked =
        rows.iter().filter(|row| row.body.marks.has_extra).map(|row| row.id.into()).collect();
    connection
        .execute_among("DELETE FROM run_tags WHERE key_length IS NULL AND run_id", marked)
        .await?;
    if connection.first(sql!("SELECT 1 FROM failures LIMIT 1"), |_| Ok(())).await?.is_some() {
        let runs = rows.iter().map(|row| row.id.into()).collect();
        connection.execute_among("DELETE FROM failures WHERE run_id", runs).await?;
    }
    let streaming: Vec<_> = rows.iter().filter(|row| row.body.has_streams).collect();
    for chunk in streaming.chunks(256) {
        connection
            .delete_streams_where(sql!("run_id IN").list(chunk.iter().map(|row| row.id)))
            .await?;
    }
    // The files stay, but whoever uses the id next must not be given them.
    if connection.first(sql!("SELECT 1 FROM attachments LIMIT 1"), |_| Ok(())).await?.is_some() {
        let runs = rows.iter().map(|row| Param::from(&row.external_id)).collect();
        connection.execute_among("DELETE FROM attachments WHERE run", runs).await?;
    }
    if connection.first(sql!("SELECT 1 FROM logs ORDER BY id LIMIT 1"), |_| Ok(())).await?.is_some()
    {
        for chunk in rows.chunks(256) {
            let delete =
                sql!("DELETE FROM logs WHERE id IN (SELECT id FROM logs WHERE external_id IN");
            connection
                .delete_in_parts(delete.list(chunk.iter().map(|row| &row.external_id)), "id")
                .await?;
        }
    }
    connection
        .execute_among("DELETE FROM runs WHERE id", rows.iter().map(|row| row.id.into()).collect())
        .await
}
