//! From a database's URL to its pools.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use tokio::sync::broadcast;

use super::pool::Pool;
use super::postgres::Cluster;
use super::room::Reserve;
use super::session::Server;
use super::{Shared, Store};
use crate::SetupError;

const PATIENCE: Duration = Duration::from_secs(3);
/// After a restart, every subscriber is in this line at once.
const REPLAY_PATIENCE: Duration = Duration::from_secs(30);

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
                let server = Arc::new(Server::Postgres(Cluster::parse(url).ok_or_else(malformed)?));
                Ok(Self::of(&server, server.clone()))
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
        let reserve = Arc::new(Reserve::beside(options.get_filename()));
        let for_writes = options
            .clone()
            .pragma("cache_size", "-16384")
            .pragma("temp_store", "memory")
            .pragma("wal_autocheckpoint", reserve.log_pages().to_string())
            .pragma("journal_size_limit", "67108864");
        let server = |options| Arc::new(Server::Sqlite(Box::new(options), reserve.clone()));
        Self::of(&server(options), server(for_writes))
    }

    fn of(for_reads: &Arc<Server>, for_writes: Arc<Server>) -> Self {
        Self(Arc::new(Shared {
            reads: Pool::new(for_reads.clone(), 4, PATIENCE),
            replays: Pool::new(for_reads.clone(), 3, REPLAY_PATIENCE),
            queries: Pool::new(for_reads.clone(), 3, PATIENCE),
            writes: Pool::new(for_writes, 1, PATIENCE),
            appended: broadcast::Sender::new(8),
            written: Default::default(),
            cache: Default::default(),
            on_ended: Default::default(),
        }))
    }
}
