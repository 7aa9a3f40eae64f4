//! x
// The lower layers are shared, and a build with fewer features uses only part of them.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod bus;
mod error;
mod event;
#[cfg(feature = "hub")]
mod fanout;
mod hook;
#[cfg(feature = "hub")]
mod hub;
mod queue;
#[cfg(feature = "record")]
mod record;
mod worker;

pub use bus::Bus;
pub use error::SetupError;
pub use event::{Event, EventType, Junction, LogLevel, Manifest, Progress, TrainState};
pub use hook::{BoxError, Hook, HookResult};
pub use worker::{
    BlockingRunHandle, Failure, Retry, Run, RunBuilder, RunError, RunHandle, RunLogLayer,
    ShutdownReport, Worker, WorkerBuilder,
};
