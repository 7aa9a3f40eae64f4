//! A run as its job sees it, and the making of its events.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::failure::valid_name;
use super::host::Host;
use super::junction::OpenJunction;
use super::{Failure, RunBuilder, RunError};
use crate::event::read::shortened;
use crate::event::{
    Attempt, Event, EventType, LogLevel, LogLine, Message, Progress, Tags, Text, Timestamp,
};
use crate::hook::HookRunner;

/// How long a run waits for its start or its outcome to be committed.
const COMMIT_DEADLINE: Duration = Duration::from_secs(2);

/// What a job uses to report on itself. Clones are the same run.
#[derive(Clone)]
pub struct Run(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) host: Arc<Host>,
    pub(super) id: Text,
    pub(super) train: Text,
    pub(super) tags: Option<Tags>,
    pub(super) parent: Option<Text>,
    pub(super) traceparent: Option<Text>,
    pub(super) unlisted: bool,
    pub(super) redelivery: Option<Duration>,
    pub(super) hooks: HookRunner,
    pub(super) cancellation: CancellationToken,
    /// Held while an event is numbered and queued, so that `seq` is the order of sending.
    pub(super) counters: Mutex<Counters>,
}

#[derive(Default)]
pub(super) struct Counters {
    pub(super) seq: u64,
    pub(super) attempt: u32,
    /// `None` before the start, and in an attempt that another handle began.
    pub(super) metadata_id: Option<i64>,
    pub(super) junctions: u32,
    pub(super) has_ended: bool,
    /// How many calls of [`Run::wait_for`] are under way.
    pub(super) waits: u32,
    /// The junction that a panic or a drop has cut short.
    pub(super) interrupted: Option<Text>,
    /// Those of the current attempt, by name.
    pub(super) streams: Vec<(Text, super::RunStream)>,
}

