//! A hub without its routes: the one sink for events, and the tasks that keep its promises.
//!
//! Every event is given to the record's writer before it goes on the live feed. So a late
//! subscriber, which subscribes first and reads afterwards, finds it in one place or the other.

mod archive;
mod follower;
mod gate;
mod handlers;
mod reaper;
mod recent;
mod state;
pub(crate) mod status;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use handlers::Handler;

use self::archive::RecordArchive;
use self::gate::Gate;
use self::handlers::Handlers;
use self::status::Counts;
use crate::SetupError;
use crate::bus::receiver::{Inbox, Receiver, Reception};
use crate::bus::sender::{Route, Sender};
use crate::bus::{Topic, Transport};
use crate::event::cursor::Cursor;
use crate::event::grant::Grant;
use crate::event::read::ReadLimits;
use crate::event::{Event, InstanceId, Message, Text};
use crate::fanout::{self, Archive, Engine};
use crate::hook::{Outlet, Receipt};
use crate::queue::Capacity;
use crate::record::{Accepted, Cancellation, Refusal, Store, StoreError, Writer};

/// How long a hub that is stopping goes on hearing, writing and sending.
const FLUSH_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) reading: ReadLimits,
    pub(crate) fanout: fanout::Limits,
    pub(crate) queue: Capacity,
    pub(crate) lease: Duration,
    pub(crate) stale_after: Duration,
    pub(crate) retention: Duration,
}

