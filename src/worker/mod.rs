//! The library that a program embeds to run its jobs as runs.

mod builder;
mod failure;
mod handle;
mod host;
mod junction;
mod links;
mod log_layer;
mod plan;
mod run;
mod stream;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

pub use builder::WorkerBuilder;
pub use failure::{Failure, RunError};
pub use handle::{BlockingRunHandle, RunHandle};
pub use log_layer::RunLogLayer;
pub use plan::{Retry, RunBuilder};
pub use run::Run;
pub use stream::{RunStream, StreamError};

use self::host::Host;

/// Runs jobs as runs, and reports them. Clones share one worker.
///
/// A worker has one thread of its own, so leases are renewed and events are sent even while jobs
/// keep the program's runtime busy. Call [`Self::shutdown`] before the program ends.
///
/// ```no_run
/// # async fn example() -> Result<(), trackside::BoxError> {
/// let worker = trackside::Worker::builder().redis("redis://127.0.0.1").build()?;
/// let rows = worker.run("ImportOrders", |run| async move {
///     let text = run.junction("Read", tokio::fs::read_to_string("orders.csv")).await?;
///     Ok(text.lines().count())
/// }).await?;
/// worker.shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Worker(Arc<Host>);

/// What a worker could not deliver. All zero for a worker whose hub is in its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// Messages that were still waiting for the bus or the hub at the deadline.
    pub unsent: u64,
    /// Messages that were still waiting for the worker's database at the deadline.
    pub unrecorded: u64,
    /// Messages that were given up for more important ones, or refused, since the worker was built.
    pub shed: u64,
}

impl Worker {
    /// Begins to set up a worker.
    pub fn builder() -> WorkerBuilder {
        WorkerBuilder::default()
    }

    /// Prepares a run of the train with this name.
    pub fn train(&self, name: impl AsRef<str>) -> RunBuilder {
        RunBuilder::new(self.0.clone(), name.as_ref())
    }

    /// Runs `job` as a run with a random id. Short for `self.train(train).run(job)`.
    pub async fn run<T, Job>(
        &self,
        train: impl AsRef<str>,
        job: impl FnOnce(Run) -> Job,
    ) -> Result<T, RunError>
    where
        T: Serialize,
        Job: Future<Output = Result<T, Failure>>,
    {
        self.train(train).run(job).await
    }

    /// Waits until what is queued has been sent, for [`WorkerBuilder::drain_timeout`] at most.
    /// If much is left at half time, steps and log lines are shed, so that outcomes get through.
    ///
    /// It does not wait for open runs, or stop them. The worker's thread reports them for as long
    /// as the program lives, and ends once the last run and the last clone are gone.
    pub async fn shutdown(self) -> ShutdownReport {
        self.shutdown_within(self.0.drain_timeout).await
    }

    /// [`Self::shutdown`] for a plain thread. It panics if called from async code.
    pub fn shutdown_blocking(self) -> ShutdownReport {
        self.0.runtime.clone().block_on(self.shutdown())
    }

    pub(crate) async fn shutdown_within(&self, deadline: Duration) -> ShutdownReport {
        self.0.shutdown(deadline).await
    }

    #[cfg(feature = "cli")]
    pub(crate) fn link(&self) -> crate::bus::sender::LinkState {
        self.0.links.as_ref().map(|links| links.state()).unwrap_or_default()
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").field("open_runs", &self.0.open.len()).finish_non_exhaustive()
    }
}

/// The manual's Rust examples must compile.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../../docs/workers.md")]
#[doc = include_str!("../../docs/embedding.md")]
struct Manual;
