//! Forgetting what is old, a little at a time. An open run keeps all of its current attempt.

use std::time::Duration;

use super::sql::{Param, Sql, sql};
use super::{Store, StoreError, Transaction};

const BATCH: usize = 1000;

impl Store {
    /// Takes one small step. Returns whether there may be more to do.
    pub(crate) async fn purge(&self, retention: Duration) -> Result<bool, StoreError> {
        let mut tx = self.begin().await?;
        let cutoff =
            tx.now.saturating_sub(i64::try_from(retention.as_millis()).unwrap_or(i64::MAX));
        let more = advance_horizon(&mut tx, cutoff).await?
            | purge_runs(&mut tx).await?
            | purge_stray_logs(&mut tx, cutoff).await?;
        tx.connection.execute(sql!("DELETE FROM revocations WHERE keep_until < ?", tx.now)).await?;
        tx.commit().await?;
        Ok(more)
    }
}

async fn advance_horizon(tx: &mut Transaction, cutoff: i64) -> Result<bool, StoreError> {
    let next = "SELECT pos, stamp, recorded_at FROM events
        WHERE pos > (SELECT horizon FROM meta) ORDER BY pos LIMIT ?";
    let next =
        tx.connection.all(sql!(next, BATCH), |row| Ok((row.int(0)?, row.int(1)?, row.int(2)?)));
    let old: Vec<_> = next.await?.into_iter().take_while(|&(.., at)| at < cutoff).collect();
    if let (Some(&(first, ..)), Some(&(last, stamp, _))) = (old.first(), old.last()) {
        let statements = [
            sql!("UPDATE meta SET horizon = ?, horizon_stamp = ?", last, stamp),
            // The sum keeps the planner on the primary key.
            sql!(
                "DELETE FROM events WHERE pos BETWEEN ? AND ? AND run_id + 0 IS NULL",
                first,
                last
            ),
            // An id that is used again and again never expires as a whole.
            sql!(
                "DELETE FROM events WHERE pos BETWEEN ? AND ? AND EXISTS (SELECT 1 FROM runs r
                 WHERE r.id = events.run_id + 0 AND r.start_pos > events.pos
                 AND events.pos NOT IN (COALESCE(r.end_pos, 0), COALESCE(r.progress_pos, 0)))",
                first,
                last
            ),
        ];
        tx.connection.execute_all(statements).await?;
    }
    Ok(old.len() == BATCH)
}

/// A run with many events or lines loses them over several steps, and goes last.
async fn purge_runs(tx: &mut Transaction) -> Result<bool, StoreError> {
    let select = "SELECT id, external_id FROM runs
        WHERE id <= (SELECT horizon FROM meta) AND last_pos <= (SELECT horizon FROM meta)
        AND state <> 'InProgress' ORDER BY id LIMIT 256";
    let read = |row: &super::sql::Row| Ok((Param::from(row.int(0)?), Param::from(row.text(1)?)));
    let (ids, names): (Vec<_>, Vec<_>) =
        tx.connection.all(sql!(select), read).await?.into_iter().unzip();
    if ids.is_empty() {
        return Ok(false);
    }
    let events = sql!("DELETE FROM events WHERE pos IN (SELECT pos FROM events WHERE run_id IN");
    let lines = sql!("DELETE FROM logs WHERE id IN (SELECT id FROM logs WHERE external_id IN");
    for delete in [lines.list(names), events.list(ids.clone())] {
        if delete_some(tx, delete).await? {
            return Ok(true);
        }
    }
    let statements = [
        sql!("DELETE FROM run_tags WHERE run_id IN").list(ids.clone()),
        sql!("DELETE FROM runs WHERE id IN").list(ids),
    ];
    tx.connection.execute_all(statements).await?;
    Ok(true)
}

/// The lines of earlier attempts, and of runs that never had an event. They are looked for among
/// the oldest lines only.
async fn purge_stray_logs(tx: &mut Transaction, cutoff: i64) -> Result<bool, StoreError> {
    let delete = "DELETE FROM logs WHERE id IN (SELECT id FROM
        (SELECT id, external_id, recorded_at FROM logs ORDER BY id LIMIT 50000) AS oldest
        WHERE recorded_at < ?
        AND NOT EXISTS (SELECT 1 FROM runs r JOIN events e ON e.pos = r.start_pos
            WHERE r.external_id = oldest.external_id AND e.recorded_at <= oldest.recorded_at)";
    delete_some(tx, sql!(delete, cutoff)).await
}

/// Closes the statement's subquery with a limit. Returns whether that was reached.
async fn delete_some(tx: &mut Transaction, delete: Sql) -> Result<bool, StoreError> {
    let delete = delete.with("LIMIT ?) RETURNING 1", [(BATCH * 4).into()]);
    Ok(tx.connection.all(delete, |_| Ok(())).await?.len() == BATCH * 4)
}
