//! A session on loan from a pool. Every call has a deadline.

use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;

use super::pool::Pool;
use super::postgres::BEGIN_POOLED;
use super::session::{Server, Session};
use super::sql::{Param, Row, Sql, sql};
use super::{Call, StoreError};

const DEADLINE: Duration = Duration::from_secs(6);

type EachRow<'a> = &'a mut (dyn FnMut(Row) -> Result<bool, StoreError> + Send);

#[derive(Clone)]
enum Work {
    Statement(Sql),
    Begin,
    Script(&'static str),
}

/// One that is dropped in mid-statement or mid-transaction is closed, which rolls back. Handed
/// back, it would keep its lock or wait for a frozen server with no deadline.
pub(super) struct Connection {
    session: Option<Session>,
    pool: Pool,
    /// It has lain idle, so the server may have closed it.
    is_unproven: bool,
    is_busy: bool,
    is_in_transaction: bool,
    /// `None` for work that takes as long as it takes, such as a migration.
    pub(super) deadline: Option<Duration>,
    _turn: OwnedSemaphorePermit,
}

impl Connection {
    pub(super) fn new(
        session: Session,
        is_reused: bool,
        pool: Pool,
        turn: OwnedSemaphorePermit,
    ) -> Self {
        Self {
            is_unproven: is_reused && !matches!(session, Session::Sqlite(..)),
            session: Some(session),
            pool,
            is_busy: false,
            is_in_transaction: false,
            deadline: Some(DEADLINE),
            _turn: turn,
        }
    }

    pub(super) fn is_postgres(&self) -> bool {
        matches!(self.pool.server(), Server::Postgres(_))
    }

    /// The database's clock, in milliseconds. Hosts that share a record need not agree on theirs.
    pub(super) fn now(&self) -> Sql {
        match self.is_postgres() {
            true => sql!("CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"),
            false => sql!("CAST(unixepoch('subsec') * 1000 AS INTEGER)"),
        }
    }

    pub(super) async fn read_clock(&mut self) -> Result<i64, StoreError> {
        let now = self.first(sql!("SELECT").then(self.now()), |row| row.int(0));
        Ok(now.await?.unwrap_or_default())
    }

    fn run<'a>(&'a mut self, work: Work, each: EachRow<'a>) -> Call<'a, ()> {
        Box::pin(async move {
            self.is_busy = true;
            let deadline = self.deadline.unwrap_or(Duration::MAX);
            let silent = |_| Err(StoreError::Unavailable(format!("no answer within {deadline:?}")));
            let result = tokio::time::timeout(deadline, self.run_afresh_if_closed(work, each));
            let result = result.await.unwrap_or_else(silent);
            match (&result, self.pool.server()) {
                (Ok(()), _) => self.is_busy = false,
                (Err(StoreError::Unavailable(_)), Server::Postgres(_)) => self.pool.discard_idle(),
                (Err(StoreError::Full(_)), Server::Sqlite(_, reserve)) => reserve.give_up().await,
                _ => {}
            }
            result
        })
    }

    async fn run_afresh_if_closed(
        &mut self,
        work: Work,
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        if !std::mem::take(&mut self.is_unproven) {
            return self.run_once(work, each).await;
        }
        let mut has_answered = false;
        let mut noting = |row| {
            has_answered = true;
            each(row)
        };
        match self.run_once(work.clone(), &mut noting).await {
            Err(StoreError::Unavailable(_)) if !has_answered => {
                self.pool.discard_idle();
                self.session = Some(self.pool.server().connect().await?);
                self.run_once(work, each).await
            }
            result => result,
        }
    }

    async fn run_once(&mut self, work: Work, each: EachRow<'_>) -> Result<(), StoreError> {
        let closed = || StoreError::Unavailable("the connection is closed".into());
        let session = self.session.as_mut().ok_or_else(closed)?;
        session.interrupt_at(self.deadline.map(|deadline| Instant::now() + deadline));
        match (work, &session) {
            (Work::Statement(sql), Session::Pooled(_)) if !self.is_in_transaction => {
                session.script(BEGIN_POOLED).await?;
                session.scan(sql, each).await?;
                session.script("COMMIT").await
            }
            (Work::Statement(sql), _) => session.scan(sql, each).await,
            (Work::Script(text), _) => session.script(text).await,
            (Work::Begin, Session::Sqlite(..)) => session.script("BEGIN IMMEDIATE").await,
            (Work::Begin, Session::Postgres(_)) => session.script("BEGIN").await,
            (Work::Begin, Session::Pooled(_)) => session.script(BEGIN_POOLED).await,
        }
    }

    /// Gives rows to `each` for as long as it returns true.
    pub(super) async fn scan(
        &mut self,
        sql: Sql,
        mut each: impl FnMut(Row) -> Result<bool, StoreError> + Send,
    ) -> Result<(), StoreError> {
        self.run(Work::Statement(sql), &mut each).await
    }

    pub(super) async fn all<T: Send>(
        &mut self,
        sql: Sql,
        read: impl FnMut(&Row) -> Result<T, StoreError> + Send,
    ) -> Result<Vec<T>, StoreError> {
        self.all_of(vec![sql], read).await
    }

