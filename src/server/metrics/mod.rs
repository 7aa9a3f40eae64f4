//! `/metrics`.

mod page;
mod trains;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::future::OptionFuture;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

pub(super) use trains::TrainMetrics;

use self::page::{Counted, Page};
use super::{Problem, Shared};
use crate::alerts::delivery::WebhookStatus;
use crate::event::{Alert, Text};
use crate::fanout::{CloseReason, LATENCY_BOUNDS, Totals};
use crate::federation::status::{FederationStatus, STATES};
use crate::hub::status::Status;
use crate::queue::QueueStatus;
use crate::record::repositories::binaries::TaskCounts;

const RECORD_PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

#[rustfmt::skip]
impl Page {
    fn hub(&mut self, status: &Status) {
        let Status { bus, record, fanout, .. } = status;
        self.gauge("ready", "What /readyz says.", u64::from(status.ready));
        self.gauges(("connections", "protocol"), "Open subscriber connections.", status.connections.clone());
        self.gauge("subscriptions", "Open subscriptions.", status.subscriptions);
        let closed = CloseReason::NAMES.into_iter().zip(fanout.closed);
        self.counters(("subscribers_closed_total", "reason"), "Connections that the hub closed.", closed);
        self.counter("events_total", "Events put on the live feed.", status.events);
        self.counter("duplicates_total", "Bus messages dropped as repeats or as out of date.", status.duplicates);
        self.counter("deliveries_total", "Events written to subscribers.", status.deliveries);
        self.gauge("bus_up", "Whether the hub is subscribed to the bus.", u64::from(bus.up));
        self.counter("bus_reconnects_total", "Times that the subscription came back.", bus.reconnects);
        self.counter("bus_unreadable_total", "Bus messages that were skipped.", bus.unreadable);
        self.gauge("record_up", "Whether the record can be used.", u64::from(record.up));
        self.gauge("record_lag_events", "Messages that wait to be recorded.", record.lag_events);
        self.gauge("record_lag_seconds", "How long the current write has been tried.", record.lag_seconds);
        self.counter("record_feed_reads_total", "Pages read for subscribers that are behind.", status.feed_reads);
        self.counter("outcomes_repaired_total", "Outcomes that the bus lost and the record supplied.", status.repaired);
        let lost = [
            ("WorkerLost", status.lost_runs - status.stale_runs - status.lost_outcomes),
            ("Stale", status.stale_runs),
            ("OutcomeLost", status.lost_outcomes),
        ];
        self.counters(("runs_lost_total", "reason"), "Runs that this hub failed for their silence.", lost);
        self.queues(&status.queues);
        self.latency(fanout);
    }

    fn queues(&mut self, queues: &[QueueStatus]) {
        self.gauges(("queue_depth", "queue"), "Messages waiting.", queues.iter().map(|it| (it.name, it.depth)));
        self.gauges(("queue_bytes", "queue"), "Bytes waiting.", queues.iter().map(|it| (it.name, it.bytes)));
        let shed = queues.iter().flat_map(|&QueueStatus { name, shed, .. }| {
            [("step", shed.step), ("lifecycle", shed.lifecycle), ("outcome", shed.outcome)]
                .map(|(rank, count)| (vec![("queue", name.into()), ("rank", rank.into())], ConstCounter::new(count)))
        });
        self.family("queue_shed_total", "Messages given up.", shed);
    }

    fn latency(&mut self, fanout: &Totals) {
        let buckets = LATENCY_BOUNDS.into_iter().chain([f64::INFINITY]).zip(fanout.latencies).collect();
        let help = "For each write to a subscriber, how long its oldest event was in the hub.";
        self.family("delivery_latency_seconds", help, [(Vec::new(), Counted { sum: fanout.latency_seconds, buckets })]);
    }

