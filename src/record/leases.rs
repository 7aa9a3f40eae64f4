//! What a heartbeat does: it renews leases, and learns which runs are asked to stop.

use foldhash::{HashMap, HashSet};

use super::narrowing::covered_by;
use super::sql::{Param, Row, Sql, sql};
use super::write::Submission;
use super::{Accepted, StoreError, Transaction};
use crate::event::course::Course;
use crate::event::{Message, Text};

/// Rounded up, since 0 stands for no lease.
pub(super) fn lease_millis(seconds: f64) -> i64 {
    (seconds * 1000.0).ceil() as i64
}

/// A run whose start was lost gets the heartbeat's lease, or else `default_lease_ms`.
pub(super) async fn renew_leases(
    tx: &mut Transaction,
    submission: &Submission<'_>,
    default_lease_ms: i64,
    accepted: &mut Accepted,
) -> Result<(), StoreError> {
    let mut by_lease: HashMap<i64, HashSet<&Text>> = HashMap::default();
    for message in submission.messages {
        if let Message::Heartbeat { runs, lease_seconds } = message {
            let lease_ms = lease_seconds.map_or(default_lease_ms, lease_millis);
            by_lease.entry(lease_ms).or_default().extend(runs.iter());
        }
    }
    let tail = submission.grant.map(covered_by).unwrap_or_default().with(
        "RETURNING external_id, cancel_requested, CASE WHEN ended_at IS NOT NULL THEN course END",
        [],
    );
    for (lease_ms, runs) in by_lease {
        let update = "UPDATE runs AS r SET seen_at = ?,
                lease_ms = CASE WHEN lease_ms = 0 AND end_pos IS NULL THEN ? ELSE lease_ms END
            WHERE (r.ended_at IS NULL OR r.cancel_requested = 1) AND r.external_id IN";
        let runs = runs.into_iter().map(Param::from).collect();
        for sql in Sql::for_lists(sql!(update, tx.now, lease_ms), runs, tail.clone()) {
            for (run, is_asked_to_stop) in
                tx.connection.all(sql, living).await?.into_iter().flatten()
            {
                accepted.cancel.extend(is_asked_to_stop.then(|| run.clone()));
                accepted.renewed.push(run);
            }
        }
    }
    accepted.cancel.sort_unstable();
    accepted.cancel.dedup();
    Ok(())
}

fn living(row: &Row) -> Result<Option<(Text, bool)>, StoreError> {
    let ended = row.get::<Option<&str>>(2)?.map(serde_json::from_str::<Course>).transpose()?;
    let may_be_alive = ended.is_none_or(|course| course.phase.may_be_alive());
    Ok(may_be_alive.then_some((row.text(0)?.into(), row.flag(1)?)))
}
