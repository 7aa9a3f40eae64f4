//! Heartbeats are written outside the lock and change no run's row. Each hub reads them into its
//! own list of whom it has heard from.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::narrowing::covered_by;
use super::run_batch::RunBatch;
use super::run_row::RunRow;
use super::sql::{Param, Row, sql};
use super::transaction::random_stamp;
use super::{Accepted, Store, StoreError};
use crate::event::grant::Grant;
use crate::event::{Message, Text};

/// Longer than a write's deadline, so that a reader passes no row that is still to commit.
#[cfg(feature = "hub")]
const OVERLAP_MS: i64 = 8_000;
#[cfg(feature = "hub")]
const KEPT_MS: i64 = 60_000;

/// Stored by the order of its fields.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub(crate) runs: Arc<[Text]>,
    /// For a run whose start, with its lease, was lost.
    pub(crate) lease_seconds: Option<f64>,
}

impl Heartbeat {
    /// One that names no run says that a hub has turned messages away.
    pub(super) fn refusal() -> Self {
        Self { runs: Arc::new([]), lease_seconds: None }
    }

    #[cfg(feature = "hub")]
    pub(crate) fn is_refusal(&self) -> bool {
        self.runs.is_empty()
    }

    pub(crate) fn of(message: &Message) -> Option<Self> {
        let Message::Heartbeat { runs, lease_seconds } = message else { return None };
        (!runs.is_empty()).then(|| Self { runs: runs.clone(), lease_seconds: *lease_seconds })
    }
}

/// The heartbeats of one sender, with the grant that it needs, if any.
pub(super) type Beats<'a> = (Vec<Heartbeat>, Option<&'a Grant>);

fn params(beats: &[Heartbeat]) -> Vec<Param> {
    beats.iter().flat_map(|beat| beat.runs.iter()).map(Param::from).collect()
}

impl Store {
    /// Stores heartbeats, revives the runs that were presumed lost, and gives each sender the
    /// runs that are asked to stop.
    pub(super) async fn beat(
        &self,
        mut senders: Vec<Beats<'_>>,
    ) -> Result<Vec<Accepted>, StoreError> {
        let mut connection = self.aside().await?;
        for (beats, grant) in &mut senders {
            let Some(grant) = grant.filter(|grant| grant.is_narrowed()) else { continue };
            let select = sql!("SELECT r.external_id FROM runs r WHERE r.external_id");
            let read = |row: &Row| Ok(Text::from(row.text(0)?));
            let own = connection.all_among(select, params(beats), covered_by(grant), read).await?;
            let own: HashSet<_> = own.into_iter().collect();
            for beat in beats.iter_mut() {
                beat.runs = beat.runs.iter().filter(|run| own.contains(*run)).cloned().collect();
            }
            beats.retain(|beat| !beat.runs.is_empty());
        }
        let all: Vec<_> = senders.iter().flat_map(|(beats, _)| beats).cloned().collect();
        let insert =
            sql!("INSERT INTO heartbeats (recorded_at, id, body) VALUES (").then(connection.now());
        let values = [random_stamp().into(), postcard::to_stdvec(&all)?.into()];
        connection.execute(insert.with(", ?, ?)", values)).await?;
        let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.heeding_id", []);
        let heeding = connection.all_among(select, params(&all), sql!(""), RunRow::read).await?;
        drop(connection);
        let presumed = heeding.iter().filter(|row| row.course().standing().presumed);
        let presumed: HashSet<_> = presumed.map(|row| &row.external_id).collect();
        self.see_life(&all, |run| presumed.contains(run)).await?;
        let stopping = heeding.iter().filter(|row| row.is_asked_to_stop());
        let stopping: HashSet<_> = stopping.map(|row| &row.external_id).collect();
        let answer = |(beats, _): Beats<'_>| {
            let runs = beats.iter().flat_map(|beat| beat.runs.iter());
            let cancel = runs.filter(|run| stopping.contains(run)).cloned().collect();
            Accepted { cancel, heartbeats: beats, ..Accepted::default() }
        };
        Ok(senders.into_iter().map(answer).collect())
    }

    /// Tells the courses of the runs that `is_wanted` picks of their heartbeats.
    pub(crate) async fn see_life(
        &self,
        beats: &[Heartbeat],
        is_wanted: impl Fn(&Text) -> bool,
    ) -> Result<(), StoreError> {
        let mut runs = Vec::new();
        for Heartbeat { runs: named, lease_seconds } in beats {
            runs.extend(named.iter().filter(|run| is_wanted(run)).map(|run| (run, *lease_seconds)));
        }
        for chunk in runs.chunks(4096) {
            let mut run_batch = RunBatch::new(self.begin().await?);
            run_batch.load(chunk.iter().map(|(run, _)| *run).collect::<Vec<_>>()).await?;
            chunk.iter().for_each(|(run, lease_seconds)| run_batch.see_life(run, *lease_seconds));
            run_batch.commit().await?;
        }
        Ok(())
    }

    #[cfg(feature = "hub")]
    pub(crate) async fn forget_old_heartbeats(&self) -> Result<(), StoreError> {
        let mut connection = self.read().await?;
        let before = connection.read_clock().await? - KEPT_MS;
        let any = sql!("SELECT 1 FROM heartbeats WHERE recorded_at < ? LIMIT 1", before);
        if connection.first(any, |_| Ok(())).await?.is_some() {
            drop(connection);
            let delete = sql!("DELETE FROM heartbeats WHERE recorded_at < ?", before);
            self.aside().await?.execute(delete).await?;
        }
        Ok(())
    }
}

/// Reads each stored heartbeat once.
#[cfg(feature = "hub")]
#[derive(Default)]
pub(crate) struct HeartbeatReader {
    /// The rows that the next read will find again.
    known: HashSet<i64>,
    read_at: Option<i64>,
}

#[cfg(feature = "hub")]
impl HeartbeatReader {
    /// Returns the database's time, and the new heartbeats with theirs.
    pub(crate) async fn read(
        &mut self,
        store: &Store,
    ) -> Result<(i64, Vec<(i64, Heartbeat)>), StoreError> {
        let mut connection = store.read().await?;
        let now = connection.read_clock().await?;
        let since = self.read_at.map_or(now, |then| then.min(now)) - OVERLAP_MS;
        let select = sql!("SELECT id, recorded_at FROM heartbeats WHERE recorded_at >= ?", since);
        let found = connection.all(select, |row| Ok((row.int(0)?, row.int(1)?))).await?;
        let mut beats = Vec::new();
        if let Some(since) =
            found.iter().filter(|(id, _)| !self.known.contains(id)).map(|it| it.1).min()
        {
            let select =
                sql!("SELECT id, recorded_at, body FROM heartbeats WHERE recorded_at >= ?", since);
            let found: HashSet<_> = found.iter().map(|(id, _)| *id).collect();
            let scan = connection.scan(select, |row| {
                let (id, at) = (row.int(0)?, row.int(1)?);
                if found.contains(&id) && !self.known.contains(&id) {
                    let stored: Vec<Heartbeat> = postcard::from_bytes(row.bytes(2)?)?;
                    beats.extend(stored.into_iter().map(|beat| (at, beat)));
                }
                Ok(true)
            });
            scan.await?;
        }
        (self.known, self.read_at) = (found.into_iter().map(|(id, _)| id).collect(), Some(now));
        Ok((now, beats))
    }
}
