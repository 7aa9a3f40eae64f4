//! `/metrics`, in Prometheus's text format. Every label's value is a constant of this program.

use std::fmt::{Display, Write};
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::Shared;
use crate::fanout::{CloseReason, LATENCY_BOUNDS, Totals};
use crate::federation::status::{FederationStatus, STATES};
use crate::hub::status::Status;
use crate::queue::QueueStatus;
use crate::record::repositories::binaries::TaskCounts;

const RECORD_PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Exposition(String);

impl Exposition {
    fn describe(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.0, "# HELP trackside_{name} {help}\n# TYPE trackside_{name} {kind}");
    }

    /// A name that ends in `_total` is a counter. Each sample has its labels, in braces.
    pub(super) fn family(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, impl Display)>,
    ) {
        self.describe(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
        for (labels, value) in samples {
            let _ = writeln!(self.0, "trackside_{name}{labels} {value}");
        }
    }

    pub(super) fn single(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, [(String::new(), value)]);
    }

    pub(super) fn by(
        &mut self,
        label: &str,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (&'static str, impl Display)>,
    ) {
        self.family(
            name,
            help,
            samples.into_iter().map(|(of, value)| (format!("{{{label}=\"{of}\"}}"), value)),
        );
    }

    fn queues(&mut self, queues: &[QueueStatus]) {
        self.by(
            "queue",
            "queue_depth",
            "Messages waiting.",
            queues.iter().map(|it| (it.name, it.depth)),
        );
        self.by(
            "queue",
            "queue_bytes",
            "Bytes waiting.",
            queues.iter().map(|it| (it.name, it.bytes)),
        );
        let shed = queues.iter().flat_map(|QueueStatus { name, shed, .. }| {
            [("step", shed.step), ("lifecycle", shed.lifecycle), ("outcome", shed.outcome)]
                .map(|(rank, count)| (format!("{{queue=\"{name}\",rank=\"{rank}\"}}"), count))
        });
        self.family("queue_shed_total", "Messages given up.", shed);
    }

    fn latency(&mut self, fanout: &Totals) {
        let (name, mut count) = ("delivery_latency_seconds", 0);
        self.describe(
            name,
            "histogram",
            "For each write to a subscriber, how long its oldest event was in the hub.",
        );
        let bounds = LATENCY_BOUNDS.iter().map(f64::to_string).chain(["+Inf".into()]);
        for (bound, within) in bounds.zip(fanout.latencies) {
            count += within;
            let _ = writeln!(self.0, "trackside_{name}_bucket{{le=\"{bound}\"}} {count}");
        }
        let _ = writeln!(
            self.0,
            "trackside_{name}_sum {}\ntrackside_{name}_count {count}",
            fanout.latency_seconds
        );
    }

    fn federation(&mut self, status: &FederationStatus) {
        let links = || status.repositories.iter().flat_map(|it| &it.members);
        let tasks = |count: fn(&TaskCounts) -> i64| {
            status.repositories.iter().map(|it| count(&it.binary_tasks)).sum::<i64>()
        };
        let lag = links().map(|link| link.lag_ms).max().unwrap_or(0) as f64 / 1000.0;
        self.single("federation_lag_seconds", "The age of the oldest queued change.", lag);
        self.single(
            "federation_queued_events",
            "Changes that wait for members.",
            links().map(|it| it.queued).sum::<i64>(),
        );
        self.single(
            "federation_parked_events",
            "Changes that members have rejected.",
            links().map(|it| it.parked).sum::<i64>(),
        );
        let by_state = [("waiting", tasks(|it| it.waiting)), ("failing", tasks(|it| it.failing))];
        self.by("state", "federation_binary_tasks", "Files whose bytes have not come.", by_state);
        let by_status =
            STATES.map(|state| (state, links().filter(|link| link.status == state).count()));
        self.by("status", "federation_links", "Links to members.", by_status);
    }

    fn hub(&mut self, status: &Status) {
        let Status { bus, record, fanout, .. } = status;
        self.single("ready", "What /readyz says.", u8::from(status.ready));
        self.by(
            "protocol",
            "connections",
            "Open subscriber connections.",
            status.connections.clone(),
        );
        self.single("subscriptions", "Open subscriptions.", status.subscriptions);
        let closed = CloseReason::NAMES.into_iter().zip(fanout.closed);
        self.by("reason", "subscribers_closed_total", "Connections that the hub closed.", closed);
        self.single("events_total", "Events put on the live feed.", status.events);
        self.single(
            "duplicates_total",
            "Bus messages dropped as repeats or as out of date.",
            status.duplicates,
        );
        self.single("deliveries_total", "Events written to subscribers.", status.deliveries);
        self.single("bus_up", "Whether the hub is subscribed to the bus.", u8::from(bus.up));
        self.single(
            "bus_reconnects_total",
            "Times that the subscription came back.",
            bus.reconnects,
        );
        self.single("bus_unreadable_total", "Bus messages that were skipped.", bus.unreadable);
        self.single("record_up", "Whether the record can be used.", u8::from(record.up));
        self.single("record_lag_events", "Messages that wait to be recorded.", record.lag_events);
        self.single(
            "record_lag_seconds",
            "How long the current write has been tried.",
            record.lag_seconds,
        );
        self.single(
            "record_feed_reads_total",
            "Pages read for subscribers that are behind.",
            status.feed_reads,
        );
        self.single(
            "outcomes_repaired_total",
            "Outcomes that the bus lost and the record supplied.",
            status.repaired,
        );
        let lost = [
            ("WorkerLost", status.lost_runs - status.stale_runs - status.lost_outcomes),
            ("Stale", status.stale_runs),
            ("OutcomeLost", status.lost_outcomes),
        ];
        self.by("reason", "runs_lost_total", "Runs that this hub failed for their silence.", lost);
        self.queues(&status.queues);
        self.latency(fanout);
    }
}

pub(super) async fn show(State(app): Shared) -> impl IntoResponse {
    let mut page = Exposition::default();
    page.hub(&app.core.status());
    let refused = app.access.refused_connections.load(Relaxed);
    page.single("connections_refused_total", "Connections turned away at a limit.", refused);
    let federation = &app.federation;
    page.single(
        "federation_sent_changes_total",
        "Changes that members have applied.",
        federation.sent_changes.load(Relaxed),
    );
    page.single(
        "federation_fetched_bytes_total",
        "Bytes fetched from members.",
        federation.fetched_bytes.load(Relaxed),
    );
    // These come from the record, and a scrape must not wait for one that is down.
    if app.core.is_record_up()
        && let Ok(Ok(status)) =
            tokio::time::timeout(RECORD_PATIENCE, federation.status(|_| true, false)).await
    {
        page.federation(&status);
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.0)
}
