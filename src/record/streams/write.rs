//! One commit of changes to any number of streams.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::rows::{read_stream, stream_values};
use crate::event::cursor::Position;
use crate::event::grant::Grant;
use crate::event::stream::page::Page;
use crate::event::stream::{
    Append, Appended, Conflict, Expiry, Head, Opening, Piece, Stream, StreamId,
};
use crate::event::{Attempt, Phase, Text};
use crate::record::run_batch::RunBatch;
use crate::record::sql::{Param, Row, sql};
use crate::record::transaction::{ROW_BYTES, random_stamp};
use crate::record::{Store, StoreError};

const MOST_CACHED: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) bytes: u64,
    pub(crate) per_run: usize,
}

pub(crate) struct Order {
    pub(crate) run: Text,
    pub(crate) name: Text,
    pub(crate) grant: Arc<Grant>,
    pub(crate) change: Change,
}

pub(crate) enum Change {
    Open(Opening),
    Append(Append),
    /// Puts off the expiry of a stream that has been read.
    Touch,
    Delete,
}

pub(crate) struct Done {
    pub(crate) head: Head,
    /// False if the same had been done before.
    pub(crate) is_new: bool,
    /// The highest number of the producer of a repeat.
    pub(crate) highest_seq: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("there is no such run, or its start has not been recorded yet")]
    NoSuchRun,
    #[error("there is no such stream")]
    NoSuchStream,
    #[error("the run has ended")]
    RunHasEnded,
    #[error("the run has {0} streams (limits.run_streams)")]
    TooMany(usize),
    #[error("{0}")]
    Conflict(Conflict, Head),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Default)]
pub(crate) struct Committed {
    pub(crate) answers: Vec<Result<Done, Refusal>>,
    /// What readers may want, in order.
    pub(crate) pages: Vec<Page>,
    pub(crate) deleted: Vec<StreamId>,
}

type Key = (Position, Text);

/// It keeps the streams that it has written, for as long as nobody else changes them.
pub(crate) struct StreamWriter {
    store: Store,
    limits: Limits,
    /// Marks its own entries in the list of changes.
    pub(crate) stamp: i64,
    revision: i64,
    cache: HashMap<Key, Stream>,
}

struct Batch {
    run_batch: RunBatch,
    limits: Limits,
    streams: HashMap<Key, Stream>,
    /// How many streams each run has that is given another.
    counts: HashMap<Position, usize>,
    changed: HashSet<Key>,
    pieces: Vec<(StreamId, Piece)>,
    next_id: i64,
    committed: Committed,
}

impl StreamWriter {
    /// Ids are made of a revision and a number below this.
    pub(crate) const MOST_ORDERS: usize = 4096;

    pub(crate) fn new(store: Store, limits: Limits) -> Self {
        Self { store, limits, stamp: random_stamp() | 1, revision: 0, cache: HashMap::default() }
    }

    pub(crate) async fn commit(&mut self, orders: &[Order]) -> Result<Committed, StoreError> {
        if let Some(reserve) = self.store.0.writes.server().reserve().filter(|it| it.is_given_up())
        {
            reserve.set_aside().await?;
        }
        // Taken out, so that a failure leaves nothing in the cache that is not in the record.
        let mut streams = std::mem::take(&mut self.cache);
        let mut run_batch = RunBatch::new(self.store.begin().await?);
        let (changed, revision) =
            run_batch.tx.connection.stream_changes(self.revision, self.stamp).await?;
        match changed.map(HashSet::from_iter).filter(|_| streams.len() < MOST_CACHED) {
            Some(changed) if changed.is_empty() => {}
            Some(changed) => streams.retain(|_, stream| !changed.contains(&stream.head.id)),
            None => streams.clear(),
        }
        let mut batch = Batch {
            run_batch,
            limits: self.limits,
            streams,
            counts: HashMap::default(),
            changed: HashSet::default(),
            pieces: Vec::new(),
            next_id: (revision + 1) * Self::MOST_ORDERS as i64,
            committed: Committed::default(),
        };
        batch.load(orders).await?;
        for order in orders {
            let answer = batch.apply(order);
            batch.committed.answers.push(answer);
        }
        let ids = batch.save().await?;
        self.revision = revision + i64::from(!ids.is_empty());
        if !ids.is_empty() {
            batch
                .run_batch
                .tx
                .connection
                .list_stream_changes(self.revision, self.stamp, &ids)
                .await?;
        }
        batch.run_batch.commit().await?;
        self.cache = batch.streams;
        Ok(batch.committed)
    }
}

impl Batch {
    async fn load(&mut self, orders: &[Order]) -> Result<(), StoreError> {
        self.run_batch.load(orders.iter().map(|order| &order.run)).await?;
        let (mut missing, mut growing) = (HashSet::default(), HashSet::default());
        for order in orders {
            let Some(run) = self.run_batch.run(&order.run) else { continue };
            let key = (run.id, order.name.clone());
            growing.extend(matches!(order.change, Change::Open(_)).then_some(run.id));
            missing
                .extend((run.body.has_streams && !self.streams.contains_key(&key)).then_some(key));
        }
        let connection = &mut self.run_batch.tx.connection;
        let keys = missing.iter().map(|(run, name)| [Param::from(*run), name.into()]).collect();
        let select = ") SELECT s.run_id, s.name, s.body FROM w
            CROSS JOIN streams s WHERE s.run_id = w.run_id AND s.name = w.name";
        let read = |row: &Row| Ok(((row.position(0)?, row.text(1)?.into()), read_stream(row, 2)?));
        self.streams.extend(
            connection
                .all_with_rows(sql!("WITH w (run_id, name) AS ("), keys, select, read)
                .await?,
        );
        let (count, runs) = (
            sql!("SELECT run_id, COUNT(*) FROM streams WHERE run_id"),
            growing.into_iter().map(Param::from),
        );
        let read = |row: &Row| Ok((row.position(0)?, row.int(1)? as usize));
        self.counts.extend(
            connection.all_among(count, runs.collect(), sql!("GROUP BY run_id"), read).await?,
        );
        Ok(())
    }

