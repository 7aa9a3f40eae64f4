//! One SQL text for both databases. Values only ever travel as parameters.

use std::fmt::Write;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, AssertSqlSafe, PgPool, Postgres, Row as _, Sqlite, SqlitePool};

use super::StoreError;
use crate::event::Text;

const DEADLINE: Duration = Duration::from_secs(6);
/// The most rows in one statement. Batches are cut into powers of two, so that only a few
/// statements are ever prepared.
const MOST_ROWS: usize = 256;

#[derive(Clone)]
pub(super) enum Param {
    Int(Option<i64>),
    Text(Option<Text>),
}

macro_rules! param_from {
    ($($from:ty => |$value:ident| $param:expr;)*) => {$(
        impl From<$from> for Param {
            fn from($value: $from) -> Self {
                $param
            }
        }
    )*};
}

param_from! {
    i64 => |value| Self::Int(Some(value));
    Option<i64> => |value| Self::Int(value);
    bool => |value| Self::Int(Some(value.into()));
    usize => |value| Self::Int(Some(i64::try_from(value).unwrap_or(i64::MAX)));
    &str => |value| Self::Text(Some(value.into()));
    Option<&str> => |value| Self::Text(value.map(Into::into));
    String => |value| Self::Text(Some(value.into()));
    &Text => |value| Self::Text(Some(value.clone()));
}

/// `sql!("… ? … ?", a, b)`
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::record::sql::Sql::default().with($text, [$($param.into()),*])
    };
}
pub(super) use sql;

#[derive(Clone, Default)]
pub(super) struct Sql {
    text: String,
    params: Vec<Param>,
}

impl Sql {
    /// The text is `'static`, so it cannot be a user's.
    pub(super) fn with<const N: usize>(mut self, text: &'static str, params: [Param; N]) -> Self {
        self.text.push_str(text);
        self.text.push(' ');
        self.params.extend(params);
        self
    }

    pub(super) fn then(mut self, other: Self) -> Self {
        self.text.push_str(&other.text);
        self.params.extend(other.params);
        self
    }

    /// `(?, ?, …)`, padded to a power of two. An empty list matches nothing.
    pub(super) fn list(mut self, values: impl IntoIterator<Item = impl Into<Param>>) -> Self {
        let mut values: Vec<Param> = values.into_iter().map(Into::into).collect();
        let Some(last) = values.last().cloned() else { return self.with("(NULL)", []) };
        values.resize(values.len().next_power_of_two(), last);
        self.placeholders(values.len());
        self.params.extend(values);
        self
    }

    fn placeholders(&mut self, count: usize) {
        self.text.push_str("(?");
        (1..count).for_each(|_| self.text.push_str(",?"));
        self.text.push_str(") ");
    }

    /// The statements `head (row), (row), … tail` that cover all the rows.
    pub(super) fn for_rows<const N: usize>(
        head: &'static str,
        rows: Vec<[Param; N]>,
        tail: &'static str,
    ) -> impl Iterator<Item = Self> {
        let mut rows = rows.into_iter();
        std::iter::from_fn(move || {
            let count = 1 << rows.len().min(MOST_ROWS).checked_ilog2()?;
            let mut sql = sql!(head);
            for (index, row) in rows.by_ref().take(count).enumerate() {
                sql.text.push_str(if index > 0 { "," } else { "" });
                sql.placeholders(N);
                sql.params.extend(row);
            }
            Some(sql.with(tail, []))
        })
    }

    /// The statements `head (a, b, …) tail` that cover all the values.
    pub(super) fn for_lists(head: Self, values: Vec<Param>, tail: Self) -> Vec<Self> {
        let statement = |chunk: &[Param]| head.clone().list(chunk.to_vec()).then(tail.clone());
        values.chunks(MOST_ROWS).map(statement).collect()
    }

    fn arguments<A: Arguments>(params: Vec<Param>) -> Result<A, sqlx::Error>
    where
        for<'q> Option<i64>: sqlx::Encode<'q, A::Database> + sqlx::Type<A::Database>,
        for<'q> Option<Text>: sqlx::Encode<'q, A::Database> + sqlx::Type<A::Database>,
    {
        let mut arguments = A::default();
        arguments.reserve(params.len(), 0);
        for param in params {
            match param {
                Param::Int(value) => arguments.add(value),
                Param::Text(value) => arguments.add(value),
            }
            .map_err(sqlx::Error::Encode)?;
        }
        Ok(arguments)
    }
}

/// SQLite takes `$1` too, but looks each one up by name, in quadratic time.
fn numbered(text: &str) -> String {
    let mut parts = text.split('?');
    let mut numbered = parts.next().unwrap_or_default().to_owned();
    for (index, part) in parts.enumerate() {
        let _ = write!(numbered, "${}{part}", index + 1);
    }
    numbered
}

pub(super) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub(super) fn get<'r, T>(&'r self, column: usize) -> Result<T, StoreError>
    where
        T: sqlx::Decode<'r, Sqlite> + sqlx::Type<Sqlite>,
        T: sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub(super) fn int(&self, column: usize) -> Result<i64, StoreError> {
        self.get(column)
    }

    pub(super) fn flag(&self, column: usize) -> Result<bool, StoreError> {
        Ok(self.int(column)? != 0)
    }

    pub(super) fn text(&self, column: usize) -> Result<&str, StoreError> {
        self.get(column)
    }

    pub(super) fn json<T: serde::de::DeserializeOwned>(
        &self,
        column: usize,
    ) -> Result<T, StoreError> {
        Ok(serde_json::from_str(self.text(column)?)?)
    }
}

