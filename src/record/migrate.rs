//! Opening the record as a hub: creating it, bringing it up to date, or refusing it untouched.

use std::path::Path;
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::sql::sql;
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
    ($($name:literal),+; oldest_user: $oldest_user:literal) => {
        Migration {
            sqlite: concat!($(include_str!(concat!("../../schema/migrations/sqlite/", $name, ".sql"))),+),
            postgres: concat!($(include_str!(concat!("../../schema/migrations/postgres/", $name, ".sql"))),+),
            oldest_user: $oldest_user,
        }
    };
}

const MIGRATIONS: [Migration; SCHEMA_VERSION as usize] = [
    migration!("0001_record"; oldest_user: 1),
    migration!("0002_repositories"; oldest_user: 1),
    migration!("0003_blocks", "0003_alerts", "0003_streams", "0003_operators", "0003_files"; oldest_user: 3),
];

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
                Err(StoreError::Unavailable(_) | StoreError::Full(_))
                    if began.elapsed() < PATIENCE => {}
                Err(error) => return Err(SetupError::record(error)),
            }
            tokio::time::sleep(pauses.next()).await;
        }
    }

    /// A record that exists, and is neither created nor migrated.
    pub(super) fn existing(url: Option<&str>, data_dir: &Path) -> Result<Option<Self>, SetupError> {
        let embedded = data_dir.join(EMBEDDED);
        match url {
            Some(url) => Self::lazy(url, false).map(Some),
            None => Ok(embedded.exists().then(|| Self::sqlite_at(&embedded))),
        }
    }

    /// The version of the schema at `url`, or 0 if there is none. It changes nothing.
    pub(crate) async fn probe(url: Option<&str>, data_dir: &Path) -> Result<i64, SetupError> {
        let Some(store) = Self::existing(url, data_dir)? else { return Ok(0) };
        let version = async {
            let mut connection = store.read().await?;
            require_utf8(&mut connection).await?;
            usable_version(&mut connection).await
        };
        version.await.map_err(SetupError::record)
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let mut connection = self.0.writes.acquire().await?;
        let version = usable_version(&mut connection).await?;
        match require_utf8(&mut connection).await {
            Err(StoreError::Data(why)) if version > 0 => {
                tracing::warn!("the record is at risk: {why}")
            }
            result => result?,
        }
        if version < SCHEMA_VERSION {
            connection.deadline = None;
            upgrade(&mut connection).await?;
        }
        if let Some(reserve) = self.0.writes.server().reserve() {
            connection.script("PRAGMA journal_mode = WAL").await?;
            // A hub must start on a full disk, since only a hub can free it.
            if let Err(error) = reserve.set_aside().await {
                tracing::warn!(%error, "events are refused until there is room");
            }
        }
        Ok(())
    }
}

async fn require_utf8(connection: &mut Connection) -> Result<(), StoreError> {
    if !connection.is_postgres() {
        return Ok(());
    }
    let select = sql!("SELECT current_setting('server_encoding')");
    match connection.first(select, |row| row.get::<String>(0)).await?.as_deref() {
        Some("UTF8") | None => Ok(()),
        Some(other) => Err(StoreError::Data(format!(
            "its encoding is {other}; create the database with ENCODING 'UTF8'"
        ))),
    }
}

/// One transaction, so that a hub which is killed leaves the record as it found it.
async fn upgrade(connection: &mut Connection) -> Result<(), StoreError> {
    if !connection.is_postgres() {
        // It takes effect at once on an empty file, and on any other with the `VACUUM` below.
        connection.script("PRAGMA auto_vacuum = INCREMENTAL").await?;
    }
    connection.begin().await?;
    if connection.is_postgres() {
        // Hubs that start together take turns. The number is arbitrary.
        connection
            .script(
                "SET LOCAL statement_timeout = 0;
                 SET LOCAL idle_in_transaction_session_timeout = '60s';
                 SELECT pg_advisory_xact_lock(7400740074);
                 DO $$ BEGIN IF to_regnamespace('trackside') IS NULL THEN
                     CREATE SCHEMA trackside;
                 END IF; END $$",
            )
            .await?;
    }
    let from = usable_version(connection).await?;
    let due: Vec<_> =
        MIGRATIONS.iter().zip(1_i64..).filter(|(_, version)| *version > from).collect();
    for (migration, version) in &due {
        let script = if connection.is_postgres() { migration.postgres } else { migration.sqlite };
        connection.script(script).await?;
        let stamp = random_stamp();
        match version {
            1 => {
                connection
                    .execute(sql!("INSERT INTO meta VALUES (0, 0, 0, ?, 0, ?, 0)", stamp, stamp))
                    .await?
            }
            3 => {
                let key = [(); 2].map(|()| crate::event::random_id()).concat();
                connection.execute(sql!("UPDATE site SET session_key = ?", key)).await?;
                super::from_v2::convert(connection).await?
            }
            _ => {}
        }
    }
    if let Some((migration, version)) = due.last() {
        let note =
            sql!("UPDATE meta SET version = ?, oldest_user = ?", *version, migration.oldest_user);
        connection.execute(note).await?;
    }
    connection.end("COMMIT").await?;
    if from > 0 && !connection.is_postgres() {
        tracing::info!("migrating the record: giving back the old tables' room");
        let vacuum = "PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY";
        if let Err(error) = connection.script(vacuum).await {
            tracing::warn!(%error, "the record's file keeps its size, and reuses its room");
        }
    }
    Ok(())
}

pub(super) async fn usable_version(connection: &mut Connection) -> Result<i64, StoreError> {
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
