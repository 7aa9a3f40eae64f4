//! Moves the events and runs of schema version 2 into the tables of version 3. Positions and
//! stamps are kept, so every cursor goes on working.

use std::time::{Duration, Instant};

use super::StoreError;
use super::block::{Blocks, Kind, Place, Stored};
use super::connection::Connection;
use super::failures::FailureIndex;
use super::owners::{FormerOwner, Handover};
use super::pointers::{Overflow, Pointer};
use super::run_changes::run_bytes;
use super::run_row::{CurrentAttempt, RunBody, RunRow};
use super::sql::{Param, Row, sql};
use super::tags::TagIndex;
use super::tallies::Tallies;
use super::transaction::ROW_BYTES;
use crate::event::course::CourseV2;
use crate::event::cursor::Position;
use crate::event::read::read_stored;
use crate::event::{Attempt, Event, Phase};

const EVENTS_AT_ONCE: usize = 8192;
const BYTES_AT_ONCE: usize = 16 << 20;
const RUNS_AT_ONCE: usize = 2048;

pub(super) async fn convert(connection: &mut Connection) -> Result<(), StoreError> {
    let bounds = sql!("SELECT horizon, head FROM meta");
    let bounds = connection.first(bounds, |row| Ok((row.position(0)?, row.position(1)?))).await?;
    let (horizon, head) = bounds.unwrap_or_default();
    let (blocks, written) =
        convert_events(connection, horizon, Progress::new("events", head)).await?;
    convert_runs(connection, &BlockKeys(blocks), Progress::new("runs", head)).await?;
    // Nothing is swept yet, so that retention comes by the runs that lie behind the horizon.
    let first = "UPDATE meta SET written = ?,
        swept = COALESCE((SELECT MIN(first_pos) - 1 FROM blocks), horizon)";
    connection.execute(sql!(first, written)).await?;
    connection.script("DROP TABLE events_v2; DROP TABLE runs_v2").await
}

struct Progress {
    what: &'static str,
    head: Position,
    first: Option<Position>,
    logged_at: Option<Instant>,
}

impl Progress {
    fn new(what: &'static str, head: Position) -> Self {
        Self { what, head, first: None, logged_at: None }
    }

    fn tell(&mut self, at: Position) {
        let first = self.first.get_or_insert(at).0;
        if self.logged_at.is_none_or(|logged_at| logged_at.elapsed() > Duration::from_secs(2)) {
            let percent = (at.0 - first) * 100 / (self.head.0 - first).max(1);
            tracing::info!("migrating the record: {percent}% of its {}", self.what);
            self.logged_at = Some(Instant::now());
        }
    }
}

/// The keys of all blocks, in order.
struct BlockKeys(Vec<Position>);

impl BlockKeys {
    fn place(&self, position: Position) -> Place {
        let before = &self.0[..self.0.partition_point(|key| *key <= position)];
        Place::new(position, before.last().copied().unwrap_or(position))
    }
}

/// Returns the keys of the blocks, and what they count for in `meta.written`.
async fn convert_events(
    connection: &mut Connection,
    horizon: Position,
    mut progress: Progress,
) -> Result<(Vec<Position>, i64), StoreError> {
    let (mut keys, mut written, mut after) = (Vec::new(), 0, Position::default());
    let run_bytes = run_bytes(connection) + ROW_BYTES;
    loop {
        // No block spans the horizon, nor much time, since a block expires with its last event.
        let until = if after < horizon { horizon } else { Position::LAST };
        let select = "SELECT pos, stamp, run_id, is_news, body, input, recorded_at FROM events_v2
            WHERE pos > ? AND pos <= ? ORDER BY pos LIMIT ?";
        let (mut full, mut blocks, mut times, mut bytes) =
            (Vec::new(), Blocks::default(), Vec::<(i64, i64, usize)>::new(), 0);
        let scan = connection.scan(sql!(select, after, until, EVENTS_AT_ONCE), |row| {
            let (entry, at) = (read_entry(&row)?, row.int(6)?);
            if times.last().is_some_and(|(first, ..)| at - first > 1000) {
                full.append(&mut blocks.0);
            }
            if blocks.push(&entry).block() == entry.position {
                times.push((at, at, 0));
            }
            if let Some((_, last, new_runs)) = times.last_mut() {
                *last = at;
                *new_runs += usize::from(entry.run == Some(entry.position));
            }
            (after, bytes) =
                (entry.position, bytes + entry.body.len() + entry.input.map_or(0, str::len));
            Ok(bytes < BYTES_AT_ONCE)
        });
        scan.await?;
        if times.is_empty() && until == Position::LAST {
            return Ok((keys, written));
        }
        after = if times.is_empty() { until } else { after };
        let mut rows = Vec::new();
        for (block, (_, at, new_runs)) in full.into_iter().chain(blocks.0).zip(times) {
            let packed = block.pack();
            written += (packed.len() + ROW_BYTES + new_runs * run_bytes) as i64;
            keys.push(block.key);
            rows.push([Param::from(block.key), at.into(), written.into(), packed.into()]);
        }
        connection.insert(Blocks::TABLE, rows).await?;
        keys.first().into_iter().for_each(|first| progress.first = Some(*first));
        progress.tell(after);
    }
}

fn read_entry(row: &Row) -> Result<Stored<'_>, StoreError> {
    Ok(Stored {
        position: row.position(0)?,
        stamp: row.int(1)?,
        run: row.get::<Option<i64>>(2)?.map(Position),
        kind: Kind::Event { is_news: row.flag(3)?, is_direct: false },
        body: row.text(4)?,
        input: row.get(5)?,
    })
}