pub(crate) struct Core {
    pub(crate) options: Options,
    pub(crate) store: Store,
    pub(crate) engine: Engine,
    /// How far the log has been followed.
    pub(crate) head: watch::Sender<Cursor>,
    /// Ends every task of the hub.
    pub(crate) stop: CancellationToken,
    writer: Arc<Writer>,
    archive: Arc<RecordArchive>,
    bus: Option<BusLink>,
    // Held while an event is handed to the engine, so that the gate's order is the feed's.
    gate: Mutex<Gate>,
    handlers: Handlers,
    cancellations: broadcast::Sender<Text>,
    counts: Counts,
    can_read_record: AtomicBool,
    is_stopping: AtomicBool,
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
        let cancellations = broadcast::Sender::new(4096);
        let writer =
            Writer::new(store.clone(), options.queue, options.lease, cancellations.clone());
        let archive = RecordArchive::new(store.clone(), writer.clone(), bounds.head);
        let (engine, shards) =
            Engine::new(options.fanout, &(archive.clone() as Arc<dyn Archive>), bounds.head);
        let core = Arc::new(Self {
            options,
            store,
            engine,
            head: watch::Sender::new(bounds.head),
            stop: CancellationToken::new(),
            writer,
            archive,
            bus: transport.as_ref().map(|transport| BusLink {
                name: transport.name(),
                sender: Sender::new(options.queue),
                reception: Arc::default(),
            }),
            gate: Mutex::new(Gate::new(options.retention)),
            handlers: Handlers::new(handlers, options.queue),
            cancellations,
            counts: Counts::default(),
            can_read_record: AtomicBool::new(true),
            is_stopping: AtomicBool::new(false),
            started: Instant::now(),
        });
        shards.into_iter().for_each(|shard| core.spawn(shard));
        core.spawn(core.writer.clone().run());
        core.spawn(core.clone().follow_log(appended));
        core.spawn(core.clone().judge_silent_runs());
        core.spawn(core.clone().apply_retention());
        core.spawn(core.clone().call_handlers());
        transport.into_iter().for_each(|transport| core.join_bus(transport));
        Ok(core)
    }

    /// Runs a task until the hub stops.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    fn join_bus(self: &Arc<Self>, transport: Arc<dyn Transport>) {
        let Some(BusLink { sender, reception, .. }) = &self.bus else { return };
        let own = InstanceId::random();
        self.spawn(sender.clone().run(Route {
            destination: transport.clone(),
            from: own.clone(),
            resends_outcomes: false,
            cancellations: self.cancellations.clone(),
        }));
        let (limits, reception) = (self.options.reading, reception.clone());
        self.spawn(
            Receiver { own, limits, reception, inbox: self.clone() }.run(transport, Topic::Events),
        );
        let (sender, mut cancellations) = (sender.clone(), self.cancellations.subscribe());
        self.spawn(async move {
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

    /// Records what a publisher sent, and then broadcasts it, even if the publisher has left.
    pub(crate) async fn publish(
        self: Arc<Self>,
        messages: Vec<Message>,
        grant: Arc<Grant>,
    ) -> Result<Accepted, Refusal> {
        let stop = self.stop.clone();
        let lease_seconds = messages.iter().filter_map(Message::lease_seconds).reduce(f64::max);
        let work = async move {
            let accepted = self.writer.request(messages, grant).await?;
            for entry in accepted.entries.iter().filter(|entry| entry.is_news) {
                self.put_on_live_feed(entry.event.clone());
                self.put_on_bus(Message::Event(entry.event.clone()));
            }
            if !accepted.renewed.is_empty() {
                let runs = accepted.renewed.as_slice().into();
                self.put_on_bus(Message::Heartbeat { runs, lease_seconds });
            }
            Ok(accepted)
        };
        let stopped = || StoreError::Unavailable("the hub is stopping".into());
        tokio::spawn(stop.run_until_cancelled_owned(work))
            .await
            .ok()
            .flatten()
            .ok_or_else(stopped)?
    }

    pub(crate) async fn cancel(
        &self,
        run: &str,
        grant: &Grant,
    ) -> Result<Cancellation, StoreError> {
        let cancellation = self.store.request_cancellation(run, grant).await?;
        if cancellation == Cancellation::Requested {
            let _ = self.cancellations.send(run.into());
        }
        Ok(cancellation)
    }

    /// Returns whether the event was news.
    fn put_on_live_feed(&self, event: Arc<Event>) -> bool {
        let mut gate = self.gate.lock();
        let Some(event) = gate.admit(event, Instant::now()) else { return false };
        self.deliver(event);
        true
    }

    fn deliver(&self, event: Arc<Event>) {
        if !event.unlisted {
            self.counts.events.fetch_add(1, Relaxed);
            self.handlers.push(&event);
            self.engine.publish(event);
        }
    }

    fn put_on_bus(&self, message: Message) {
        if let Some(bus) =
            self.bus.as_ref().filter(|_| message.is_worth_broadcasting_once_recorded())
        {
            bus.sender.send(message);
        }
    }

    /// Goes unready and closes the subscribers. Publishers are still served.
    pub(crate) async fn close_subscribers(&self, spread: Duration) {
        self.is_stopping.store(true, Relaxed);
        self.engine.close_all(spread).await;
    }

    /// Writes and sends what is queued, and ends the hub's tasks.
    pub(crate) async fn flush_and_stop(&self) {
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

/// The way in from the bus. What comes this way is never published again.
impl Inbox for Core {
    fn message(&self, message: Message) {
        if matches!(message, Message::CancelRequested(_)) {
            return;
        }
        let event = message.event().cloned();
        self.writer.submit(message);
        if event.is_some_and(|event| !self.put_on_live_feed(event)) {
            self.counts.duplicates.fetch_add(1, Relaxed);
        }
    }

    fn gap(&self) {
        self.engine.announce_gap();
    }
}

/// The way in for runs in the hub's own process.
impl Outlet for Core {
    fn send(&self, message: Message) {
        self.writer.submit(message.clone());
        message.event().map(|event| self.put_on_live_feed(event.clone()));
        self.put_on_bus(message);
    }

    fn commit(&self, event: &Arc<Event>) -> Option<Receipt> {
        if self.stop.is_cancelled() {
            tracing::warn!(run = ?event.run, "the hub has stopped, so this run is not reported");
            return None;
        }
        self.writer.commit(event.clone())
    }

    fn broadcast(&self, event: Arc<Event>, is_recorded: bool) {
        self.put_on_live_feed(event.clone());
        if let Some(event) = if is_recorded { event.once_recorded() } else { Some(event) } {
            self.put_on_bus(Message::Event(event));
        }
    }

    fn cancellations(&self) -> broadcast::Receiver<Text> {
        self.cancellations.subscribe()
    }
}
