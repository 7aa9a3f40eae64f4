//! Which bytes each repository holds, and the tasks that fetch those it lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::body;
use crate::record::sql::{Param, Row, Sql, sql};
use crate::record::{Store, StoreError, Transaction};
use crate::replica::Item;

const MOST_LISTED: usize = 1000;

/// A repository's claim to the bytes with this digest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Claim {
    pub(crate) repo: i64,
    pub(crate) sha256: String,
}

/// Bytes that have just been stored.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub(crate) claim: Claim,
    pub(crate) size: u64,
    pub(crate) object: String,
}

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct TaskCounts {
    pub(crate) waiting: i64,
    pub(crate) failing: i64,
}

pub(crate) struct Task {
    pub(crate) claim: Claim,
    pub(crate) size: u64,
    /// Those that it has spent.
    pub(crate) attempts: i64,
}

pub(crate) struct FailedTask {
    pub(crate) item: Item,
    pub(crate) attempts: i64,
    pub(crate) reason: Option<String>,
}

pub(crate) fn digest_in(object: &str) -> &str {
    object.split('.').next().unwrap_or_default()
}

fn failed(repo: i64, sha1: Option<&str>) -> Sql {
    let all = sql!("WHERE repo = ? AND is_held = 0 AND due_at IS NULL", repo);
    let chosen =
        |sha1: &str| sql!("AND sha256 IN (SELECT i.sha256 FROM items i WHERE i.sha1 = ?)", sha1);
    all.then(sha1.map(chosen).unwrap_or_default())
}

impl Store {
    /// The object and its size, if the repository holds these bytes.
    pub(crate) async fn held(&self, claim: &Claim) -> Result<Option<(String, u64)>, StoreError> {
        let select = "SELECT b.object, c.size FROM binaries c JOIN blobs b ON b.sha256 = c.sha256
            WHERE c.sha256 = ? AND c.repo = ? AND c.is_held = 1";
        let read = |row: &Row| Ok((row.get(0)?, row.int(1)?.unsigned_abs()));
        self.read().await?.first(sql!(select, &*claim.sha256, claim.repo), read).await
    }

    /// The objects of those digests whose bytes the repository holds, and are no more than `most`.
    pub(crate) async fn held_objects(
        &self,
        repo: i64,
        digests: &[String],
        most: u64,
    ) -> Result<Vec<String>, StoreError> {
        let select = "SELECT b.object FROM binaries c JOIN blobs b ON b.sha256 = c.sha256
            WHERE c.repo + 0 = ? AND c.is_held + 0 = 1 AND c.size <= ? AND c.sha256";
        let digests = digests.iter().map(|digest| digest.as_str().into()).collect();
        let select = sql!(select, repo, most.cast_signed());
        self.read().await?.all_among(select, digests, sql!(""), |row| row.get(0)).await
    }

    /// The object that is in use for the same bytes as this one.
    pub(crate) async fn twin_of(&self, object: &str) -> Result<Option<String>, StoreError> {
        let select = sql!("SELECT object FROM blobs WHERE sha256 = ?", digest_in(object));
        self.read().await?.first(select, |row| row.get(0)).await
    }

    pub(crate) async fn replace_object(&self, lost: &str, by: &str) -> Result<(), StoreError> {
        let mut tx = self.begin().await?;
        let update = "UPDATE blobs SET object = ? WHERE sha256 = ? AND object = ?";
        tx.connection.execute(sql!(update, by, digest_in(lost), lost)).await?;
        tx.commit().await
    }

    /// A file that needs these bytes.
    pub(crate) async fn claimant(&self, claim: &Claim) -> Result<Option<Item>, StoreError> {
        let select = sql!(
            "SELECT body FROM items WHERE sha256 = ? AND repo + 0 = ? LIMIT 1",
            &*claim.sha256,
            claim.repo
        );
        self.read().await?.first(select, body).await
    }

    /// The tasks that are due, of a size within the range.
    pub(crate) async fn due_tasks(
        &self,
        sizes: std::ops::Range<i64>,
        limit: usize,
    ) -> Result<Vec<Task>, StoreError> {
        let mut connection = self.read().await?;
        let select = sql!(
            "SELECT repo, sha256, attempts, size FROM binaries WHERE size >= ? AND size < ?",
            sizes.start,
            sizes.end
        );
        let select = select
            .with("AND due_at <= (SELECT", [])
            .then(connection.now())
            .with(") ORDER BY due_at LIMIT ?", [limit.into()]);
        connection
            .all(select, |row| {
                let claim = Claim { repo: row.int(0)?, sha256: row.get(1)? };
                Ok(Task { claim, attempts: row.int(2)?, size: row.int(3)?.unsigned_abs() })
            })
            .await
    }

    pub(crate) async fn count_tasks(&self, repo: i64) -> Result<TaskCounts, StoreError> {
        let select = sql!(
            "SELECT COUNT(due_at), COUNT(*) - COUNT(due_at) FROM binaries WHERE repo = ? AND is_held = 0",
            repo
        );
        let read = |row: &Row| Ok(TaskCounts { waiting: row.int(0)?, failing: row.int(1)? });
        Ok(self.read().await?.first(select, read).await?.unwrap_or_default())
    }

