//! The latest changes that lost to a rival.

use super::body;
use crate::record::sql::{Sql, sql};
use crate::record::{Store, StoreError, Transaction};
use crate::replica::{Conflict, Item};

const KEPT: usize = 1000;

impl Store {
    /// Newest first, each with the time of its recording.
    pub(crate) async fn conflicts(&self, repo: i64) -> Result<Vec<(Conflict, i64)>, StoreError> {
        let select = sql!(
            "SELECT body, recorded_at FROM conflicts WHERE repo = ? ORDER BY recorded_at DESC",
            repo
        );
        self.read().await?.all(select, |row| Ok((row.json(0)?, row.int(1)?))).await
    }

    pub(crate) async fn count_conflicts(&self, repo: i64) -> Result<i64, StoreError> {
        let select = sql!("SELECT COUNT(*) FROM conflicts WHERE repo = ?", repo);
        Ok(self.read().await?.first(select, |row| row.int(0)).await?.unwrap_or_default())
    }
}

impl Transaction {
    /// Those in which one of these paths lost a version.
    pub(crate) async fn conflicts_at(
        &mut self,
        repo: i64,
        paths: Vec<&str>,
    ) -> Result<Vec<Conflict>, StoreError> {
        let select = sql!("SELECT body FROM conflicts WHERE repo = ? AND path", repo);
        self.connection
            .all_among(select, paths.into_iter().map(Into::into).collect(), sql!(""), body)
            .await
    }

    pub(crate) async fn save_conflicts(
        &mut self,
        repo: i64,
        conflicts: Vec<Conflict>,
    ) -> Result<(), StoreError> {
        if conflicts.is_empty() {
            return Ok(());
        }
        let rows = conflicts.iter().map(|conflict| {
            let (Item { path, version, .. }, json) =
                (&conflict.loser, serde_json::to_string(conflict)?);
            Ok([repo.into(), path.into(), version.clock.into(), self.now.into(), json.into()])
        });
        let rows = rows.collect::<Result<_, StoreError>>()?;
        let insert = "INSERT INTO conflicts (repo, path, loser_clock, recorded_at, body) VALUES";
        let forget = "DELETE FROM conflicts WHERE repo = ? AND recorded_at <
            (SELECT recorded_at FROM conflicts WHERE repo = ? ORDER BY recorded_at DESC LIMIT 1 OFFSET ?)";
        let forget = sql!(forget, repo, repo, KEPT);
        self.connection
            .execute_all(Sql::for_rows(insert, rows, "ON CONFLICT DO NOTHING").chain([forget]))
            .await
    }
}