#[derive(Clone)]
pub(super) enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl Pool {
    pub(super) async fn acquire(&self) -> Result<Connection, StoreError> {
        let inner = match self {
            Self::Sqlite(pool) => Pooled::Sqlite(pool.acquire().await?),
            Self::Postgres(pool) => Pooled::Postgres(pool.acquire().await?),
        };
        Ok(Connection { inner, is_busy: false, is_in_transaction: false })
    }

    pub(super) async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

enum Pooled {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
}

/// One that is dropped in mid-statement or mid-transaction is closed, which rolls back. Handed
/// back, it would keep its lock or wait for a frozen server with no deadline.
pub(super) struct Connection {
    inner: Pooled,
    is_busy: bool,
    pub(super) is_in_transaction: bool,
}

impl Connection {
    pub(super) fn is_postgres(&self) -> bool {
        matches!(self.inner, Pooled::Postgres(_))
    }

    /// The database's clock, in milliseconds. Hosts that share a record need not agree on theirs.
    pub(super) fn now(&self) -> Sql {
        match self.is_postgres() {
            true => sql!("CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"),
            false => sql!("CAST(unixepoch('subsec') * 1000 AS INTEGER)"),
        }
    }

    /// Gives rows to `each` for as long as it returns true.
    pub(super) async fn scan(
        &mut self,
        sql: Sql,
        mut each: impl FnMut(Row) -> Result<bool, StoreError> + Send,
    ) -> Result<(), StoreError> {
        self.is_busy = true;
        let scan = async {
            match &mut self.inner {
                Pooled::Sqlite(connection) => {
                    let arguments = Sql::arguments::<SqliteArguments>(sql.params)?;
                    let query = sqlx::query_with(AssertSqlSafe(sql.text), arguments);
                    let mut rows = query.fetch(&mut **connection);
                    while let Some(row) = rows.try_next().await?
                        && each(Row::Sqlite(row))?
                    {}
                }
                Pooled::Postgres(connection) => {
                    let arguments = Sql::arguments::<PgArguments>(sql.params)?;
                    let query = sqlx::query_with(AssertSqlSafe(numbered(&sql.text)), arguments);
                    let mut rows = query.fetch(&mut **connection);
                    while let Some(row) = rows.try_next().await?
                        && each(Row::Postgres(row))?
                    {}
                }
            }
            Ok::<_, StoreError>(())
        };
        let silent = |_| StoreError::Unavailable(format!("no answer within {DEADLINE:?}"));
        tokio::time::timeout(DEADLINE, scan).await.map_err(silent)??;
        self.is_busy = false;
        Ok(())
    }

    pub(super) async fn all<T: Send>(
        &mut self,
        sql: Sql,
        mut read: impl FnMut(&Row) -> Result<T, StoreError> + Send,
    ) -> Result<Vec<T>, StoreError> {
        let mut all = Vec::new();
        self.scan(sql, |row| read(&row).map(|item| all.push(item)).map(|()| true)).await?;
        Ok(all)
    }

    /// For a statement that gives one row at most.
    pub(super) async fn first<T: Send>(
        &mut self,
        sql: Sql,
        read: impl FnMut(&Row) -> Result<T, StoreError> + Send,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql, read).await?.pop())
    }

    pub(super) async fn execute(&mut self, sql: Sql) -> Result<(), StoreError> {
        self.scan(sql, |_| Ok(true)).await
    }

    pub(super) async fn execute_all(
        &mut self,
        statements: impl IntoIterator<Item = Sql, IntoIter: Send> + Send,
    ) -> Result<(), StoreError> {
        for statement in statements {
            self.execute(statement).await?;
        }
        Ok(())
    }

    /// Runs several statements, with no deadline: a migration takes as long as it takes.
    pub(super) async fn script(&mut self, text: &'static str) -> Result<(), StoreError> {
        use sqlx::Executor;
        Ok(match &mut self.inner {
            Pooled::Sqlite(connection) => connection.execute(sqlx::raw_sql(text)).await.map(|_| ()),
            Pooled::Postgres(connection) => {
                connection.execute(sqlx::raw_sql(text)).await.map(|_| ())
            }
        }?)
    }

    pub(super) async fn begin(&mut self) -> Result<(), StoreError> {
        self.is_in_transaction = true;
        self.execute(sql!(if self.is_postgres() { "BEGIN" } else { "BEGIN IMMEDIATE" })).await
    }

    pub(super) async fn end(&mut self, statement: &'static str) -> Result<(), StoreError> {
        self.execute(sql!(statement)).await?;
        self.is_in_transaction = false;
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_busy || self.is_in_transaction {
            match &mut self.inner {
                Pooled::Sqlite(connection) => connection.close_on_drop(),
                Pooled::Postgres(connection) => connection.close_on_drop(),
            }
        }
    }
}
