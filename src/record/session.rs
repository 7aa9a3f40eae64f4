//! One open session with either database, and the only place that runs a statement.

use std::sync::Arc;
use std::time::Instant;

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, Executor};
use sqlx::{PgConnection, SqliteConnection};

use super::postgres::Cluster;
use super::room::Reserve;
use super::sql::{Row, Sql};
use super::{Call, StoreError};

/// How many of SQLite's instructions run between two looks at the clock.
const INSTRUCTIONS: i32 = 20_000;

pub(super) enum Server {
    Sqlite(Box<SqliteConnectOptions>, Arc<Reserve>),
    Postgres(Cluster),
}

impl Server {
    pub(super) fn connect(&self) -> Call<'_, Session> {
        Box::pin(async move {
            match self {
                Self::Postgres(cluster) => cluster.connect().await,
                Self::Sqlite(options, _) => {
                    let mut connection = options.connect().await?;
                    let deadline = Arc::new(Mutex::new(None::<Instant>));
                    let watched = deadline.clone();
                    let may_go_on = move || watched.lock().is_none_or(|at| Instant::now() < at);
                    connection.lock_handle().await?.set_progress_handler(INSTRUCTIONS, may_go_on);
                    Ok(Session::Sqlite(connection, deadline))
                }
            }
        })
    }

    pub(super) fn reserve(&self) -> Option<&Reserve> {
        if let Self::Sqlite(_, reserve) = self { Some(reserve) } else { None }
    }
}

pub(super) enum Session {
    /// With the time at which its thread gives the current statement up.
    Sqlite(SqliteConnection, Arc<Mutex<Option<Instant>>>),
    Postgres(PgConnection),
    /// Through a pooler. Nothing may outlast a transaction, since the next may be a stranger's.
    Pooled(PgConnection),
}

impl Session {
    pub(super) fn interrupt_at(&self, at: Option<Instant>) {
        if let Self::Sqlite(_, deadline) = self {
            *deadline.lock() = at;
        }
    }

    pub(super) async fn scan(
        &mut self,
        sql: Sql,
        each: &mut (dyn FnMut(Row) -> Result<bool, StoreError> + Send),
    ) -> Result<(), StoreError> {
        let is_kept = !matches!(self, Self::Pooled(_));
        match self {
            Self::Sqlite(connection, _) => {
                let (text, arguments) = sql.for_sqlite()?;
                let mut rows = sqlx::query_with(AssertSqlSafe(text), arguments).fetch(connection);
                while let Some(row) = rows.try_next().await?
                    && each(Row::Sqlite(row))?
                {}
            }
            Self::Postgres(connection) | Self::Pooled(connection) => {
                let (text, arguments) = sql.for_postgres()?;
                let query = sqlx::query_with(AssertSqlSafe(text), arguments).persistent(is_kept);
                let mut rows = query.fetch(connection);
                while let Some(row) = rows.try_next().await?
                    && each(Row::Postgres(row))?
                {}
            }
        }
        Ok(())
    }

    /// Runs several statements that have no parameters.
    pub(super) async fn script(&mut self, text: &'static str) -> Result<(), StoreError> {
        Ok(match self {
            Self::Sqlite(connection, _) => connection.execute(sqlx::raw_sql(text)).await.map(drop),
            Self::Postgres(connection) | Self::Pooled(connection) => {
                connection.execute(sqlx::raw_sql(text)).await.map(drop)
            }
        }?)
    }

    pub(super) async fn close(self) {
        let _ = match self {
            Self::Sqlite(connection, _) => connection.close().await,
            Self::Postgres(connection) | Self::Pooled(connection) => connection.close().await,
        };
    }
}
