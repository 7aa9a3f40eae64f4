//! Counts and durations for each train.

use std::collections::{BTreeMap, BTreeSet};

use super::narrowing::visible_to;
use super::sql::sql;
use super::{Store, StoreError};
use crate::event::Text;
use crate::event::grant::Grant;

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) completed: i64,
    pub(crate) failed: i64,
    pub(crate) cancelled: i64,
    /// For each bin: how many runs, and the longest of them in microseconds.
    durations: BTreeMap<i64, (i64, i64)>,
}

#[derive(Default)]
pub(crate) struct TrainStatistics {
    pub(crate) running: i64,
    pub(crate) total: Tally,
    /// By the time at which each begins.
    pub(crate) buckets: BTreeMap<i64, Tally>,
}

impl Tally {
    fn add(&mut self, state: &str, count: i64, duration: Option<(i64, i64)>) {
        *match state {
            "Completed" => &mut self.completed,
            "Cancelled" => &mut self.cancelled,
            _ => &mut self.failed,
        } += count;
        if let Some((bin, longest)) = duration {
            let known = self.durations.entry(bin).or_default();
            *known = (known.0 + count, known.1.max(longest));
        }
    }

    /// By nearest rank. It is a real run's duration, and at most 4% above the exact one.
    pub(crate) fn percentile_ms(&self, percent: i64) -> Option<f64> {
        let timed: i64 = self.durations.values().map(|(count, _)| count).sum();
        let mut rank = (timed * percent + 99) / 100;
        let mut bins = self.durations.values();
        let (_, longest) = bins.find(|(count, _)| (rank -= count, rank <= 0).1)?;
        Some(*longest as f64 / 1000.0)
    }
}

impl Store {
    /// Open runs, and runs that ended at or after `since`. Times are in milliseconds.
    pub(crate) async fn statistics(
        &self,
        trains: &BTreeSet<Text>,
        since: i64,
        bucket: Option<i64>,
        grant: &Grant,
    ) -> Result<BTreeMap<String, TrainStatistics>, StoreError> {
        let mut chosen = visible_to(grant);
        if !trains.is_empty() {
            chosen = chosen.with("AND r.train IN", []).list(trains);
        }
        let mut all = BTreeMap::<String, TrainStatistics>::new();
        let mut connection = self.read().await?;
        let open = sql!("SELECT r.train, COUNT(*) FROM runs r WHERE r.state = 'InProgress'");
        let open = open.then(chosen.clone()).with("GROUP BY 1", []);
        for (train, count) in connection.all(open, |row| Ok((row.get(0)?, row.int(1)?))).await? {
            all.entry(train).or_default().running = count;
        }
        // The concatenation keeps SQLite on the index of ending times.
        let ended = "SELECT r.train || '', r.state, r.ended_at / ?, r.duration_bin, COUNT(*),
            MAX(r.duration_us) FROM runs r WHERE r.ended_at >= ?";
        let ended = sql!(ended, bucket.unwrap_or(i64::MAX), since).then(chosen);
        let scan = connection.scan(ended.with("GROUP BY 1, 2, 3, 4", []), |row| {
            let train = all.entry(row.get(0)?).or_default();
            let duration = row.get::<Option<i64>>(3)?.zip(row.get::<Option<i64>>(5)?);
            let (state, count) = (row.text(1)?, row.int(4)?);
            train.total.add(state, count, duration);
            if let Some(bucket) = bucket {
                train.buckets.entry(row.int(2)? * bucket).or_default().add(state, count, duration);
            }
            Ok(true)
        });
        scan.await?;
        Ok(all)
    }
}
