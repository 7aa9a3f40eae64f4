//! Trackside shows what background jobs are doing, live, and sees every run to its end.
//!
//! - A [`Worker`] runs jobs as runs, and reports them without ever waiting for the bus.
//! - A `Hub` records them and fans them out to subscribers. It is `trackside serve`, or a router
//!   in your own axum program.
//! - A `Client` follows a hub's events from another program.
//!
//! ```no_run
//! # async fn example() -> Result<(), trackside::BoxError> {
//! let worker = trackside::Worker::builder().redis("redis://127.0.0.1").build()?;
//! worker.run("ImportOrders", |run| async move {
//!     let text = run.junction("Read", tokio::fs::read_to_string("orders.csv")).await?;
//!     Ok(text.lines().count())
//! }).await?;
//! worker.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `redis`, `amqp` | That bus |
//! | `tls` | `rediss://` addresses |
//! | `record` | A worker that writes to the database itself |
//! | `client` | `Client`, a worker that reports to a hub's URL, and attachments |
//! | `hub` | `Hub` |
//! | `cli` (default) | The binary, and all of the above |

// The lower layers are shared, and a build with fewer features uses only part of them.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "hub")]
mod alerts;
#[cfg(feature = "hub")]
mod blob;
mod bus;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "client")]
mod client;
#[cfg(feature = "hub")]
mod config;
mod error;
mod event;
#[cfg(feature = "hub")]
mod fanout;
#[cfg(feature = "hub")]
mod federation;
mod hook;
#[cfg(feature = "hub")]
mod hub;
#[cfg(feature = "hub")]
mod query;
mod queue;
#[cfg(feature = "record")]
mod record;
#[cfg(feature = "hub")]
mod replica;
#[cfg(feature = "hub")]
mod repository;
#[cfg(feature = "hub")]
mod server;
#[cfg(feature = "hub")]
mod setting;
#[cfg(feature = "hub")]
mod streams;
#[cfg(feature = "hub")]
mod wiring;
mod worker;

pub use bus::Bus;
/// The binary's entry. It is not part of the library's API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
#[cfg(feature = "client")]
pub use client::{Client, ClientError, Feed, Subscription, Update};
pub use error::SetupError;
pub use event::{
    Alert, AlertKind, Event, EventType, Junction, LogLevel, Manifest, Phase, Progress, TrainState,
};
pub use hook::{BoxError, Hook, HookResult};
#[cfg(feature = "hub")]
pub use wiring::{Hub, HubBuilder};
pub use worker::{
    BlockingRunHandle, Failure, Retry, Run, RunBuilder, RunError, RunHandle, RunLogLayer,
    RunStream, ShutdownReport, StreamError, Worker, WorkerBuilder,
};