    fn apply(&mut self, order: &Order) -> Result<Done, Refusal> {
        let (run, now) =
            (self.run_batch.run(&order.run).ok_or(Refusal::NoSuchRun)?, self.run_batch.tx.now);
        let first = run.streams_from(&order.grant).ok_or(Refusal::NoSuchRun)?;
        let (key, standing) = ((run.id, order.name.clone()), run.course().standing());
        let stream =
            self.streams.get_mut(&key).filter(|it| !it.has_expired(now) && it.created_in >= first);
        let (stream, pieces, bytes) = match (&order.change, stream) {
            (Change::Open(opening), _) if opening.attempt > standing.attempt => {
                return Err(Refusal::NoSuchRun);
            }
            (Change::Open(opening), Some(stream)) if !stream.is_spent(standing.attempt) => {
                stream
                    .reopen(opening, standing.attempt)
                    .map_err(|it| Refusal::Conflict(it, stream.head))?;
                (stream, Vec::new(), None)
            }
            (Change::Open(_), _) if standing.phase == Phase::Ended => {
                return Err(Refusal::RunHasEnded);
            }
            (Change::Open(opening), _) => {
                return self.create(order, key, opening, standing.attempt);
            }
            (_, None) => return Err(Refusal::NoSuchStream),
            (Change::Touch, Some(stream)) => (stream, Vec::new(), None),
            (Change::Delete, Some(stream)) => {
                let head = stream.head;
                self.delete(&key);
                return Ok(Done { head, is_new: true, highest_seq: None });
            }
            (Change::Append(append), Some(stream)) => {
                match stream.append(append, standing.attempt, self.limits.bytes) {
                    Ok(Appended::Now(pieces)) => (stream, pieces, Some(append.bytes.clone())),
                    Ok(Appended::Before(highest_seq)) => {
                        return Ok(Done { head: stream.head, is_new: false, highest_seq });
                    }
                    Err(conflict) => return Err(Refusal::Conflict(conflict, stream.head)),
                }
            }
        };
        stream.used_at = now;
        let (head, is_new, bytes) = (stream.head, bytes.is_some(), bytes.unwrap_or_default());
        self.run_batch.tx.count_bytes(bytes.len() + pieces.len() * ROW_BYTES);
        self.pieces.extend(pieces.into_iter().map(|piece| (head.id, piece)));
        self.committed.pages.push(Page { head, from: head.tail - bytes.len() as u64, bytes });
        self.changed.insert(key);
        Ok(Done { head, is_new, highest_seq: None })
    }

    fn create(
        &mut self,
        order: &Order,
        key: Key,
        opening: &Opening,
        attempt: Attempt,
    ) -> Result<Done, Refusal> {
        if opening.bytes.len() as u64 > self.limits.bytes {
            return Err(Refusal::Conflict(Conflict::TooLong(self.limits.bytes), Head::default()));
        }
        self.delete(&key);
        let count = self.counts.entry(key.0).or_default();
        if *count >= self.limits.per_run {
            return Err(Refusal::TooMany(self.limits.per_run));
        }
        *count += 1;
        let (stream, pieces) =
            Stream::create(StreamId(self.next_id), opening, attempt, self.run_batch.tx.now);
        self.next_id += 1;
        let head = stream.head;
        self.run_batch.tx.count_bytes(opening.bytes.len() + 2 * (order.name.len() + ROW_BYTES));
        self.run_batch.change(&order.run).into_iter().for_each(|run| run.body.has_streams = true);
        self.pieces.extend(pieces.into_iter().map(|piece| (head.id, piece)));
        self.changed.insert(key.clone());
        self.streams.insert(key, stream);
        Ok(Done { head, is_new: true, highest_seq: None })
    }

    fn delete(&mut self, key: &Key) {
        if let Some(stream) = self.streams.remove(key) {
            self.counts.entry(key.0).and_modify(|count| *count = count.saturating_sub(1));
            self.pieces.retain(|(id, _)| *id != stream.head.id);
            self.committed.deleted.push(stream.head.id);
        }
    }

    /// Returns the streams that have changed.
    async fn save(&mut self) -> Result<Vec<StreamId>, StoreError> {
        let connection = &mut self.run_batch.tx.connection;
        connection.delete_streams(&self.committed.deleted).await?;
        let mut changed: Vec<_> =
            self.changed.iter().filter_map(|key| self.streams.get_key_value(key)).collect();
        changed.sort_unstable_by_key(|(_, stream)| stream.head.id.0);
        let may_expire = changed.iter().any(|(_, stream)| stream.expiry != Expiry::WithRun);
        let rows = changed.iter().map(|((run, name), stream)| stream_values(*run, name, stream));
        connection.save_streams(rows.collect::<Result<_, _>>()?, may_expire).await?;
        let piece = |(id, (end, bytes)): (StreamId, Piece)| {
            [Param::from(id.0), end.cast_signed().into(), Vec::from(bytes).into()]
        };
        let table = "stream_pieces (stream, ends_at, body)";
        connection.insert(table, self.pieces.drain(..).map(piece).collect()).await?;
        Ok(changed
            .iter()
            .map(|(_, stream)| stream.head.id)
            .chain(self.committed.deleted.iter().copied())
            .collect())
    }
}
