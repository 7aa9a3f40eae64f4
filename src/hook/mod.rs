//! Users' hooks, and the runner that keeps their faults away from the run.

mod event_sink;
mod rules;
mod stream_sink;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub(crate) use event_sink::{EventSink, Receipt};
pub(crate) use rules::OutputRules;
pub(crate) use stream_sink::{SinkError, StreamSink};

use crate::event::{Event, EventType};

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a hook returns. An error is logged, and harms neither the run nor later hooks.
pub type HookResult = Result<(), BoxError>;

/// Code that a worker awaits inside each run. Implement the methods that you need.
///
/// ```
/// use trackside::{Event, Hook, HookResult};
///
/// struct PageSomeone;
///
/// impl Hook for PageSomeone {
///     async fn on_failed(&self, event: &Event) -> HookResult {
///         eprintln!("{} failed: {:?}", event.external_id(), event.failure_reason());
///         Ok(())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Hook: Send + Sync + 'static {
    /// An attempt has begun.
    fn on_started(&self, event: &Event) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }

    /// An attempt has failed, and another will follow.
    fn on_retrying(&self, event: &Event) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }

    /// The run has ended with a value.
    fn on_completed(&self, event: &Event) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }

    /// The run has ended with an error or a panic, or its future was dropped.
    fn on_failed(&self, event: &Event) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }

    /// The run has ended because it was asked to.
    fn on_cancelled(&self, event: &Event) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }

    /// A junction has begun or ended.
    fn on_junction(&self, event: &Event) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }
}

/// [`Hook`] as a trait object.
pub(crate) trait AnyHook: Send + Sync {
    fn call<'a>(&'a self, event: &'a Event) -> BoxFuture<'a, HookResult>;
}

impl<H: Hook> AnyHook for H {
    fn call<'a>(&'a self, event: &'a Event) -> BoxFuture<'a, HookResult> {
        Box::pin(async move {
            match event.kind {
                EventType::Started => self.on_started(event).await,
                EventType::Retrying => self.on_retrying(event).await,
                EventType::Completed => self.on_completed(event).await,
                EventType::Failed => self.on_failed(event).await,
                EventType::Cancelled => self.on_cancelled(event).await,
                kind if kind.is_step() => self.on_junction(event).await,
                _ => Ok(()),
            }
        })
    }
}

/// The hooks of one train, in the order in which they run.
#[derive(Clone, Default)]
pub(crate) struct HookRunner(pub(crate) Arc<[Arc<dyn AnyHook>]>);

impl HookRunner {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) async fn run(&self, event: &Event) {
        for hook in self.0.iter() {
            contain("hook", event, hook.call(event)).await;
        }
    }
}

/// Awaits users' code, and logs its error or panic.
pub(crate) async fn contain(what: &str, event: &Event, call: impl Future<Output = HookResult>) {
    let cause = match AssertUnwindSafe(call).catch_unwind().await {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error.to_string(),
        Err(panic) => panic_message(&*panic),
    };
    tracing::error!(run = ?event.run, event = ?event.kind, ?cause, "a {what} failed");
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
}
