//! An open run. It gives exactly one outcome: the one it is told, or `Dropped`.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::wait::seconds;
use super::{Failure, Run};
use crate::event::{Event, EventType, FailureInfo, Json, Message};

/// An open run, for a job framework that owns the loop. It dereferences to [`Run`].
///
/// Dropping it fails the run as `Dropped`, or as `Panic` during a panic.
///
/// ```no_run
/// # async fn example(worker: trackside::Worker) -> Result<(), trackside::RunError> {
/// let run = worker.train("SendInvoice").id("invoice-17").start().await?;
/// run.progress(1, 2);
/// run.complete("sent").await;
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "dropping the handle fails the run"]
pub struct RunHandle {
    run: Run,
    key: u64,
    input: Option<Json>,
}

impl RunHandle {
    pub(super) fn open(run: Run, input: Option<Json>) -> Self {
        let (host, shared) = (&run.0.host, &run.0);
        let key = host.next_serial();
        host.open.insert(key, (shared.id.clone(), shared.cancellation.clone()));
        Self { run, key, input }
    }

    pub(super) async fn begin_attempt(&self) {
        let started = {
            let mut counters = self.run.0.counters.lock();
            counters.attempt = counters.attempt.saturating_add(1);
            // Tells this attempt from every other with the run's id, in any process.
            counters.metadata_id = Some(fastrand::i64(1..1 << 53));
            (counters.junctions, counters.interrupted) = (0, None);
            let mut event = self.run.event(&mut counters, EventType::Started);
            event.lease_seconds = Some(self.run.0.host.lease.as_secs_f64());
            event.redeliver_seconds = self.run.0.redelivery.map(seconds);
            event.input.clone_from(&self.input);
            Arc::new(event)
        };
        self.run.announce(&started).await;
        self.run.0.hooks.run(&started).await;
    }

    pub(super) async fn resume_attempt(&self) {
        let resumed = {
            let mut counters = self.run.0.counters.lock();
            counters.attempt = counters.attempt.saturating_add(1);
            Arc::new(self.run.resumed(&mut counters))
        };
        self.run.announce(&resumed).await;
    }

    /// Reports a failed attempt, and keeps the lease for the next.
    pub(super) async fn fail_attempt(&self, failure: FailureInfo) {
        self.run.end_streams(false).await;
        let retrying = {
            let mut counters = self.run.0.counters.lock();
            let mut event = self.run.event(&mut counters, EventType::Retrying);
            event.failure = Some(Box::new(failure));
            event.lease_seconds = Some(self.run.0.host.lease.as_secs_f64());
            let event = Arc::new(event);
            self.run.0.host.event_sink.send(Message::Event(event.clone()));
            event
        };
        self.run.0.hooks.run(&retrying).await;
    }

    /// Ends the run as `Completed`, with this output. It fails instead if the hub has refused part
    /// of a stream.
    pub fn complete<T: Serialize + ?Sized>(self, output: &T) -> impl Future<Output = ()> + use<T> {
        let output = self.run.0.host.rules.apply(&self.run.0.train, output);
        async move {
            match self.run.end_streams(true).await {
                Some(error) => self.fail(error).await,
                None => self.end(EventType::Completed, output, None).await,
            }
        }
    }

    /// Ends the run as `Failed`, or as `Cancelled` if it had been asked to stop.
    pub async fn fail(self, failure: impl Into<Failure>) {
        let failure = failure.into().info();
        self.end_badly(failure).await;
    }

    /// Ends the run as `Cancelled`.
    pub async fn cancel(self) {
        self.end(EventType::Cancelled, None, None).await;
    }

    /// Reports that this attempt failed and that the framework will try again, here or
    /// elsewhere. Start the next one with the same id and a higher [`attempt`](super::RunBuilder::attempt).
    ///
    /// The run has no lease meanwhile. If the pause is longer than the hub's `runs.stale_after`,
    /// use [`Self::will_retry_after`].
    pub async fn will_retry(self, failure: impl Into<Failure>) {
        let failure = failure.into().info();
        self.end(EventType::Retrying, None, Some(failure)).await;
    }

    /// Like [`Self::will_retry`], and says how long the pause will be.
    pub async fn will_retry_after(self, failure: impl Into<Failure>, pause: Duration) {
        self.run.end_streams(false).await;
        let event = self.last_event(EventType::Retrying, None, Some(failure.into().info()));
        self.finish(event.map(|it| {
            Arc::new(Event { wait_seconds: Some(seconds(pause)), ..Arc::unwrap_or_clone(it) })
        }))
        .await;
    }

    /// Leaves the run `Waiting` with no worker, for children, a timer or a person. Any process
    /// can take it up again with [`resume`](super::RunBuilder::resume).
    pub async fn suspend(self, reason: impl AsRef<str>, up_to: Duration) {
        self.run.end_streams(false).await;
        let waiting = {
            let mut counters = self.run.0.counters.lock();
            counters.has_ended = true;
            Arc::new(self.run.waiting(&mut counters, reason.as_ref(), up_to))
        };
        self.run.announce(&waiting).await;
    }

