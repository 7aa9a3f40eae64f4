//! A hub without its routes: the one [`intake`] for events, and the tasks that keep its promises.
//!
//! The record is the authority. The [`gate`] and the [`watchlist`] are caches of it, which the
//! [`follower`] keeps in step.

mod archive;
mod auditor;
mod follower;
mod gate;
mod handlers;
mod intake;
mod judge;
mod state;
pub(crate) mod status;
#[cfg(test)]
mod tests;
mod upkeep;
mod watchlist;

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use handlers::Handler;

use self::archive::RecordArchive;
use self::gate::Gate;
use self::handlers::Handlers;
use self::status::Counts;
use self::watchlist::Watchlist;
use crate::SetupError;
use crate::bus::receiver::{Hearing, Receiver, Reception};
use crate::bus::sender::{Route, Sender};
use crate::bus::{Topic, Transport};
use crate::event::cursor::{Cursor, Page};
use crate::event::filter::TagFilter;
use crate::event::grant::Grant;
use crate::event::read::ReadLimits;
use crate::event::{InstanceId, Message, Text};
use crate::fanout::{self, Archive, Engine};
use crate::queue::Capacity;
use crate::record::{self, Cancellation, Store, StoreError, Writer};

/// How long a hub that is stopping goes on hearing, writing and sending.
const FLUSH_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) reading: ReadLimits,
    pub(crate) fanout: fanout::Limits,
    pub(crate) queue: Capacity,
    pub(crate) record_queue: Capacity,
    pub(crate) lease: Duration,
    pub(crate) stale_after: Duration,
    pub(crate) retention: record::Limits,
    /// False only in the test which shows that the model test needs the audits.
    pub(crate) audits: bool,
}

pub(crate) struct Core {
    pub(crate) options: Options,
    pub(crate) store: Store,
    pub(crate) engine: Arc<Engine>,
    /// How far the log has been followed.
    pub(crate) head: watch::Sender<Cursor>,
    /// The pages that have led there.
    pub(crate) followed: broadcast::Sender<Arc<Page>>,
    /// Ends every task of the hub.
    pub(crate) stop: CancellationToken,
    writer: Arc<Writer>,
    archive: Arc<RecordArchive>,
    bus: Option<BusLink>,
    /// What tells this record from others on the same bus.
    record_id: String,
    gate: Mutex<Gate>,
    watchlist: Mutex<Watchlist>,
    /// Has the follower read the log now.
    bell: Notify,
    /// Whatever came before this has been written or lost, and the log followed past it.
    settled: Mutex<Instant>,
    /// The stretch without an outage of which the log has been followed to the end.
    attention: Mutex<Option<Hearing>>,
    /// The task whose end has stopped the hub.
    failed_task: Arc<OnceLock<&'static str>>,
    handlers: Handlers,
    cancellations: broadcast::Sender<Text>,
    counts: Counts,
    can_read_record: AtomicBool,
    is_stopping: Arc<AtomicBool>,
    started: Instant,
}

struct BusLink {
    name: &'static str,
    sender: Arc<Sender>,
    reception: Arc<Reception>,
}

impl Core {
    pub(crate) async fn start(
        options: Options,
        store: Store,
        transport: Option<Arc<dyn Transport>>,
        handlers: Vec<Handler>,
    ) -> Result<Arc<Self>, SetupError> {
        let appended = store.appended();
        let bounds = store.bounds().await.map_err(SetupError::record)?;
        let record_id = store.site().await.map_err(SetupError::record)?.id;
        let cancellations = broadcast::Sender::new(4096);
        let writer = Writer::new(store.clone(), options.record_queue, true, cancellations.clone());
        let archive = RecordArchive::new(store.clone(), writer.clone(), bounds.head);
        let (engine, shards) =
            Engine::new(options.fanout, &(archive.clone() as Arc<dyn Archive>), bounds.head);
        let core = Arc::new(Self {
            options,
            store,
            engine: Arc::new(engine),
            head: watch::Sender::new(bounds.head),
            followed: broadcast::Sender::new(64),
            attention: Mutex::default(),
            stop: CancellationToken::new(),
            writer,
            archive,
            bus: transport.as_ref().map(|transport| BusLink {
                name: transport.name(),
                sender: Sender::new(options.queue),
                reception: Arc::default(),
            }),
            record_id,
            gate: Mutex::new(Gate::new(options.retention.age, transport.is_some())),
            watchlist: Mutex::new(Watchlist::new(
                millis(options.stale_after),
                millis(options.lease),
            )),
            bell: Notify::new(),
            settled: Mutex::new(Instant::now()),
            failed_task: Arc::default(),
            handlers: Handlers::new(handlers, options.queue),
            cancellations,
            counts: Counts::default(),
            can_read_record: AtomicBool::new(true),
            is_stopping: Arc::default(),
            started: Instant::now(),
        });
        // A new record has no runs to load, so that its first events need not wait for that.
        core.with_gate(|gate| gate.note_known([].iter(), bounds.head.position.0 == 0));
        shards.into_iter().for_each(|shard| core.spawn("fan-out", shard));
        core.spawn("writer", core.writer.clone().run());
        core.spawn("follower", core.clone().follow_log(appended));
        core.spawn("auditor", core.clone().audit_gate());
        core.spawn("judge", core.clone().judge_silent_runs());
        core.spawn("retention", core.clone().apply_retention());
        core.spawn("handlers", core.clone().call_handlers());
        transport.into_iter().for_each(|transport| core.join_bus(transport));
        Ok(core)
    }

