//! A run before it starts, and the loop that takes a job through its attempts.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::host::Host;
use super::run::{Counters, Shared};
use super::wait::seconds;
use super::{BlockingRunHandle, Failure, Run, RunError, RunHandle};
use crate::event::read::{ReadLimits, is_traceparent};
use crate::event::{Event, EventType, FailureInfo, Json, Tags, Text};
use crate::hook::panic_message;

/// How often a job that returns an error is tried again. A panic is never retried.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    retries: u32,
    first_pause: Duration,
}

impl Retry {
    /// Up to this many more attempts, after pauses of 1 s, 2 s, 4 s and so on, up to 64 times
    /// the first.
    pub fn times(retries: u32) -> Self {
        Self { retries, first_pause: Duration::from_secs(1) }
    }

    /// Sets the first pause.
    #[must_use]
    pub fn after(self, first_pause: Duration) -> Self {
        Self { first_pause, ..self }
    }
}

/// A run that has not started. [`Worker::train`](super::Worker::train) and [`Run::child`] make one.
#[must_use = "nothing runs until `run` or `start` is called"]
pub struct RunBuilder {
    host: Arc<Host>,
    train: Text,
    id: Option<Text>,
    attempt: u32,
    tags: BTreeMap<String, String>,
    input: Option<Json>,
    parent: Option<Text>,
    traceparent: Option<Text>,
    cancellation: Option<CancellationToken>,
    redelivery: Option<Duration>,
}

impl RunBuilder {
    pub(super) fn new(host: Arc<Host>, train: &str) -> Self {
        Self {
            host,
            train: train.into(),
            id: None,
            attempt: 1,
            tags: BTreeMap::new(),
            input: None,
            parent: None,
            traceparent: None,
            cancellation: None,
            redelivery: None,
        }
    }

    pub(super) fn child_of(self, parent: &Shared) -> Self {
        Self {
            tags: parent
                .tags
                .iter()
                .flat_map(Tags::iter)
                .map(|(k, v)| (k.into(), v.into()))
                .collect(),
            parent: Some(parent.id.clone()),
            traceparent: parent.traceparent.clone(),
            cancellation: Some(parent.cancellation.child_token()),
            ..self
        }
    }

    /// The run's `externalId`, in place of a random one. Ids are global, so prefix them by
    /// tenant. Using one again opens that run's next attempt.
    pub fn id(self, id: impl AsRef<str>) -> Self {
        Self { id: Some(id.as_ref().into()), ..self }
    }