    /// Returns whether the outcome was `Cancelled`.
    pub(super) async fn end_badly(self, failure: FailureInfo) -> bool {
        let (kind, failure) = self.bad_ending(failure);
        self.end(kind, None, failure).await;
        kind == EventType::Cancelled
    }

    fn bad_ending(&self, failure: FailureInfo) -> (EventType, Option<FailureInfo>) {
        match self.run.is_cancelled() {
            true => (EventType::Cancelled, None),
            false => (EventType::Failed, Some(failure)),
        }
    }

    /// What is known of a job that did not return.
    pub(super) fn interruption(&self, exception: &str, reason: &str) -> FailureInfo {
        let junction = self.run.0.counters.lock().interrupted.take();
        FailureInfo { junction, ..Failure::named(exception, reason).info() }
    }

    async fn end(self, kind: EventType, output: Option<Json>, failure: Option<FailureInfo>) {
        self.run.end_streams(false).await;
        let event = self.last_event(kind, output, failure);
        self.finish(event).await;
    }

    async fn finish(self, event: Option<Arc<Event>>) {
        let Some(event) = event else { return };
        let mut hooks = OutcomeHooks { run: &self.run, event: Some(event.clone()) };
        self.run.announce(&event).await;
        if let Some(task) = hooks.spawn() {
            // The hooks contain their own panics.
            let _ = task.await;
        }
    }

    fn last_event(
        &self,
        kind: EventType,
        output: Option<Json>,
        failure: Option<FailureInfo>,
    ) -> Option<Arc<Event>> {
        let mut counters = self.run.0.counters.lock();
        if std::mem::replace(&mut counters.has_ended, true) {
            return None;
        }
        let event = self.run.event(&mut counters, kind);
        Some(Arc::new(Event { output, failure: failure.map(Box::new), ..event }))
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        let host = &self.run.0.host;
        host.open.remove(&self.key);
        drop(self.run.end_streams(false));
        if self.run.0.counters.lock().has_ended {
            return;
        }
        let (kind, failure) = self.bad_ending(match std::thread::panicking() {
            true => self.interruption("Panic", "The thread panicked."),
            false => self.interruption("Dropped", "The run was dropped before it ended."),
        });
        if let Some(event) = self.last_event(kind, None, failure) {
            host.event_sink.commit(&event);
            host.event_sink.broadcast(event.clone(), false);
            self.run.spawn_hooks(event);
        }
    }
}

impl std::ops::Deref for RunHandle {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

/// Sees to it that the hooks get an outcome though the wait for its commit is abandoned.
struct OutcomeHooks<'a> {
    run: &'a Run,
    event: Option<Arc<Event>>,
}

impl OutcomeHooks<'_> {
    fn spawn(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        self.run.spawn_hooks(self.event.take()?)
    }
}

impl Drop for OutcomeHooks<'_> {
    fn drop(&mut self) {
        self.spawn();
    }
}

/// [`RunHandle`] for a plain thread. Its own methods panic if called from async code.
///
/// ```no_run
/// # fn example(worker: trackside::Worker) -> Result<(), trackside::RunError> {
/// let run = worker.train("Backup").start_blocking()?;
/// match run.junction("Copy", || std::fs::copy("data.db", "data.bak")) {
///     Ok(bytes) => run.complete(&bytes),
///     Err(failure) => run.fail(failure),
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "dropping the handle fails the run"]
pub struct BlockingRunHandle(pub(super) RunHandle);

impl BlockingRunHandle {
    fn runtime(&self) -> tokio::runtime::Handle {
        self.0.run.0.host.runtime.clone()
    }

    /// See [`Run::junction`].
    pub fn junction<T, E: Into<Failure>>(
        &self,
        name: impl AsRef<str>,
        step: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Failure> {
        let run = &self.0.run;
        run.check_cancelled()?;
        let (mut open, started) = super::junction::OpenJunction::begin(run, name.as_ref());
        self.runtime().block_on(run.0.hooks.run(&started));
        let (result, ended) = open.end(step().map_err(Into::into));
        self.runtime().block_on(run.0.hooks.run(&ended));
        result
    }

    /// See [`RunHandle::complete`].
    pub fn complete<T: Serialize + ?Sized>(self, output: &T) {
        self.runtime().block_on(self.0.complete(output));
    }

    /// See [`RunHandle::fail`].
    pub fn fail(self, failure: impl Into<Failure>) {
        self.runtime().block_on(self.0.fail(failure));
    }

    /// See [`RunHandle::cancel`].
    pub fn cancel(self) {
        self.runtime().block_on(self.0.cancel());
    }

    /// See [`RunHandle::will_retry`].
    pub fn will_retry(self, failure: impl Into<Failure>) {
        self.runtime().block_on(self.0.will_retry(failure));
    }

    /// See [`RunHandle::will_retry_after`].
    pub fn will_retry_after(self, failure: impl Into<Failure>, pause: Duration) {
        self.runtime().block_on(self.0.will_retry_after(failure, pause));
    }
}

impl std::ops::Deref for BlockingRunHandle {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.0
    }
}