    /// Runs a task that must last as long as the hub. If it panics or ends, so does the hub, which
    /// would otherwise stay ready and deaf.
    pub(crate) fn spawn(
        &self,
        name: &'static str,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let (stop, is_stopping, failed) =
            (self.stop.clone(), self.is_stopping.clone(), self.failed_task.clone());
        tokio::spawn(async move {
            let ending = stop.run_until_cancelled(AssertUnwindSafe(task).catch_unwind()).await;
            if ending.is_some_and(|ending| ending.is_err() || !is_stopping.load(Relaxed)) {
                tracing::error!(task = name, "a task of the hub has ended, so the hub stops");
                failed.get_or_init(|| name);
                is_stopping.store(true, Relaxed);
                stop.cancel();
            }
        });
    }

    /// The task whose end has stopped the hub, if one has.
    pub(crate) fn failed_task(&self) -> Option<&'static str> {
        self.failed_task.get().copied()
    }

    fn join_bus(self: &Arc<Self>, transport: Arc<dyn Transport>) {
        let Some(BusLink { sender, reception, .. }) = &self.bus else { return };
        let own = InstanceId::relaying_for(&self.record_id);
        self.spawn(
            "bus sender",
            sender.clone().run(Route {
                destination: transport.clone(),
                from: own.clone(),
                resends_outcomes: false,
                cancellations: self.cancellations.clone(),
            }),
        );
        let (limits, reception) = (self.options.reading, reception.clone());
        self.spawn(
            "bus receiver",
            Receiver { own, limits, reception, inbox: self.clone() }.run(transport, Topic::Events),
        );
        let (sender, mut cancellations) = (sender.clone(), self.cancellations.subscribe());
        self.spawn("cancellations", async move {
            loop {
                match cancellations.recv().await {
                    Ok(run) => sender.send(Message::CancelRequested(run)),
                    // The run's next heartbeat brings its cancellation round again.
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return,
                }
            }
        });
    }

    pub(crate) async fn cancel(
        &self,
        run: &str,
        descends: bool,
        grant: &Grant,
    ) -> Result<Cancellation, StoreError> {
        let cancellation = self.store.request_cancellation(run, descends, grant).await?;
        if let Cancellation::Requested(runs) = &cancellation {
            runs.iter().for_each(|run| drop(self.cancellations.send(run.clone())));
        }
        Ok(cancellation)
    }

    /// Waits, though not for long, until all that the hub has heard is in the record.
    pub(crate) async fn write_what_is_heard(&self) {
        let written = self.writer.written_until(Instant::now());
        let _ = tokio::time::timeout(FLUSH_DEADLINE / 5, written).await;
    }

    /// Erases one run, or else those with the tags. Returns how many, once no cache of this hub has them.
    pub(crate) async fn erase(
        &self,
        run: Option<&str>,
        tags: &TagFilter,
        with_files: bool,
        grant: &Grant,
    ) -> Result<crate::record::Erased, StoreError> {
        // What has been heard would otherwise be written afterwards, and bring the runs back.
        self.write_what_is_heard().await;
        let erased = match run {
            Some(run) => self.store.erase_run(run, with_files, grant).await?,
            None => self.store.erase_tagged(tags, with_files, grant).await?,
        };
        if let Some(cursor) = erased.cursor {
            self.follow_up_to(cursor.position, FLUSH_DEADLINE / 5).await;
        }
        Ok(erased)
    }

    /// Goes unready and closes the subscribers. Publishers are still served.
    pub(crate) async fn close_subscribers(&self, spread: Duration) {
        self.is_stopping.store(true, Relaxed);
        self.engine.close_all(spread).await;
    }

    /// Writes and sends what is queued, and ends the hub's tasks.
    pub(crate) async fn flush_and_stop(&self) {
        self.is_stopping.store(true, Relaxed);
        let sent = async {
            // The record has it all, so a bus that is down is not waited for.
            if let Some(bus) = self.bus.as_ref().filter(|bus| !bus.sender.is_failing()) {
                let _ = tokio::time::timeout(FLUSH_DEADLINE / 5, bus.sender.drained()).await;
            }
            if tokio::time::timeout(FLUSH_DEADLINE / 5, self.handlers.drained()).await.is_err() {
                let queued = self.handlers.status().depth;
                tracing::warn!(queued, "stopping before the handlers have had every event");
            }
        };
        let flushed = async {
            // First, so that nothing is heard and then left unrecorded.
            if let Some(bus) = &self.bus {
                self.stop.run_until_cancelled(bus.reception.leave()).await;
            }
            tokio::join!(self.writer.drained(), sent)
        };
        if tokio::time::timeout(FLUSH_DEADLINE, flushed).await.is_err() {
            tracing::warn!(unrecorded = self.writer.unwritten(), "stopping with events left");
        }
        self.stop.cancel();
        let _ = tokio::time::timeout(FLUSH_DEADLINE / 5, self.store.close()).await;
    }
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX).min(i64::MAX / 4)
}
