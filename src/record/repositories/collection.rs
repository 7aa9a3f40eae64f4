//! Letting go of what nothing refers to, in small steps. References are checked under the lock
//! that every writer takes.

use std::collections::BTreeSet;

use crate::record::sql::{Param, Sql, sql};
use crate::record::{Store, StoreError, Transaction};

const STEP: usize = 1000;

impl Store {
    /// Returns the objects to delete, or `None` if there was nothing to do.
    pub(crate) async fn collect(&self, after_ms: i64) -> Result<Option<Vec<String>>, StoreError> {
        let mut connection = self.read().await?;
        let any = sql!(
            "SELECT 1 FROM site WHERE EXISTS (SELECT 1 FROM repositories WHERE stage = 1)
            OR EXISTS (SELECT 1 FROM binaries WHERE released_at < (SELECT"
        );
        if connection
            .first(any.then(connection.now()).with("- ?))", [after_ms.into()]), |_| Ok(()))
            .await?
            .is_none()
        {
            return Ok(None);
        }
        drop(connection);

        let mut tx = self.begin().await?;
        empty_a_deleted_repository(&mut tx).await?;
        let released =
            sql!("SELECT sha256 FROM binaries WHERE released_at < ? LIMIT 256", tx.now - after_ms);
        let digests = tx.connection.all(released, |row| Ok(Param::from(row.text(0)?))).await?;
        let chosen = sql!("WHERE sha256 IN").list(digests);
        let old = chosen.clone().with("AND released_at + 0 < ?", [(tx.now - after_ms).into()]);
        let unused = "AND NOT EXISTS (SELECT 1 FROM items i WHERE i.sha256 = binaries.sha256 AND i.repo + 0 = binaries.repo)";
        let statements = [
            sql!("DELETE FROM binaries").then(old.clone()).with(unused, []),
            sql!("UPDATE binaries SET released_at = NULL").then(old),
        ];
        tx.connection.execute_all(statements).await?;
        let unheld = "AND NOT EXISTS (SELECT 1 FROM binaries c WHERE c.sha256 = blobs.sha256 AND c.is_held = 1) RETURNING object";
        let objects = tx
            .connection
            .all(sql!("DELETE FROM blobs").then(chosen).with(unheld, []), |row| row.get(0))
            .await?;
        tx.commit().await.map(|()| Some(objects))
    }

    /// The site's id and a few of its objects, if there is a record and it has any. It changes nothing.
    #[cfg(feature = "cli")]
    pub(crate) async fn sample_objects(
        url: Option<&str>,
        data_dir: &std::path::Path,
    ) -> Option<(String, Vec<String>)> {
        let store = Self::existing(url, data_dir).ok()??;
        // By hash, so that the sample has files of every hub and age.
        let select = sql!("SELECT object FROM blobs ORDER BY sha256 LIMIT 32");
        let objects = store.read().await.ok()?.all(select, |row| row.get(0)).await.ok()?;
        Some((store.site().await.ok()?.id, objects))
    }

    /// Those of the objects that no row names, which a crash has left behind.
    pub(crate) async fn strays(&self, mut objects: Vec<String>) -> Result<Vec<String>, StoreError> {
        let digests =
            objects.iter().map(|object| super::binaries::digest_in(object).into()).collect();
        let (mut connection, mut known) = (self.read().await?, BTreeSet::new());
        for select in
            Sql::for_lists(sql!("SELECT object FROM blobs WHERE sha256 IN"), digests, sql!(""))
        {
            known.extend(connection.all(select, |row| row.get::<String>(0)).await?);
        }
        objects.retain(|object| !known.contains(object));
        Ok(objects)
    }
}

async fn empty_a_deleted_repository(tx: &mut Transaction) -> Result<(), StoreError> {
    let deleted = sql!("SELECT id FROM repositories WHERE stage = 1 LIMIT 1");
    let Some(repo) = tx.connection.first(deleted, |row| row.int(0)).await? else { return Ok(()) };
    let steps = [
        "DELETE FROM items WHERE repo = ? AND path IN (SELECT path FROM items WHERE repo = ? LIMIT ?)",
        "DELETE FROM attachments WHERE repo = ? AND path IN (SELECT path FROM attachments WHERE repo = ? LIMIT ?)",
        "DELETE FROM conflicts WHERE repo = ? AND path IN (SELECT path FROM conflicts WHERE repo = ? LIMIT ?)",
        "UPDATE binaries SET released_at = 0, due_at = NULL WHERE repo + 0 = ? AND sha256 IN
            (SELECT sha256 FROM binaries WHERE repo = ? AND COALESCE(released_at, 1) > 0 LIMIT ?)",
    ];
    for step in steps {
        if tx
            .connection
            .all(sql!(step, repo, repo, STEP).with("RETURNING 1", []), |_| Ok(()))
            .await?
            .len()
            >= STEP
        {
            return Ok(());
        }
    }
    tx.connection.execute(sql!("UPDATE repositories SET stage = 2 WHERE id = ?", repo)).await
}