    async fn all_of<T: Send>(
        &mut self,
        statements: Vec<Sql>,
        mut read: impl FnMut(&Row) -> Result<T, StoreError> + Send,
    ) -> Result<Vec<T>, StoreError> {
        let mut all = Vec::new();
        for sql in statements {
            self.scan(sql, |row| read(&row).map(|item| all.push(item)).map(|()| true)).await?;
        }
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

    /// `head IN (values) tail`, for any number of values.
    pub(super) async fn all_among<T: Send>(
        &mut self,
        head: Sql,
        values: Vec<Param>,
        tail: Sql,
        read: impl FnMut(&Row) -> Result<T, StoreError> + Send,
    ) -> Result<Vec<T>, StoreError> {
        let statements = match self.is_postgres() {
            true => Sql::for_any(&head, &values, &tail),
            false => Sql::for_lists(head.with("IN", []), values, tail),
        };
        self.all_of(statements, read).await
    }

    /// `head ROWS tail`, where `ROWS` is a query that gives any number of rows.
    pub(super) async fn all_with_rows<T: Send>(
        &mut self,
        head: Sql,
        rows: Vec<impl IntoIterator<Item = Param>>,
        tail: impl Into<Sql>,
        read: impl FnMut(&Row) -> Result<T, StoreError> + Send,
    ) -> Result<Vec<T>, StoreError> {
        let statements = match self.is_postgres() {
            true => Sql::for_arrays(&head, rows, tail),
            false => Sql::for_rows(head.with("VALUES", []), rows, tail).collect(),
        };
        self.all_of(statements, read).await
    }

    pub(super) async fn execute(&mut self, sql: Sql) -> Result<(), StoreError> {
        self.scan(sql, |_| Ok(true)).await
    }

    pub(super) async fn execute_among(
        &mut self,
        head: &'static str,
        values: Vec<Param>,
    ) -> Result<(), StoreError> {
        self.all_among(sql!(head), values, Sql::default(), |_| Ok(())).await.map(drop)
    }

    pub(super) async fn execute_with_rows(
        &mut self,
        head: impl Into<Sql>,
        rows: Vec<impl IntoIterator<Item = Param>>,
        tail: impl Into<Sql>,
    ) -> Result<(), StoreError> {
        self.all_with_rows(head.into(), rows, tail.into(), |_| Ok(())).await.map(drop)
    }

    /// SQLite copies each page that a statement changes, so as to undo that statement alone. This
    /// spares the copies. It is safe in a transaction, which any failure rolls back whole.
    fn or_fail(&self) -> &'static str {
        if self.is_postgres() { "" } else { "OR FAIL" }
    }

    /// `INSERT INTO table ROWS`, in a transaction.
    pub(super) async fn insert(
        &mut self,
        table: &'static str,
        rows: Vec<impl IntoIterator<Item = Param>>,
    ) -> Result<(), StoreError> {
        let head = sql!("INSERT").with(self.or_fail(), []).with("INTO", []).with(table, []);
        self.execute_with_rows(head, rows, "").await
    }

    /// `WITH table AS (ROWS) UPDATE rest`, in a transaction.
    pub(super) async fn update_from(
        &mut self,
        table: &'static str,
        rows: Vec<impl IntoIterator<Item = Param>>,
        rest: &'static str,
    ) -> Result<(), StoreError> {
        let head = sql!("WITH").with(table, []).with("AS (", []);
        let tail = sql!(") UPDATE").with(self.or_fail(), []).with(rest, []);
        self.execute_with_rows(head, rows, tail).await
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

    /// Runs several statements that have no parameters.
    pub(super) async fn script(&mut self, text: &'static str) -> Result<(), StoreError> {
        self.run(Work::Script(text), &mut |_| Ok(true)).await
    }

    pub(super) async fn begin(&mut self) -> Result<(), StoreError> {
        self.is_in_transaction = true;
        self.run(Work::Begin, &mut |_| Ok(true)).await
    }

    /// All that is read until [`Self::end`] is as of one moment.
    #[cfg(feature = "hub")]
    pub(super) async fn begin_snapshot(&mut self) -> Result<(), StoreError> {
        self.is_in_transaction = true;
        let begin = if self.is_postgres() {
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        } else {
            "BEGIN"
        };
        self.script(begin).await
    }

    /// Sends the rows of a query on SQLite, as fast as they are taken and with no deadline.
    #[cfg(feature = "hub")]
    pub(super) async fn stream(
        &mut self,
        sql: Sql,
        to: tokio::sync::mpsc::Sender<Row>,
    ) -> Result<(), StoreError> {
        use futures_util::TryStreamExt;
        if let Some(Session::Sqlite(connection, _)) = &mut self.session {
            let (text, arguments) = sql.for_sqlite()?;
            let mut rows = sqlx::query_with(sqlx::AssertSqlSafe(text), arguments).fetch(connection);
            while let Some(row) = rows.try_next().await?
                && to.send(Row::Sqlite(row)).await.is_ok()
            {}
        }
        Ok(())
    }

    pub(super) async fn end(&mut self, statement: &'static str) -> Result<(), StoreError> {
        self.script(statement).await?;
        self.is_in_transaction = false;
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match self.session.take() {
            Some(session) if self.is_busy => session.interrupt_at(Some(Instant::now())),
            Some(session) if !self.is_in_transaction => self.pool.give_back(session),
            _ => {}
        }
    }
}
