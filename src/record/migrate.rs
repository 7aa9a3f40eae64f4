//! Opening the record as a hub: creating it, bringing it up to date, or refusing it untouched.

use std::path::Path;
use std::time::{Duration, Instant};

use super::sql::{Connection, sql};
use super::transaction::random_stamp;
use super::{SCHEMA_VERSION, Store, StoreError};
use crate::SetupError;
use crate::queue::Pauses;

struct Migration {
    sqlite: &'static str,
    postgres: &'static str,
    /// The oldest schema version whose programs can go on working once this has run.
    oldest_user: i64,
}

macro_rules! migration {
    ($name:literal, oldest_user: $oldest_user:literal) => {
        Migration {
            sqlite: include_str!(concat!("../../schema/migrations/sqlite/", $name, ".sql")),
            postgres: include_str!(concat!("../../schema/migrations/postgres/", $name, ".sql")),
            oldest_user: $oldest_user,
        }
    };
}

const MIGRATIONS: [Migration; SCHEMA_VERSION as usize] =
    [migration!("0001_record", oldest_user: 1), migration!("0002_repositories", oldest_user: 1)];

const EMBEDDED: &str = "record.sqlite";

/// Covers a database that is still starting, and another hub that is creating the same file.
const PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    pub(crate) async fn open(url: Option<&str>, data_dir: &Path) -> Result<Self, SetupError> {
        let store = match url {
            Some(url) => Self::lazy(url, true)?,
            None => Self::sqlite_at(&data_dir.join(EMBEDDED)),
        };
        let (began, mut pauses) = (Instant::now(), Pauses::new());
        loop {
            match store.migrate().await {
                Ok(()) => return Ok(store),
                Err(StoreError::Unavailable(_)) if began.elapsed() < PATIENCE => {}
                Err(error) => return Err(SetupError::record(error)),
            }
            tokio::time::sleep(pauses.next()).await;
        }
    }

    /// The version of the schema at `url`, or 0 if there is none. It changes nothing.
    pub(crate) async fn probe(url: Option<&str>, data_dir: &Path) -> Result<i64, SetupError> {
        let store = match url {
            Some(url) => Self::lazy(url, false)?,
            None if data_dir.join(EMBEDDED).exists() => Self::sqlite_at(&data_dir.join(EMBEDDED)),
            None => return Ok(0),
        };
        let version = async { usable_version(&mut store.read().await?).await };
        version.await.map_err(SetupError::record)
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let mut connection = self.writes.acquire().await?;
        if usable_version(&mut connection).await? < SCHEMA_VERSION {
            upgrade(&mut connection).await?;
        }
        if !connection.is_postgres() {
            connection.script("PRAGMA journal_mode = WAL").await?;
        }
        Ok(())
    }
}

async fn upgrade(connection: &mut Connection) -> Result<(), StoreError> {
    connection.begin().await?;
    if connection.is_postgres() {
        // Hubs that start together take turns. The number is arbitrary.
        connection
            .script(
                "SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(7400740074);
                 DO $$ BEGIN IF to_regnamespace('trackside') IS NULL THEN
                     CREATE SCHEMA trackside;
                 END IF; END $$",
            )
            .await?;
    }
    let from = usable_version(connection).await?;
    for (migration, version) in
        MIGRATIONS.iter().zip(1_i64..).filter(|(_, version)| *version > from)
    {
        let script = if connection.is_postgres() { migration.postgres } else { migration.sqlite };
        connection.script(script).await?;
        if version == 1 {
            let stamp = random_stamp();
            connection
                .execute(sql!("INSERT INTO meta VALUES (0, 0, 0, ?, 0, ?, 0)", stamp, stamp))
                .await?;
        }
        let note =
            sql!("UPDATE meta SET version = ?, oldest_user = ?", version, migration.oldest_user);
        connection.execute(note).await?;
    }
    connection.end("COMMIT").await
}

async fn usable_version(connection: &mut Connection) -> Result<i64, StoreError> {
    let tables = match connection.is_postgres() {
        true => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = 'trackside'",
        false => "SELECT name FROM sqlite_schema WHERE type = 'table'",
    };
    let tables = connection.all(sql!(tables), |row| row.get::<String>(0)).await?;
    if tables.is_empty() {
        return Ok(0);
    }
    let foreign =
        || StoreError::Data("it holds another program's tables; name an empty one".into());
    if !["meta", "events", "runs"].iter().all(|ours| tables.iter().any(|table| table == ours)) {
        return Err(foreign());
    }
    let versions = sql!("SELECT version, oldest_user FROM meta");
    let versions = connection.first(versions, |row| Ok((row.int(0)?, row.int(1)?))).await?;
    match versions.ok_or_else(foreign)? {
        (version, oldest_user) if oldest_user <= SCHEMA_VERSION => Ok(version),
        (version, _) => Err(StoreError::Data(super::transaction::too_new(version))),
    }
}
