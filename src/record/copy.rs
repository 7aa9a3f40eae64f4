//! Copies of a SQLite record: to a file while a hub runs, and to PostgreSQL once it has stopped.

use std::path::Path;

use super::connection::Connection;
use super::migrate::usable_version;
use super::sql::{Param, Row, Sql, sql};
use super::{Store, StoreError};
use crate::SetupError;

const ROWS_AT_ONCE: usize = 4096;
const BYTES_AT_ONCE: usize = 8 << 20;

/// Every table but `heartbeats`.
const TABLES: &[&str] = &[
    "meta",
    "site",
    "blocks",
    "gaps",
    "runs",
    "events",
    "run_tags",
    "tallies",
    "failures",
    "logs",
    "manifests",
    "trains",
    "watches",
    "alert_events",
    "readers",
    "streams",
    "stream_pieces",
    "stream_changes",
    "revocations",
    "repositories",
    "items",
    "attachments",
    "blobs",
    "binaries",
    "links",
    "link_queue",
    "conflicts",
];

fn refusal(why: impl Into<String>) -> SetupError {
    SetupError::record(StoreError::Data(why.into()))
}

impl Store {
    fn sqlite_to_copy(url: Option<&str>, data_dir: &Path) -> Result<Self, SetupError> {
        match Self::existing(url, data_dir)? {
            None => {
                Err(refusal(format!("there is none in {}; give --data-dir", data_dir.display())))
            }
            Some(store) if store.kind() == "sqlite" => Ok(store),
            Some(_) => Err(refusal("it is in PostgreSQL, which pg_dump copies")),
        }
    }

    /// Writes one moment's copy to a file that does not exist yet. Hubs go on meanwhile.
    pub(crate) async fn back_up(
        url: Option<&str>,
        data_dir: &Path,
        file: &str,
    ) -> Result<(), SetupError> {
        let store = Self::sqlite_to_copy(url, data_dir)?;
        let copy = async {
            let mut connection = store.read().await?;
            usable_version(&mut connection).await?;
            connection.deadline = None;
            connection.execute(sql!("VACUUM INTO ?", file)).await
        };
        let result = copy.await;
        store.close().await;
        result.map_err(SetupError::record)
    }

    /// Fills an empty PostgreSQL record, in one transaction. Returns how many runs it has now.
    pub(crate) async fn copy_to(
        url: Option<&str>,
        data_dir: &Path,
        to: &str,
    ) -> Result<i64, SetupError> {
        Self::sqlite_to_copy(url, data_dir)?;
        if Self::probe(url, data_dir).await? < super::SCHEMA_VERSION {
            return Err(refusal(
                "it is from an earlier release; start this version's hub on it once, and stop it",
            ));
        }
        if Self::lazy(to, false)?.kind() != "postgres" {
            return Err(SetupError::setting("--to", "it must be a postgres:// URL"));
        }
        let (source, target) =
            (Self::open(url, data_dir).await?, Self::open(Some(to), data_dir).await?);
        let result = copy_tables(&source, &target).await;
        tokio::join!(source.close(), target.close());
        result.map_err(SetupError::record)
    }
}

async fn copy_tables(source: &Store, target: &Store) -> Result<i64, StoreError> {
    let (mut from, mut to) = (source.read().await?, target.begin().await?.connection);
    (from.deadline, to.deadline) = (None, None);
    to.script(
        "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '60s'",
    )
    .await?;
    for table in &TABLES[2..] {
        if to
            .first(sql!("SELECT 1 FROM").with(table, []).with("LIMIT 1", []), |_| Ok(()))
            .await?
            .is_some()
        {
            return Err(StoreError::Data("the database to copy to is not empty".into()));
        }
    }
    to.script("DELETE FROM meta; DELETE FROM site").await?;
    let written = async |from: &mut Connection| {
        from.first(sql!("SELECT written FROM meta"), |row| row.int(0)).await
    };
    // So that all the tables are read as of one moment.
    from.script("BEGIN").await?;
    let before = written(&mut from).await?;
    for &table in TABLES {
        tracing::info!("copying {table}");
        copy_table(&mut from, &mut to, table).await?;
    }
    from.end("COMMIT").await?;
    if written(&mut from).await? != before {
        return Err(StoreError::Data("a hub is still writing to it; stop the hub first".into()));
    }
    let runs = to.first(sql!("SELECT COUNT(*) FROM runs"), |row| row.int(0)).await?;
    to.end("COMMIT").await.map(|()| runs.unwrap_or_default())
}

/// Both schemas give a table the same columns in the same order.
async fn copy_table(
    from: &mut Connection,
    to: &mut Connection,
    table: &'static str,
) -> Result<(), StoreError> {
    let types = sql!("SELECT type FROM pragma_table_info(?) ORDER BY cid", table);
    let types = from.all(types, |row| row.get::<String>(0)).await?;
    let read = |row: &Row| {
        let value = |(column, kind): (usize, &String)| match kind.as_str() {
            "TEXT" => row.get::<Option<&str>>(column).map(Param::from),
            "BLOB" => row.get::<Vec<u8>>(column).map(Param::from),
            _ => row.get::<Option<i64>>(column).map(Param::from),
        };
        types.iter().enumerate().map(value).collect::<Result<Vec<_>, _>>()
    };
    let (sender, mut receiver) = tokio::sync::mpsc::channel(ROWS_AT_ONCE);
    let reading = from.stream(sql!("SELECT * FROM").with(table, []), sender);
    let writing = async {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        loop {
            let row = receiver.recv().await.map(|row| read(&row)).transpose()?;
            let is_last = row.is_none();
            bytes += row.iter().flatten().map(Param::size).sum::<usize>();
            rows.extend(row);
            if is_last || rows.len() == ROWS_AT_ONCE || bytes > BYTES_AT_ONCE {
                let insert = sql!("INSERT INTO").with(table, []);
                to.execute_all(Sql::for_arrays(&insert, std::mem::take(&mut rows), "")).await?;
                bytes = 0;
            }
            if is_last {
                return Ok(());
            }
        }
    };
    tokio::try_join!(reading, writing).map(drop)
}