impl Run {
    /// The run's `externalId`.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.counters.lock().attempt
    }

    /// Runs one step of the job, and reports its start and its end. A run that has been asked
    /// to stop begins no further junction, and gets an error here.
    pub async fn junction<T, E: Into<Failure>>(
        &self,
        name: impl AsRef<str>,
        step: impl IntoFuture<Output = Result<T, E>>,
    ) -> Result<T, Failure> {
        self.check_cancelled()?;
        let (mut open, started) = OpenJunction::begin(self, name.as_ref());
        self.0.hooks.run(&started).await;
        let result = match AssertUnwindSafe(step.into_future()).catch_unwind().await {
            Ok(result) => result.map_err(Into::into),
            Err(panic) => {
                self.0.hooks.run(&open.interrupt("Panic")).await;
                std::panic::resume_unwind(panic);
            }
        };
        let (result, ended) = open.end(result);
        self.0.hooks.run(&ended).await;
        result
    }

    /// Reports the run as `Waiting` for as long as `work` takes, and then as `Resumed`. Meanwhile
    /// it needs no lease: it is given up only once `up_to` and the hub's `runs.stale_after` have
    /// passed in silence.
    pub async fn wait_for<T>(
        &self,
        reason: impl AsRef<str>,
        up_to: Duration,
        work: impl IntoFuture<Output = T>,
    ) -> T {
        let _wait = super::wait::Wait::begin(self, reason.as_ref(), up_to);
        work.await
    }

    /// Reports how far the run has come. It never waits, so call it as often as you like.
    pub fn progress(&self, done: u64, total: impl Into<Option<u64>>) {
        self.report_progress(done, total.into(), None);
    }

    /// Like [`Self::progress`], and says what the run is doing.
    pub fn progress_with_message(
        &self,
        done: u64,
        total: impl Into<Option<u64>>,
        message: impl AsRef<str>,
    ) {
        self.report_progress(done, total.into(), Some(shortened(message.as_ref())));
    }

    fn report_progress(&self, done: u64, total: Option<u64>, message: Option<Text>) {
        let mut counters = self.0.counters.lock();
        if !counters.has_ended {
            let mut event = self.event(&mut counters, EventType::Progress);
            event.progress =
                Some(Progress { done: done.into(), total: total.map(Into::into), message });
            self.0.host.event_sink.send(Message::Event(Arc::new(event)));
        }
    }

    /// Adds a line to the run's log. [`RunLogLayer`](crate::RunLogLayer) does so for `tracing`.
    pub fn log(&self, level: LogLevel, message: impl AsRef<str>) {
        self.log_from(None, level, message.as_ref());
    }

    pub(crate) fn log_from(&self, target: Option<&str>, level: LogLevel, message: &str) {
        self.log_at(Timestamp::now(), target, level, message);
    }

    pub(crate) fn log_at(
        &self,
        timestamp: Timestamp,
        target: Option<&str>,
        level: LogLevel,
        message: &str,
    ) {
        self.0.host.event_sink.send(Message::Log(Arc::new(LogLine {
            id: self.0.host.next_event_id(),
            run: self.0.id.clone(),
            timestamp,
            level,
            target: target.map(valid_name),
            message: shortened(message),
        })));
    }

    /// Uploads a file, or all the files in a folder, to a repository of the client's hub, and lists it with this run.
    #[cfg(feature = "client")]
    pub async fn attach(
        &self,
        client: &crate::Client,
        file: impl AsRef<std::path::Path>,
        repo: impl AsRef<str>,
        path: impl AsRef<str>,
    ) -> Result<(), crate::ClientError> {
        client.attach(self.id(), file.as_ref(), repo.as_ref(), path.as_ref()).await
    }

    /// Prepares a run that has this one as its parent. It inherits the tags and the trace
    /// context, and is cancelled with its parent.
    pub fn child(&self, train: impl AsRef<str>) -> RunBuilder {
        RunBuilder::new(self.0.host.clone(), train.as_ref()).child_of(&self.0)
    }

    /// Whether the run has been asked to stop. If its job then returns an error, the outcome is
    /// `Cancelled`.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancellation.is_cancelled()
    }

    /// Gives an error for `?` if the run has been asked to stop.
    pub fn check_cancelled(&self) -> Result<(), Failure> {
        if self.is_cancelled() { Err(RunError::Cancelled.into()) } else { Ok(()) }
    }

    /// Waits until the run is asked to stop, and gives an error for the job to return.
    pub async fn cancelled(&self) -> Failure {
        self.0.cancellation.cancelled().await;
        RunError::Cancelled.into()
    }

    /// Asks the run to stop, as an operator would.
    pub fn request_cancellation(&self) {
        self.0.cancellation.cancel();
    }

    pub(super) fn event(&self, counters: &mut Counters, kind: EventType) -> Event {
        let run = &*self.0;
        let (id, at) = (run.host.next_event_id(), Timestamp::now());
        let mut event = Event::new(id, kind, run.id.clone(), run.train.clone(), at);
        if kind != EventType::Progress {
            counters.seq += 1;
            event.seq = Some(counters.seq);
        }
        event.attempt = Some(Attempt(counters.attempt));
        event.metadata_id = counters.metadata_id;
        event.tags.clone_from(&run.tags);
        event.parent.clone_from(&run.parent);
        event.traceparent.clone_from(&run.traceparent);
        event.unlisted = run.unlisted;
        if kind == EventType::Started || kind.is_outcome() {
            event.host = Some(run.host.info.clone());
        }
        event
    }

    /// Commits a start or an outcome and then broadcasts it, even if this future is dropped.
    pub(super) async fn announce(&self, event: &Arc<Event>) {
        let host = &self.0.host;
        let mut broadcast = Broadcast { host, event, is_recorded: false };
        if let Some(receipt) = host.event_sink.commit(event) {
            tokio::select! {
                committed = receipt => broadcast.is_recorded = committed.is_ok(),
                () = host.sleep(COMMIT_DEADLINE) => {}
            }
        }
    }

    /// Runs the hooks in a task of their own, which a dropped future cannot cut short.
    pub(super) fn spawn_hooks(&self, event: Arc<Event>) -> Option<tokio::task::JoinHandle<()>> {
        let (host, hooks) = (&self.0.host, self.0.hooks.clone());
        (!hooks.is_empty()).then(|| {
            let (hooks, own) = (async move { hooks.run(&event).await }, host.runtime.clone());
            match tokio::runtime::Handle::try_current() {
                Ok(runtime) if runtime.id() != own.id() => {
                    host.hook_tasks.spawn_on(hooks, &runtime)
                }
                // A plain thread's hook may block, and must not hold up the heartbeats.
                _ => host.hook_tasks.spawn_blocking_on(move || own.block_on(hooks), &host.runtime),
            }
        })
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").field("id", &self.0.id).field("train", &self.0.train).finish()
    }
}

struct Broadcast<'a> {
    host: &'a Host,
    event: &'a Arc<Event>,
    is_recorded: bool,
}

impl Drop for Broadcast<'_> {
    fn drop(&mut self) {
        self.host.event_sink.broadcast(self.event.clone(), self.is_recorded);
    }
}
