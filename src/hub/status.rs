//! How a hub is doing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::Serialize;

use super::Core;
use crate::fanout::{Dialect, Totals};
use crate::queue::QueueStatus;

#[derive(Default)]
pub(super) struct Counts {
    pub(super) events: AtomicU64,
    pub(super) duplicates: AtomicU64,
    pub(super) repaired: AtomicU64,
    pub(super) worker_lost: AtomicU64,
    pub(super) stale: AtomicU64,
    pub(super) outcome_lost: AtomicU64,
}

/// Counts are since the hub started.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    version: &'static str,
    uptime_seconds: u64,
    pub(crate) ready: bool,
    pub(crate) bus: BusStatus,
    pub(crate) record: RecordStatus,
    /// By protocol.
    pub(crate) connections: BTreeMap<&'static str, u64>,
    pub(crate) subscriptions: u64,
    /// Put on the live feed.
    pub(crate) events: u64,
    pub(crate) deliveries: u64,
    /// From the bus, and dropped as repeats or as out of date.
    pub(crate) duplicates: u64,
    /// Failed by this hub as `WorkerLost`, `Stale` or `OutcomeLost`.
    pub(crate) lost_runs: u64,
    /// Outcomes that the bus lost and the record supplied, and corrections.
    pub(crate) repaired: u64,
    pub(crate) queues: Vec<QueueStatus>,
    #[serde(skip)]
    pub(crate) stale_runs: u64,
    #[serde(skip)]
    pub(crate) lost_outcomes: u64,
    #[serde(skip)]
    pub(crate) feed_reads: u64,
    #[serde(skip)]
    pub(crate) fanout: Totals,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct BusStatus {
    kind: &'static str,
    pub(crate) up: bool,
    pub(crate) reconnects: u64,
    pub(crate) unreadable: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RecordStatus {
    kind: &'static str,
    pub(crate) up: bool,
    /// Messages that wait to be written.
    pub(crate) lag_events: usize,
    /// How long the oldest message has waited that is being written, or whose publisher waits.
    pub(crate) lag_seconds: f64,
}

impl Core {
    pub(crate) fn is_record_up(&self) -> bool {
        self.can_read_record.load(Relaxed) && self.writer.is_up()
    }

    pub(crate) fn is_bus_up(&self) -> bool {
        self.bus.as_ref().is_none_or(|bus| bus.reception.hearing().is_some())
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.is_bus_up() && self.is_record_up() && !self.is_stopping()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    pub(crate) fn status(&self) -> Status {
        let (fanout, bus, record) = (self.engine.totals(), self.bus.as_ref(), self.writer.status());
        let (lag_events, lag) = self.writer.lag();
        let idle_bus = QueueStatus { name: "bus", ..QueueStatus::default() };
        let stale_runs = self.counts.stale.load(Relaxed);
        let lost_outcomes = self.counts.outcome_lost.load(Relaxed);
        Status {
            version: env!("CARGO_PKG_VERSION"),
            uptime_seconds: self.started.elapsed().as_secs(),
            ready: self.is_ready(),
            bus: BusStatus {
                kind: bus.map_or("in-process", |bus| bus.name),
                up: self.is_bus_up(),
                reconnects: bus.map_or(0, |bus| bus.reception.reconnects.load(Relaxed)),
                unreadable: bus.map_or(0, |bus| bus.reception.unreadable.load(Relaxed)),
            },
            record: RecordStatus {
                kind: self.store.kind(),
                up: self.is_record_up(),
                lag_events,
                lag_seconds: lag.as_secs_f64(),
            },
            connections: Dialect::NAMES.into_iter().zip(fanout.connections).collect(),
            subscriptions: fanout.subscriptions,
            events: self.counts.events.load(Relaxed),
            deliveries: fanout.deliveries,
            duplicates: self.counts.duplicates.load(Relaxed),
            lost_runs: self.counts.worker_lost.load(Relaxed) + stale_runs + lost_outcomes,
            repaired: self.counts.repaired.load(Relaxed),
            queues: vec![
                bus.map_or(idle_bus, |bus| bus.sender.status()),
                QueueStatus { depth: lag_events, ..record },
                fanout.inbox,
                fanout.backlogs,
                self.handlers.status(),
            ],
            stale_runs,
            lost_outcomes,
            feed_reads: self.archive.reads.load(Relaxed),
            fanout,
        }
    }
}