    fn trains(&mut self, trains: &[(Text, trains::Train)]) {
        let runs = trains.iter().flat_map(|(name, train)| {
            let labels = |state| vec![("train", name.to_string()), ("state", format!("{state:?}"))];
            trains::STATES.map(labels).into_iter().zip(train.runs.clone())
        });
        self.family("runs_total", "Outcomes that this hub has recorded.", runs);
        let durations = trains.iter().map(|(name, it)| (vec![("train", name.to_string())], it.durations.clone()));
        self.family("run_duration_seconds", "How long the attempts with those outcomes took.", durations);
    }

    fn alerts(&mut self, open: &[(Text, Alert)], most_trains: usize) {
        let mut counts = BTreeMap::<_, u64>::new();
        for (index, (train, alert)) in open.iter().enumerate() {
            let train = if index < most_trains { &**train } else { trains::OTHER };
            *counts.entry(vec![("kind", format!("{:?}", alert.kind)), ("train", train.into())]).or_default() += 1;
        }
        self.family("alerts_open", "Open alerts.", counts.into_iter().map(|(labels, it)| (labels, ConstGauge::new(it))));
    }

    fn webhooks(&mut self, all: &[WebhookStatus]) {
        let behind = all.iter().map(|it| (&it.name, it.behind));
        self.gauges(("webhook_behind", "webhook"), "Entries of the log that it has yet to look at.", behind);
        let set_aside = all.iter().map(|it| (&it.name, it.history.set_aside_count));
        self.counters(("webhook_set_aside_total", "webhook"), "Events that its receiver kept refusing.", set_aside);
    }

    fn federation(&mut self, status: &FederationStatus) {
        let links = || status.repositories.iter().flat_map(|it| &it.members);
        let tasks = |count: fn(&TaskCounts) -> i64| status.repositories.iter().map(|it| count(&it.binary_tasks)).sum::<i64>();
        let lag = links().map(|link| link.lag_ms).max().unwrap_or(0) as f64 / 1000.0;
        self.gauge("federation_lag_seconds", "The age of the oldest queued change.", lag);
        self.gauge("federation_queued_events", "Changes that wait for members.", links().map(|it| it.queued).sum::<i64>());
        self.gauge("federation_parked_events", "Changes that members have rejected.", links().map(|it| it.parked).sum::<i64>());
        let by_state = [("waiting", tasks(|it| it.waiting)), ("failing", tasks(|it| it.failing))];
        self.gauges(("federation_binary_tasks", "state"), "Files whose bytes have not come.", by_state);
        let by_status = STATES.map(|state| (state, links().filter(|link| link.status == state).count()));
        self.gauges(("federation_links", "status"), "Links to members.", by_status);
    }
}

pub(super) async fn show(State(app): Shared) -> Result<impl IntoResponse, Problem> {
    let (mut page, federation, store) = (Page::default(), &app.federation, &app.core.store);
    page.hub(&app.core.status());
    page.trains(&app.train_metrics.all());
    let refused = app.access.refused_connections.load(Relaxed);
    page.counter("connections_refused_total", "Connections turned away at a limit.", refused);
    let sent = federation.sent_changes.load(Relaxed);
    page.counter("federation_sent_changes_total", "Changes that members have applied.", sent);
    let fetched = federation.fetched_bytes.load(Relaxed);
    page.counter("federation_fetched_bytes_total", "Bytes fetched from members.", fetched);
    let from_the_record = async {
        page.federation(&federation.status(|_| true, false).await.ok()?);
        page.alerts(&crate::alerts::open(store).await.ok()?, app.train_metrics.most);
        page.webhooks(&app.alerts.webhook_status(store).await.ok()?);
        Some(())
    };
    // A scrape must not wait for a record that is down.
    let patience =
        app.core.is_record_up().then(|| tokio::time::timeout(RECORD_PATIENCE, from_the_record));
    OptionFuture::from(patience).await;
    Ok((
        [(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)],
        page.into_text().map_err(Problem::unavailable)?,
    ))
}
