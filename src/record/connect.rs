//! From a database's URL to its pools.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Executor, Postgres, Sqlite};
use tokio::sync::broadcast;

use super::Store;
use super::sql::Pool;
use crate::SetupError;

/// - A writer that freezes holds the record's lock until the server ends its session.
/// - An acknowledgement must mean that the commit is on disk, whatever the server's default.
/// - A plan made while a table was empty is kept, and would scan the table once it is not.
const POSTGRES_SESSION: &str = "
    SET search_path = trackside;
    SET idle_in_transaction_session_timeout = '3s';
    SET statement_timeout = '6s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
    SET enable_seqscan = off;
    SET jit = off";

fn pool_options<DB: sqlx::Database>(connections: u32) -> PoolOptions<DB> {
    PoolOptions::new().max_connections(connections).acquire_timeout(Duration::from_secs(3))
}

impl Store {
    /// Connects when first used. Only hubs create and migrate a database.
    pub(crate) fn for_worker(url: &str) -> Result<Self, SetupError> {
        Self::lazy(url, false)
    }

    pub(super) fn lazy(url: &str, may_create: bool) -> Result<Self, SetupError> {
        // The parser's own message may quote the password.
        let malformed = || {
            let forms = "write sqlite://PATH or postgres://USER:PASSWORD@HOST:PORT/DATABASE";
            SetupError::setting("record.database", forms)
        };
        match url.split_once(':').map(|(scheme, _)| scheme) {
            Some("sqlite") if url.contains(":memory:") || url.contains("mode=memory") => {
                Err(SetupError::setting("record.database", "the record must be a file"))
            }
            Some("sqlite") => {
                let options = SqliteConnectOptions::from_str(url).map_err(|_| malformed())?;
                Ok(Self::sqlite(options.create_if_missing(may_create)))
            }
            Some("postgres" | "postgresql") => {
                Ok(Self::postgres(PgConnectOptions::from_str(url).map_err(|_| malformed())?))
            }
            _ => Err(malformed()),
        }
    }

    pub(super) fn sqlite_at(path: &Path) -> Self {
        Self::sqlite(SqliteConnectOptions::new().filename(path).create_if_missing(true))
    }

    fn sqlite(options: SqliteConnectOptions) -> Self {
        let options = options
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(5))
            .statement_cache_capacity(256)
            .row_buffer_size(512)
            .disable_statement_logging();
        let pool = |connections, options| {
            let pool = pool_options::<Sqlite>(connections).test_before_acquire(false);
            Pool::Sqlite(pool.idle_timeout(None).max_lifetime(None).connect_lazy_with(options))
        };
        let for_writes = options
            .clone()
            .pragma("cache_size", "-16384")
            .pragma("temp_store", "memory")
            .pragma("wal_autocheckpoint", "4096")
            .pragma("journal_size_limit", "67108864");
        Self::of(pool(4, options), pool(1, for_writes))
    }

    fn postgres(options: PgConnectOptions) -> Self {
        let options = options.statement_cache_capacity(256).disable_statement_logging();
        let pool = |connections| {
            let pool = pool_options::<Postgres>(connections).after_connect(|connection, _| {
                Box::pin(async move { connection.execute(POSTGRES_SESSION).await.map(drop) })
            });
            Pool::Postgres(pool.connect_lazy_with(options.clone()))
        };
        // One more for reading, since the follower's LISTEN keeps one.
        Self::of(pool(6), pool(1))
    }

    fn of(reads: Pool, writes: Pool) -> Self {
        Self { reads, writes, appended: broadcast::Sender::new(8) }
    }
}