    /// Adds a tag, which all the run's events carry.
    pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.tags.insert(key.into(), value.into());
        self
    }

    /// The id of the run that started this one, where that is in another process.
    pub fn parent(self, id: impl AsRef<str>) -> Self {
        Self { parent: Some(id.as_ref().into()), ..self }
    }

    /// Records what the job was given, under the output rules. It is not broadcast.
    pub fn input<T: Serialize + ?Sized>(self, input: &T) -> Self {
        Self { input: self.host.rules.apply(&self.train, input), ..self }
    }

    /// The number of the first attempt, for a framework that does its own retrying.
    pub fn attempt(self, attempt: u32) -> Self {
        Self { attempt: attempt.clamp(1, 1_000_000), ..self }
    }

    /// The W3C trace context that the run's events carry. A malformed one is ignored.
    pub fn traceparent(self, header: impl AsRef<str>) -> Self {
        let header = Some(header.as_ref()).filter(|header| is_traceparent(header));
        Self { traceparent: header.map(Into::into).or(self.traceparent), ..self }
    }

    /// Says that the job's queue hands it to another worker within this time if this one dies.
    /// A lost worker then leaves the run `Retrying`, and fails it only if no other comes.
    pub fn redelivered_within(self, time: Duration) -> Self {
        Self { redelivery: Some(time), ..self }
    }

    /// Reports the run as `Queued`, and returns its id. Whoever takes the job starts it with that
    /// [`id`](Self::id). It is given up once `up_to` and the hub's `runs.stale_after` have passed.
    pub async fn queued(self, up_to: Duration) -> Result<String, RunError> {
        let (run, input) = self.build()?;
        let queued = {
            let mut counters = run.0.counters.lock();
            counters.attempt += 1;
            // The worker that takes the job counts its own events from 1.
            Event {
                input,
                seq: None,
                wait_seconds: Some(seconds(up_to)),
                ..run.event(&mut counters, EventType::Queued)
            }
        };
        run.announce(&Arc::new(queued)).await;
        Ok(run.id().into())
    }

    /// Starts the run, and leaves its ending to the caller.
    pub async fn start(self) -> Result<RunHandle, RunError> {
        let handle = self.build().map(|(run, input)| RunHandle::open(run, input))?;
        handle.begin_attempt().await;
        Ok(handle)
    }

    /// Takes up the run with this [`id`](Self::id) and [`attempt`](Self::attempt), which was
    /// [suspended](RunHandle::suspend), and leaves its ending to the caller.
    pub async fn resume(self) -> Result<RunHandle, RunError> {
        if self.id.is_none() {
            return Err(RunError::Invalid("`resume` needs the run's id".into()));
        }
        let handle = self.build().map(|(run, input)| RunHandle::open(run, input))?;
        handle.resume_attempt().await;
        Ok(handle)
    }

    fn build(self) -> Result<(Run, Option<Json>), RunError> {
        let id = self.id.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string().into());
        let (limits, tags) = (ReadLimits::DEFAULT, Tags::from_iter(self.tags));
        limits
            .check_name("externalId", &id)
            .and(limits.check_name("trainName", &self.train))
            .and(self.parent.iter().try_for_each(|id| limits.check_name("parentId", id)))
            .and(limits.check_tags(&tags))
            .map_err(|error| RunError::Invalid(error.0))?;
        let run = Run(Arc::new(Shared {
            id,
            tags: Some(tags).filter(|tags| !tags.is_empty()),
            parent: self.parent,
            traceparent: self.traceparent,
            unlisted: self.host.unlisted.contains(&*self.train),
            redelivery: self.redelivery,
            hooks: self.host.hooks_for(&self.train),
            cancellation: self.cancellation.unwrap_or_default(),
            counters: Mutex::new(Counters { attempt: self.attempt - 1, ..Counters::default() }),
            train: self.train,
            host: self.host,
        }));
        Ok((run, self.input))
    }

    /// [`Self::start`] for a plain thread. It panics if called from async code.
    pub fn start_blocking(self) -> Result<BlockingRunHandle, RunError> {
        self.host.runtime.clone().block_on(self.start()).map(BlockingRunHandle)
    }

    /// Runs the job. Its value is the run's output. A value, an error, a panic and dropping this
    /// future each give exactly one outcome.
    pub async fn run<T, Job>(self, job: impl FnOnce(Run) -> Job) -> Result<T, RunError>
    where
        T: Serialize,
        Job: Future<Output = Result<T, Failure>>,
    {
        let handle = self.start().await?;
        let result = attempt(&handle, job).await;
        finish(handle, result).await
    }

    /// Like [`Self::run`], but a failed attempt is reported as `Retrying`, and `job` is called
    /// again.
    pub async fn run_with_retry<T, Job>(
        self,
        retry: Retry,
        mut job: impl FnMut(Run) -> Job,
    ) -> Result<T, RunError>
    where
        T: Serialize,
        Job: Future<Output = Result<T, Failure>>,
    {
        let handle = self.start().await?;
        for retried in 0..retry.retries {
            match attempt(&handle, &mut job).await {
                Err(FailedAttempt { info, is_final: false, .. }) if !handle.is_cancelled() => {
                    handle.fail_attempt(info).await;
                }
                result => return finish(handle, result).await,
            }
            let pause = retry.first_pause.saturating_mul(1 << retried.min(6));
            tokio::select! {
                () = handle.0.host.sleep(pause) => handle.begin_attempt().await,
                _ = handle.cancelled() => {
                    handle.cancel().await;
                    return Err(RunError::Cancelled);
                }
            }
        }
        let result = attempt(&handle, job).await;
        finish(handle, result).await
    }
}

impl std::fmt::Debug for RunBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunBuilder").field("train", &self.train).finish_non_exhaustive()
    }
}

/// An attempt that gave no value.
struct FailedAttempt {
    info: FailureInfo,
    error: RunError,
    is_final: bool,
}

async fn attempt<T, Job>(
    handle: &RunHandle,
    job: impl FnOnce(Run) -> Job,
) -> Result<T, FailedAttempt>
where
    Job: Future<Output = Result<T, Failure>>,
{
    let job = handle.capture_logs(async {
        let value = job(Run::clone(handle)).await?;
        handle
            .end_streams(true)
            .await
            .map_or(Ok(value), |error| Err(Failure::from(error).permanent()))
    });
    match AssertUnwindSafe(job).catch_unwind().await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(failure)) => Err(FailedAttempt {
            info: failure.info(),
            is_final: failure.is_permanent,
            error: RunError::Failed(failure.error),
        }),
        Err(panic) => {
            let message = panic_message(&*panic);
            let info = handle.interruption("Panic", &message);
            Err(FailedAttempt { info, error: RunError::Panicked(message), is_final: true })
        }
    }
}

async fn finish<T: Serialize>(
    handle: RunHandle,
    result: Result<T, FailedAttempt>,
) -> Result<T, RunError> {
    match result {
        Ok(value) => {
            let completed = handle.complete(&value);
            completed.await;
            Ok(value)
        }
        Err(FailedAttempt { info, error, .. }) => {
            Err(if handle.end_badly(info).await { RunError::Cancelled } else { error })
        }
    }
}
