//! The database, which is the record: SQLite or PostgreSQL behind one API.
//!
//! - Every change to the log or to a run is a [`Transaction`], which holds one lock. So positions
//!   are dense and follow commit order, and a reader never passes one that commits later.
//! - A change and its event commit together.
//! - Every call has a deadline, so a frozen database is an error and never a hang.

mod block;
mod cache;
mod connect;
mod connection;
#[cfg(feature = "hub")]
mod copy;
#[cfg(feature = "hub")]
mod ending;
#[cfg(feature = "hub")]
mod erasure;
pub(crate) mod failures;
#[cfg(feature = "hub")]
mod from_v2;
pub(crate) mod heartbeats;
#[cfg(feature = "hub")]
pub(crate) mod log;
#[cfg(feature = "hub")]
pub(crate) mod logs;
#[cfg(feature = "hub")]
mod migrate;
mod narrowing;
mod owners;
mod pointers;
mod pool;
mod postgres;
#[cfg(feature = "hub")]
pub(crate) mod readers;
#[cfg(feature = "hub")]
mod replay;
#[cfg(feature = "hub")]
pub(crate) mod repositories;
#[cfg(feature = "hub")]
mod retention;
#[cfg(feature = "hub")]
pub(crate) mod revocations;
mod room;
mod run_batch;
mod run_changes;
#[cfg(feature = "hub")]
pub(crate) mod run_details;
mod run_row;
#[cfg(feature = "hub")]
pub(crate) mod runs;
mod session;
mod sql;
#[cfg(feature = "hub")]
pub(crate) mod statistics;
pub(crate) mod streams;
mod tags;
mod tallies;
#[cfg(all(test, feature = "hub"))]
mod tests;
#[cfg(feature = "hub")]
pub(crate) mod trains;
mod transaction;
mod write;
mod writer;

#[cfg(feature = "hub")]
pub(crate) use erasure::Erased;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::broadcast;

#[cfg(feature = "hub")]
pub(crate) use ending::{Cancellation, Suspect};
#[cfg(feature = "hub")]
pub(crate) use replay::Index;
#[cfg(feature = "hub")]
pub(crate) use retention::Limits;
pub(crate) use tallies::Ended;
#[cfg(feature = "hub")]
pub(crate) use transaction::Transaction;
pub(crate) use write::{Accepted, Refusal};
#[cfg(feature = "hub")]
pub(crate) use writer::Ticket;
pub(crate) use writer::{Route, Writer};

use self::cache::RowCache;
use self::connection::Connection;
use self::pool::Pool;
use self::session::Server;
use crate::event::cursor::Page;

/// The schema that this version writes.
const SCHEMA_VERSION: i64 = 3;

#[derive(Clone)]
pub(crate) struct Store(Arc<Shared>);

/// Each kind of work has connections of its own, so that none waits behind another.
struct Shared {
    /// For the hub's own reads, which are all short.
    reads: Pool,
    /// For subscribers that are behind, or that ask for a snapshot.
    replays: Pool,
    queries: Pool,
    writes: Pool,
    /// What this process commits, so that its follower need not read it back.
    appended: broadcast::Sender<Arc<Page>>,
    /// `meta.written`, as of the latest commit of this process.
    written: tokio::sync::watch::Sender<i64>,
    cache: Mutex<RowCache>,
    on_ended: OnceLock<OnEnded>,
}

type OnEnded = Box<dyn Fn(&[Ended]) + Send + Sync>;

impl Store {
    pub(crate) fn kind(&self) -> &'static str {
        match self.0.reads.server() {
            Server::Sqlite(..) => "sqlite",
            Server::Postgres(_) => "postgres",
        }
    }

    /// Has `observer` told of the outcomes that this process records.
    pub(crate) fn on_ended(&self, observer: impl Fn(&[Ended]) + Send + Sync + 'static) {
        self.0.on_ended.get_or_init(|| Box::new(observer));
    }

    async fn read(&self) -> Result<Connection, StoreError> {
        self.0.reads.acquire().await
    }

    /// For a write of one statement that needs no place in the log, and so no lock.
    async fn aside(&self) -> Result<Connection, StoreError> {
        match self.0.reads.server() {
            Server::Sqlite(..) => self.0.writes.acquire().await,
            Server::Postgres(_) => self.read().await,
        }
    }

    pub(crate) async fn close(&self) {
        let Shared { reads, replays, queries, writes, .. } = &*self.0;
        for pool in [reads, replays, queries, writes] {
            pool.close().await;
        }
    }
}

/// A call that much of the record makes. As an `async fn` it would be compiled anew into each caller.
pub(crate) type Call<'a, T> = futures_util::future::BoxFuture<'a, Result<T, StoreError>>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// Down, frozen or locked. The same request may work later.
    #[error("{0}")]
    Unavailable(String),
    /// The same request may work once something has been deleted.
    #[error("{0}")]
    Full(String),
    /// The database will never take these values, or holds something that cannot be read.
    #[error("{0}")]
    Data(String),
}

/// SQLSTATE classes that a statement's values cause: in triggers and routines, in cardinality,
/// data, constraints and checks, and by passing a limit.
const POSTGRES_DATA_CLASSES: [&str; 11] =
    ["09", "21", "22", "23", "27", "2F", "38", "39", "44", "54", "P0"];

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{ColumnDecode, Database, Decode, Encode};
        let text = crate::error::with_causes(&error);
        let Database(cause) = &error else {
            let is_data = matches!(error, ColumnDecode { .. } | Decode(_) | Encode(_));
            return if is_data { Self::Data(text) } else { Self::Unavailable(text) };
        };
        let code = cause.code().unwrap_or_default();
        if cause.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_none() {
            return match POSTGRES_DATA_CLASSES.iter().any(|class| code.starts_with(class)) {
                true => Self::Data(text),
                false if code == "53100" => Self::Full(text),
                false => Self::Unavailable(text),
            };
        }
        match code.parse::<u32>().unwrap_or_default() {
            // SQLITE_FULL and SQLITE_IOERR_SHMSIZE.
            13 | 4874 => Self::Full(text),
            // SQLITE_TOOBIG, SQLITE_CONSTRAINT and SQLITE_MISMATCH, with their extended codes.
            code if (18..=20).contains(&(code & 0xff)) => Self::Data(text),
            _ => Self::Unavailable(text),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Data(format!("a stored row cannot be read: {error}"))
    }
}

impl From<postcard::Error> for StoreError {
    fn from(error: postcard::Error) -> Self {
        Self::Data(format!("a stored row cannot be read: {error}"))
    }
}

impl From<crate::event::read::ReadError> for StoreError {
    fn from(error: crate::event::read::ReadError) -> Self {
        Self::Data(format!("a stored event cannot be read: {error}"))
    }
}

/// One page of a listing, and the key after which the next begins.
pub(crate) struct Listing<T, K> {
    pub(crate) items: Vec<T>,
    pub(crate) next: Option<K>,
}
