//! The database, which is the record: SQLite or PostgreSQL behind one API.
//!
//! - Every write is a [`Transaction`], which holds one lock. So positions in the log are dense
//!   and follow commit order, and a reader never passes one that commits later.
//! - A change and its event commit together.
//! - Every statement has a deadline, so a frozen database is an error and never a hang.

mod connect;
#[cfg(feature = "hub")]
mod ending;
mod leases;
mod ledger;
pub(crate) mod log;
#[cfg(feature = "hub")]
mod migrate;
mod narrowing;
#[cfg(feature = "hub")]
pub(crate) mod repositories;
#[cfg(feature = "hub")]
mod retention;
#[cfg(feature = "hub")]
pub(crate) mod revocations;
#[cfg(feature = "hub")]
pub(crate) mod run_details;
mod run_row;
#[cfg(feature = "hub")]
pub(crate) mod runs;
mod sql;
#[cfg(feature = "hub")]
pub(crate) mod statistics;
mod transaction;
mod write;
mod writer;

use std::sync::Arc;

use tokio::sync::broadcast;

#[cfg(feature = "hub")]
pub(crate) use ending::{Cancellation, Silence};
pub(crate) use transaction::Transaction;
pub(crate) use write::{Accepted, Refusal};
pub(crate) use writer::Writer;

use self::sql::{Connection, Pool};

/// The schema that this version writes.
const SCHEMA_VERSION: i64 = 2;

#[derive(Clone)]
pub(crate) struct Store {
    reads: Pool,
    writes: Pool,
    /// What this process commits, so that its follower need not read it back.
    appended: broadcast::Sender<Arc<log::Page>>,
}

impl Store {
    pub(crate) fn kind(&self) -> &'static str {
        match self.reads {
            Pool::Sqlite(_) => "sqlite",
            Pool::Postgres(_) => "postgres",
        }
    }

    async fn read(&self) -> Result<Connection, StoreError> {
        self.reads.acquire().await
    }

    pub(crate) async fn close(&self) {
        self.reads.close().await;
        self.writes.close().await;
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// Down, full, frozen or locked. The same request may work later.
    #[error("{0}")]
    Unavailable(String),
    /// The database will never take these values, or holds something that cannot be read.
    #[error("{0}")]
    Data(String),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let text = crate::error::with_causes(&error);
        let code = error.as_database_error().and_then(|error| error.code());
        // SQLSTATE classes: data exception, constraint violation, program limit exceeded.
        let is_class = |code: &str| code.len() == 5 && ["22", "23", "54"].contains(&&code[..2]);
        match code.as_deref().is_some_and(is_class) {
            true => Self::Data(text),
            false => Self::Unavailable(text),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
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
