//! What the engine counts. Each shard has its own counters, so no two cores share one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::{CloseReason, Dialect};
use crate::queue::{QueueStatus, Rank, Shed};

/// In seconds.
pub(crate) const LATENCY_BOUNDS: [f64; 10] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];

/// Written by one task only.
#[derive(Default)]
pub(super) struct Count(AtomicU64);

impl Count {
    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(super) fn set(&self, value: usize) {
        self.0.store(value as u64, Relaxed);
    }

    pub(super) fn add(&self, change: i64) {
        self.0.store(self.get().wrapping_add_signed(change), Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Counters {
    pub(super) connections: [Count; Dialect::NAMES.len()],
    pub(super) closed: [Count; CloseReason::NAMES.len()],
    pub(super) subscriptions: Count,
    pub(super) deliveries: Count,
    pub(super) backlog_depth: Count,
    shed: [Count; 3],
    latencies: [Count; LATENCY_BOUNDS.len() + 1],
    latency_micros: Count,
}

impl Counters {
    pub(super) fn count_shed(&self, rank: Rank) {
        self.shed[rank as usize].add(1);
    }

    pub(super) fn observe(&self, latency: Duration) {
        let seconds = latency.as_secs_f64();
        self.latencies[LATENCY_BOUNDS.iter().take_while(|&&bound| bound < seconds).count()].add(1);
        self.latency_micros.add((seconds * 1e6) as i64);
    }
}

#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) connections: [u64; Dialect::NAMES.len()],
    pub(crate) closed: [u64; CloseReason::NAMES.len()],
    pub(crate) subscriptions: u64,
    pub(crate) deliveries: u64,
    pub(crate) inbox: QueueStatus,
    pub(crate) backlogs: QueueStatus,
    /// How many writes had their oldest event wait up to each bound, and longer.
    pub(crate) latencies: [u64; LATENCY_BOUNDS.len() + 1],
    pub(crate) latency_seconds: f64,
}

impl Totals {
    pub(super) fn add(&mut self, counters: &Counters, inbox: QueueStatus) {
        let add_each = |sums: &mut [u64], counts: &[Count]| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count.get());
        };
        add_each(&mut self.connections, &counters.connections);
        add_each(&mut self.closed, &counters.closed);
        add_each(&mut self.latencies, &counters.latencies);
        self.subscriptions += counters.subscriptions.get();
        self.deliveries += counters.deliveries.get();
        self.latency_seconds += counters.latency_micros.get() as f64 / 1e6;
        let [step, lifecycle, outcome] = counters.shed.each_ref().map(Count::get);
        let backlogs = QueueStatus {
            bytes: 0,
            name: "subscribers",
            depth: counters.backlog_depth.get() as usize,
            shed: Shed { step, lifecycle, outcome },
        };
        for (sum, part) in [(&mut self.inbox, inbox), (&mut self.backlogs, backlogs)] {
            sum.name = part.name;
            sum.depth += part.depth;
            sum.bytes += part.bytes;
            sum.shed += part.shed;
        }
    }
}
