//! Bringing runs to an end: verdicts on silent ones, and requests to stop.

use std::time::Duration;

use super::ledger::Ledger;
use super::narrowing::visible_to;
use super::run_row::RunRow;
use super::sql::{Sql, sql};
use super::{Store, StoreError};
use crate::event::Timestamp;
use crate::event::cursor::Entry;
use crate::event::grant::Grant;
use crate::event::read::Identity;

/// What a hub can vouch for: it has heard everything for `heard_for`, up to `age` ago.
#[derive(Clone, Copy)]
pub(crate) struct Silence {
    pub(crate) heard_for: Duration,
    pub(crate) age: Duration,
    pub(crate) stale_after: Duration,
    /// How long a hub must have listened before it calls a run without a lease stale.
    pub(crate) default_lease: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cancellation {
    Requested,
    AlreadyEnded,
    NoSuchRun,
}

impl Silence {
    fn overdue_runs(self, now: Sql) -> Sql {
        let millis =
            |duration: Duration| i64::try_from(duration.as_millis()).unwrap_or(i64::MAX / 2);
        let may_call_stale = self.heard_for >= self.default_lease.min(self.stale_after);
        sql!(
            "FROM runs r WHERE r.state = 'InProgress'
             AND (r.lease_ms > 0 AND r.lease_ms <= ? OR r.lease_ms = 0 AND ? = 1)
             AND r.seen_at + ? + CASE WHEN r.lease_ms > 0 THEN r.lease_ms ELSE ? END <",
            millis(self.heard_for),
            may_call_stale,
            millis(self.age),
            millis(self.stale_after),
        )
        .then(now)
    }
}

impl Store {
    /// Fails the runs that have been silent for too long, and returns the verdicts.
    pub(crate) async fn judge(&self, silence: Silence) -> Result<Vec<Entry>, StoreError> {
        let began = std::time::Instant::now();
        let mut reader = self.read().await?;
        let any = sql!("SELECT r.id").then(silence.overdue_runs(reader.now())).with("LIMIT 1", []);
        if reader.first(any, |_| Ok(())).await?.is_none() {
            return Ok(Vec::new());
        }
        drop(reader);
        // Asked again under the lock, so that of several hubs only one gives the verdict.
        let mut tx = self.begin().await?;
        let silence = Silence { age: silence.age + began.elapsed(), ..silence };
        let overdue = RunRow::select().then(silence.overdue_runs(sql!("?", tx.now)));
        let (mut ledger, mut verdicts) = (Ledger::default(), Vec::new());
        for row in tx.connection.all(overdue.with("LIMIT 2048", []), RunRow::read).await? {
            let (run, at) = (row.external_id.clone(), Timestamp::from_millis(tx.now));
            let verdict = row.course.verdict(run.clone(), row.train.clone(), row.lease_ms > 0, at);
            let identity = Identity::of(&run, &verdict.id);
            ledger.runs.insert(run, row);
            verdicts.extend(ledger.record(&mut tx, verdict, identity, true));
        }
        ledger.save(&mut tx).await?;
        tx.commit().await?;
        Ok(verdicts)
    }

    pub(crate) async fn request_cancellation(
        &self,
        run: &str,
        grant: &Grant,
    ) -> Result<Cancellation, StoreError> {
        let mut tx = self.begin().await?;
        let select = RunRow::select().with("FROM runs r WHERE r.external_id = ?", [run.into()]);
        let answer = match tx.connection.first(select.then(visible_to(grant)), RunRow::read).await?
        {
            Some(row) if row.course.phase.may_be_alive() => {
                let update = sql!("UPDATE runs SET cancel_requested = 1 WHERE id = ?", row.id);
                tx.connection.execute(update).await.map(|()| Cancellation::Requested)?
            }
            Some(_) => Cancellation::AlreadyEnded,
            None => Cancellation::NoSuchRun,
        };
        tx.commit().await.map(|()| answer)
    }
}