    pub(crate) async fn count_files_without_bytes(&self, repo: i64) -> Result<u64, StoreError> {
        let select = "SELECT COUNT(*) FROM items i WHERE i.repo = ? AND i.sha256 IS NOT NULL AND NOT EXISTS
            (SELECT 1 FROM binaries c WHERE c.sha256 = i.sha256 AND c.repo = i.repo AND c.is_held = 1)";
        Ok(self
            .read()
            .await?
            .first(sql!(select, repo), |row| row.int(0))
            .await?
            .unwrap_or_default()
            .unsigned_abs())
    }

    pub(crate) async fn failed_tasks(&self, repo: i64) -> Result<Vec<FailedTask>, StoreError> {
        let select = "SELECT (SELECT i.body FROM items i WHERE i.sha256 = binaries.sha256 AND i.repo + 0 = binaries.repo LIMIT 1),
            attempts, reason FROM binaries";
        let select = sql!(select).then(failed(repo, None)).with("LIMIT ?", [MOST_LISTED.into()]);
        let read = |row: &Row| {
            let Some(item) = row.get::<Option<&str>>(0)? else { return Ok(None) };
            Ok(Some(FailedTask {
                item: serde_json::from_str(item)?,
                attempts: row.int(1)?,
                reason: row.get(2)?,
            }))
        };
        Ok(self.read().await?.all(select, read).await?.into_iter().flatten().collect())
    }
}

impl Transaction {
    /// Returns the objects that are not needed, since their bytes were there before.
    pub(crate) async fn hold(&mut self, arrivals: &[Arrival]) -> Result<Vec<String>, StoreError> {
        let rows = arrivals
            .iter()
            .map(|it| [it.claim.sha256.as_str().into(), it.object.as_str().into()])
            .collect();
        let mut kept = BTreeSet::<String>::new();
        for insert in Sql::for_rows(
            "INSERT INTO blobs (sha256, object) VALUES",
            rows,
            "ON CONFLICT DO NOTHING RETURNING object",
        ) {
            kept.extend(self.connection.all(insert, |row| row.get::<String>(0)).await?);
        }
        self.grant(arrivals.iter().map(|it| (it.claim.clone(), it.size)).collect()).await?;
        Ok(arrivals
            .iter()
            .map(|it| it.object.clone())
            .filter(|object| !kept.contains(object))
            .collect())
    }

    /// Lets repositories hold blobs that exist. A claim that no file then uses is collected.
    pub(crate) async fn grant(&mut self, claims: BTreeMap<Claim, u64>) -> Result<(), StoreError> {
        let rows = claims.into_iter().map(|(claim, size)| {
            [
                claim.sha256.into(),
                claim.repo.into(),
                size.cast_signed().into(),
                true.into(),
                self.now.into(),
            ]
        });
        let insert = "INSERT INTO binaries (sha256, repo, size, is_held, released_at) VALUES";
        let update = "ON CONFLICT (sha256, repo) DO UPDATE SET is_held = 1, due_at = NULL, size = excluded.size,
            released_at = excluded.released_at";
        let statements = Sql::for_rows(insert, rows.collect(), update);
        self.connection.execute_all(statements).await
    }

    /// Which of these digests the repository holds the bytes of.
    pub(crate) async fn held_among(
        &mut self,
        repo: i64,
        digests: Vec<String>,
    ) -> Result<BTreeSet<String>, StoreError> {
        let select = sql!(
            "SELECT sha256 FROM binaries WHERE repo + 0 = ? AND is_held = 1 AND sha256 IN",
            repo
        );
        let mut held = BTreeSet::new();
        for select in
            Sql::for_lists(select, digests.into_iter().map(Param::from).collect(), sql!(""))
        {
            held.extend(self.connection.all(select, |row| row.get::<String>(0)).await?);
        }
        Ok(held)
    }

    /// Those that wait longer than any pause were put off under a wrong clock.
    pub(crate) async fn hasten_tasks(&mut self, longest_pause_ms: i64) -> Result<(), StoreError> {
        self.connection
            .execute(sql!(
                "UPDATE binaries SET due_at = 0 WHERE due_at > ?",
                self.now + longest_pause_ms
            ))
            .await
    }

    /// Without a pause, the task has failed.
    pub(crate) async fn postpone(
        &mut self,
        claim: &Claim,
        attempts: i64,
        pause_ms: Option<i64>,
        reason: &str,
    ) -> Result<(), StoreError> {
        let update = "UPDATE binaries SET attempts = ?, due_at = ?, reason = ? WHERE sha256 = ? AND repo = ? AND is_held = 0";
        let due_at = pause_ms.map(|pause| self.now + pause);
        self.connection
            .execute(sql!(
                update,
                attempts,
                due_at,
                reason.replace('\0', ""),
                &*claim.sha256,
                claim.repo
            ))
            .await
    }

    /// Returns how many there were, as does [`Self::delete_failed`].
    pub(crate) async fn replay_failed(
        &mut self,
        repo: i64,
        sha1: Option<&str>,
    ) -> Result<usize, StoreError> {
        let update = sql!("UPDATE binaries SET due_at = 0, attempts = 0").then(failed(repo, sha1));
        Ok(self.connection.all(update.with("RETURNING 1", []), |_| Ok(())).await?.len())
    }

    pub(crate) async fn delete_failed(
        &mut self,
        repo: i64,
        sha1: Option<&str>,
    ) -> Result<usize, StoreError> {
        let delete = sql!("DELETE FROM binaries").then(failed(repo, sha1));
        Ok(self.connection.all(delete.with("RETURNING 1", []), |_| Ok(())).await?.len())
    }
}
