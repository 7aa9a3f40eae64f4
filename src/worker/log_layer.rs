//! From `tracing` to a run's log.

use std::fmt::Write;

use tracing::field::Field;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use super::Run;
use crate::event::LogLevel;

tokio::task_local! {
    static CURRENT: Run;
}

impl Run {
    /// Lets [`RunLogLayer`] put what `work` logs into this run's log. A job has this already; a
    /// task that it spawns, or the work behind a [`RunHandle`](super::RunHandle), needs it.
    pub fn capture_logs<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), work)
    }

    /// [`Self::capture_logs`] for work that is not async.
    pub fn capture_logs_blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self.clone(), work)
    }
}

/// A `tracing` layer that sends what a job logs to its run's record.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(trackside::RunLogLayer::new()).init();
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunLogLayer;

impl RunLogLayer {
    /// A layer that takes every level. Give it a filter to take fewer.
    pub fn new() -> Self {
        Self
    }
}

impl<S: Subscriber> Layer<S> for RunLogLayer {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let target = event.metadata().target();
        // The library logs while it sends, and sending that would go round for ever.
        if target.starts_with("trackside::") {
            return;
        }
        let _ = CURRENT.try_with(|run| {
            let (mut message, mut fields) = (String::new(), String::new());
            event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
                let _ = match field.name() {
                    "message" => write!(message, "{value:?}"),
                    name => write!(fields, " {name}={value:?}"),
                };
            });
            let level = match *event.metadata().level() {
                Level::TRACE => LogLevel::Trace,
                Level::DEBUG => LogLevel::Debug,
                Level::INFO => LogLevel::Info,
                Level::WARN => LogLevel::Warn,
                Level::ERROR => LogLevel::Error,
            };
            run.log_from(Some(target), level, (message + &fields).trim_start());
        });
    }
}
