//! Counts and durations for each train, of the outcomes that this hub has recorded.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::Histogram;

use crate::TrainState;
use crate::event::Text;
use crate::record::Ended;

/// The label of the trains beyond `limits.metric_trains`.
pub(super) const OTHER: &str = "(other)";
pub(super) const STATES: [TrainState; 3] =
    [TrainState::Completed, TrainState::Failed, TrainState::Cancelled];
/// In seconds.
const BOUNDS: [f64; 12] =
    [0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0, 86_400.0];

#[derive(Clone)]
pub(super) struct Train {
    /// In the order of [`STATES`].
    pub(super) runs: [Counter; 3],
    pub(super) durations: Histogram,
}

pub(in crate::server) struct TrainMetrics {
    pub(super) most: usize,
    trains: Mutex<HashMap<Text, Train>>,
}

impl TrainMetrics {
    pub(in crate::server) fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { most, trains: Mutex::default() })
    }

    pub(in crate::server) fn count(&self, ended: &[Ended]) {
        let mut trains = self.trains.lock();
        for Ended { train, state, duration_us } in ended {
            let has_label = trains.contains_key(train) || trains.len() < self.most;
            let label = if has_label { train.clone() } else { OTHER.into() };
            let new = || Train { runs: Default::default(), durations: Histogram::new(BOUNDS) };
            let Train { runs, durations } = trains.entry(label).or_insert_with(new);
            runs.iter().zip(STATES).find(|(_, it)| it == state).map(|(runs, _)| runs.inc());
            duration_us.iter().for_each(|&micros| durations.observe(micros as f64 / 1e6));
        }
    }

    pub(super) fn all(&self) -> Vec<(Text, Train)> {
        self.trains.lock().clone().into_iter().collect()
    }
}
