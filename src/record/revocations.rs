//! Tokens and subjects that an operator has revoked, shared by all hubs.

use std::collections::HashMap;

use super::sql::sql;
use super::{Store, StoreError};

/// When each name was revoked, in milliseconds.
pub(crate) type Revocations = HashMap<String, i64>;

impl Store {
    pub(crate) async fn session_key(&self) -> Result<String, StoreError> {
        let key = self
            .read()
            .await?
            .first(sql!("SELECT session_key FROM site"), |row| row.get(0))
            .await?;
        key.ok_or_else(|| StoreError::Data("the table `site` is empty".into()))
    }

    pub(crate) async fn revoke(
        &self,
        name: &str,
        at: i64,
        keep_until: Option<i64>,
    ) -> Result<(), StoreError> {
        let mut tx = self.begin().await?;
        let upsert = "INSERT INTO revocations (name, revoked_at, keep_until) VALUES (?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET revoked_at = excluded.revoked_at";
        tx.connection.execute(sql!(upsert, name, at, keep_until)).await?;
        tx.commit().await
    }

    /// Changes whenever the revocations do, and is cheaper to ask for.
    pub(crate) async fn revocations_version(&self) -> Result<Option<(i64, i64)>, StoreError> {
        let select = "SELECT COUNT(*), CAST(COALESCE(SUM(revoked_at % 1000000007), 0) AS BIGINT)
            FROM revocations";
        self.read().await?.first(sql!(select), |row| Ok((row.int(0)?, row.int(1)?))).await
    }

    pub(crate) async fn revocations(&self) -> Result<Revocations, StoreError> {
        let select = sql!("SELECT name, revoked_at FROM revocations");
        let all = self.read().await?.all(select, |row| Ok((row.get(0)?, row.int(1)?))).await?;
        Ok(all.into_iter().collect())
    }
}