async fn convert_runs(
    connection: &mut Connection,
    blocks: &BlockKeys,
    mut progress: Progress,
) -> Result<(), StoreError> {
    let (mut after, mut tallies) = (Position::default(), Tallies::default());
    loop {
        let select = "SELECT r.id, r.external_id, r.train, r.course, r.lease_ms, r.seen_at,
            r.cancel_requested, r.started_us, r.ended_at, r.duration_us, r.start_pos,
            r.progress_pos, r.end_pos, r.last_pos,
            (SELECT recorded_at FROM events_v2 WHERE pos = r.start_pos)
            FROM runs_v2 r WHERE r.id > ? ORDER BY r.id LIMIT ?";
        let mut runs =
            connection.all(sql!(select, after, RUNS_AT_ONCE), |row| read_run(row, blocks)).await?;
        let Some(last) = runs.last().map(|run| run.id) else { break };
        let (mut tags, mut overflow) = (TagIndex::default(), Overflow::default());
        let mut failures = FailureIndex::default();
        for run in &mut runs {
            let RunBody { course, marks, .. } = &mut run.body;
            tags.retag(run.id, marks, None, course.tags.as_ref());
        }
        let select = "SELECT run_id, pos, identity_key, slot, recorded_at, body FROM events_v2
            WHERE run_id > ? AND run_id <= ? ORDER BY run_id, pos";
        let scan = connection.scan(sql!(select, after, last), |row| {
            let (id, place) = (row.position(0)?, blocks.place(row.position(1)?));
            let Ok(index) = runs.binary_search_by_key(&id, |run| run.id) else { return Ok(true) };
            let pointer = Pointer { place, identity_key: row.int(2)?, slot: row.get(3)? };
            runs[index].body.pointers.push(id, pointer, &mut overflow);
            if let Ok(event) = read_stored(row.text(5)?) {
                take_event(&mut runs[index], &event, place, row.int(4)?, &mut tags);
                if event.kind.is_outcome() || event.kind == crate::EventType::Retrying {
                    failures.note_released(id, place.position, &event);
                }
            }
            Ok(true)
        });
        scan.await?;
        let mut rows = Vec::new();
        for run in &mut runs {
            run.body
                .owners
                .former
                .last()
                .inspect(|it| failures.hand_over(run.id, it.until.attempt.0));
            run.count_if_open(&mut tallies, 1);
            run.recount(&mut tallies);
            rows.push(run.values(run.indexed())?);
        }
        connection.insert(RunRow::TABLE, rows).await?;
        tags.save(connection, Position::default()).await?;
        overflow.save(connection).await?;
        failures.save(connection).await?;
        let now = connection.read_clock().await?;
        tallies.save(connection, now).await?;
        after = last;
        progress.tell(after);
    }
    Ok(())
}

fn read_run(row: &Row, blocks: &BlockKeys) -> Result<RunRow, StoreError> {
    let number = |column| row.get::<Option<i64>>(column);
    let place = |column| Ok::<_, StoreError>(number(column)?.map(|at| blocks.place(Position(at))));
    let (seen_at, started_us, first) = (row.int(5)?, number(7)?, place(10)?);
    let opened_at = number(14)?.unwrap_or(seen_at);
    let course =
        row.json::<CourseV2>(3)?.upgrade(row.text(2)?.into(), row.int(4)?, opened_at, seen_at);
    let (is_presumed, ending) = (course.standing().presumed, place(12)?);
    let current = CurrentAttempt {
        opening: first.unwrap_or_default(),
        start: first.filter(|_| started_us.is_some()),
        input: first,
        progress: place(11)?,
        change: ending.filter(|_| !is_presumed).or(first.filter(|_| started_us.is_some())),
        verdict: ending.filter(|_| is_presumed),
        queued_us: None,
        started_us,
        ended_us: number(8)?.map(|millis| millis * 1000),
    };
    let body = RunBody {
        course,
        current,
        cancel_requested: row.flag(6)?,
        last: row.position(13)?,
        ..RunBody::default()
    };
    Ok(RunRow { id: row.position(0)?, external_id: row.text(1)?.into(), body })
}

/// Takes from one of a run's events what the old row did not keep. They come in the log's order.
fn take_event(
    run: &mut RunRow,
    event: &Event,
    place: Place,
    recorded_at: i64,
    tags: &mut TagIndex,
) {
    let RunBody { course, current, marks, owners, .. } = &mut run.body;
    let is_present = event.tags == course.tags;
    if let Some(own) = &event.tags {
        tags.cover((run.id, marks), place.position, own, is_present);
    }
    if event.attempt == Some(course.attempt) && place.position < current.opening.position {
        current.opening = place;
    }
    if current.verdict.or(current.change) == Some(place) && course.standing().phase == Phase::Ended
    {
        current.ended_us = Some(event.timestamp.micros());
    }
    if owners.since == 0 {
        owners.since = recorded_at;
    }
    let attempt = Attempt(event.attempt());
    if let Some(last) = owners.former.last_mut().filter(|last| last.until.attempt <= attempt) {
        last.until.at = last.until.at.min(recorded_at);
    }
    let is_former = attempt < course.attempt && (!is_present || event.train != course.train);
    if is_former && owners.of_attempt(attempt).is_none() {
        let until = Handover { attempt: attempt.next(), log_id: 0, at: course.opened_at };
        owners.push(FormerOwner { train: event.train.clone(), tags: event.tags.clone(), until });
    }
}
