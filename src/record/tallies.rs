//! Roll-ups: how many runs of each train are open, and how attempts ended in each minute and hour.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, sql};
use crate::event::{Attempt, Text, TrainState};

pub(super) const MINUTE: i64 = 60_000;
pub(super) const HOUR: i64 = 60 * MINUTE;
/// The span of the rows that count open runs.
pub(super) const OPEN: i64 = 0;
/// Each bin of durations is 4% wider than the one before.
const BIN_RATIO: f64 = 1.04;

pub(super) fn duration_bin(micros: i64) -> i64 {
    (micros.max(1) as f64).log(BIN_RATIO) as i64
}

/// Stored by the order of its fields.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) queued: i64,
    pub(crate) running: i64,
    pub(crate) completed: i64,
    pub(crate) failed: i64,
    pub(crate) cancelled: i64,
    /// For each bin: how many runs, and the longest of them in microseconds.
    durations: BTreeMap<i64, (i64, i64)>,
}

/// How an attempt ended, as the roll-ups count it. Stored by the order of its fields.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) attempt: Attempt,
    pub(super) state: TrainState,
    /// By the publisher's clock, in milliseconds.
    pub(super) at: i64,
    pub(super) duration_us: Option<i64>,
    /// Only where it is not the run's present one.
    pub(super) train: Option<Text>,
    pub(super) unlisted: bool,
}

impl Tally {
    pub(super) fn count(&mut self, state: TrainState, duration_us: Option<i64>, by: i64) {
        *match state {
            TrainState::Pending => &mut self.queued,
            TrainState::InProgress => &mut self.running,
            TrainState::Completed => &mut self.completed,
            TrainState::Cancelled => &mut self.cancelled,
            _ => &mut self.failed,
        } += by;
        if let Some(micros) = duration_us {
            self.time(duration_bin(micros), by, micros);
        }
    }

    fn time(&mut self, bin: i64, count: i64, longest: i64) {
        let known = self.durations.entry(bin).or_default();
        *known = (known.0 + count, known.1.max(longest));
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.queued += other.queued;
        self.running += other.running;
        self.completed += other.completed;
        self.failed += other.failed;
        self.cancelled += other.cancelled;
        other.durations.iter().for_each(|(&bin, &(count, longest))| self.time(bin, count, longest));
    }

    /// A run may outlive the row that counted it.
    fn drop_debts(&mut self) {
        let Self { queued, running, completed, failed, cancelled, durations } = self;
        [queued, running, completed, failed, cancelled].into_iter().for_each(|it| *it = 0.max(*it));
        durations.retain(|_, (count, _)| *count > 0);
    }

    /// By nearest rank. It is a real run's duration, and at most 4% above the exact one.
    #[cfg(feature = "hub")]
    pub(crate) fn percentile_ms(&self, percent: i64) -> Option<f64> {
        let timed: i64 = self.durations.values().map(|(count, _)| count).sum();
        let mut rank = (timed * percent + 99) / 100;
        let mut bins = self.durations.values();
        let (_, longest) = bins.find(|(count, _)| (rank -= count, rank <= 0).1)?;
        Some(*longest as f64 / 1000.0)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) span: i64,
    pub(super) start: i64,
    pub(super) train: Text,
    pub(super) unlisted: bool,
}

impl Key {
    /// The columns that [`Self::read`] reads, from a table called `t`.
    pub(super) const SELECT: &str = "SELECT t.span, t.start, t.train, t.unlisted, t.body";

    pub(super) fn read(row: &Row) -> Result<(Self, Tally), StoreError> {
        let (span, start, train) = (row.int(0)?, row.int(1)?, row.text(2)?.into());
        Ok((
            Self { span, start, train, unlisted: row.flag(3)? },
            postcard::from_bytes(row.bytes(4)?)?,
        ))
    }

    fn values(&self) -> [Param; 4] {
        [self.span.into(), self.start.into(), (&self.train).into(), self.unlisted.into()]
    }
}

/// What one transaction adds to the roll-ups, and takes from them.
#[derive(Default)]
pub(super) struct Tallies {
    changes: HashMap<Key, Tally>,
    ended: Vec<Ended>,
}

/// An outcome that has been counted.
pub(crate) struct Ended {
    pub(crate) train: Text,
    pub(crate) state: TrainState,
    pub(crate) duration_us: Option<i64>,
}

impl Tallies {
    pub(super) fn count_open(&mut self, train: &Text, unlisted: bool, state: TrainState, by: i64) {
        let key = Key { span: OPEN, start: 0, train: train.clone(), unlisted };
        self.changes.entry(key).or_default().count(state, None, by);
    }

    pub(super) fn count_outcome(&mut self, train: &Text, outcome: &Outcome, by: i64) {
        let train = outcome.train.as_ref().unwrap_or(train);
        if by > 0 {
            let Outcome { state, duration_us, .. } = *outcome;
            self.ended.push(Ended { train: train.clone(), state, duration_us });
        }
        for span in [MINUTE, HOUR] {
            let (start, unlisted) = (outcome.at - outcome.at.rem_euclid(span), outcome.unlisted);
            let train = train.clone();
            let tally = self.changes.entry(Key { span, start, train, unlisted }).or_default();
            tally.count(outcome.state, outcome.duration_us, by);
        }
    }

    pub(super) async fn save(
        &mut self,
        to: &mut Connection,
        now: i64,
    ) -> Result<Vec<Ended>, StoreError> {
        let mut changes = std::mem::take(&mut self.changes);
        changes.retain(|_, change| *change != Tally::default());
        let keys = changes.keys().map(Key::values).collect();
        let wanted = sql!("WITH w (span, start, train, unlisted) AS (");
        let select = ") SELECT t.span, t.start, t.train, t.unlisted, t.body FROM w
            CROSS JOIN tallies t WHERE t.span = w.span AND t.start = w.start
            AND t.train = w.train AND t.unlisted = w.unlisted";
        for (key, stored) in to.all_with_rows(wanted, keys, select, Key::read).await? {
            changes.entry(key).or_default().add(&stored);
        }
        let (mut rows, mut emptied) = (Vec::new(), Vec::new());
        for (key, mut tally) in changes {
            tally.drop_debts();
            match tally == Tally::default() {
                true => emptied.push(key.values()),
                false => {
                    let rest = [now.into(), postcard::to_stdvec(&tally)?.into()];
                    rows.push(key.values().into_iter().chain(rest));
                }
            }
        }
        let delete = "DELETE FROM tallies WHERE (span, start, train, unlisted) IN (";
        to.execute_with_rows(delete, emptied, ")").await?;
        let insert = "INSERT INTO tallies (span, start, train, unlisted, updated_at, body)";
        let or_update = "ON CONFLICT (span, start, train, unlisted)
            DO UPDATE SET updated_at = excluded.updated_at, body = excluded.body";
        to.execute_with_rows(insert, rows, or_update).await?;
        Ok(std::mem::take(&mut self.ended))
    }
}
