//! Bringing runs to an end: verdicts on silent ones, and requests to stop.

use foldhash::HashSet;

use super::narrowing::visible_to;
use super::run_batch::RunBatch;
use super::run_row::{RunRow, state_code};
use super::sql::{Param, sql};
use super::{Store, StoreError};
use crate::event::course::{Cause, Patience};
use crate::event::cursor::{Position, Recorded};
use crate::event::grant::Grant;
use crate::event::{Text, TrainState};

/// How many descendants one request can ask to stop.
const MOST_DESCENDANTS: usize = 100_000;
const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(1);

/// A run that a hub has found to be silent for too long.
pub(crate) struct Suspect {
    pub(crate) run: Text,
    /// As the hub read it. If it has changed since, the run has spoken or has been judged.
    pub(crate) patience: Patience,
    pub(crate) cause: Cause,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Cancellation {
    /// With every run that is now asked to stop.
    Requested(Vec<Text>),
    AlreadyEnded,
    NoSuchRun,
}

impl Store {
    /// The rows of those runs that the record has.
    pub(crate) async fn rows(&self, runs: &[Text]) -> Result<Vec<RunRow>, StoreError> {
        let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.external_id", []);
        let runs = runs.iter().map(Param::from).collect();
        self.read().await?.all_among(select, runs, sql!(""), RunRow::read).await
    }

    /// The next of the runs in an open state, by their keys.
    pub(crate) async fn open_runs(
        &self,
        state: TrainState,
        after: Position,
    ) -> Result<Vec<RunRow>, StoreError> {
        let rest =
            "FROM runs r WHERE r.state <> 0 AND r.state = ? AND r.id > ? ORDER BY r.id LIMIT 2048";
        let select = sql!(RunRow::SELECT).with(rest, [state_code(state).into(), after.into()]);
        self.read().await?.all(select, RunRow::read).await
    }

    /// The next of all runs' ids, with their keys.
    pub(crate) async fn run_ids(
        &self,
        after: Position,
    ) -> Result<Vec<(Position, Text)>, StoreError> {
        let select =
            sql!("SELECT id, external_id FROM runs WHERE id > ? ORDER BY id LIMIT 8192", after);
        self.read().await?.all(select, |row| Ok((row.position(0)?, row.text(1)?.into()))).await
    }

    /// Records verdicts. Of several hubs, only the first finds a run as it was.
    pub(crate) async fn condemn(
        &self,
        suspects: &[Suspect],
        stale_after_ms: i64,
    ) -> Result<Vec<Recorded>, StoreError> {
        let asked = std::time::Instant::now();
        let tx = self.begin().await?;
        // Heartbeats may have waited as long, so the hub must look again.
        if asked.elapsed() > LONGEST_WAIT {
            return tx.roll_back().await.map(|()| Vec::new());
        }
        let mut run_batch = RunBatch::new(tx);
        run_batch.load(suspects.iter().map(|it| &it.run).collect::<Vec<_>>()).await?;
        for Suspect { run, patience, cause } in suspects {
            let course = run_batch.run(run).map(RunRow::course);
            if let Some(course) = course.filter(|it| it.patience(stale_after_ms) == Some(*patience))
            {
                run_batch.record_own(course.verdict(run, *cause, run_batch.tx.now));
            }
        }
        run_batch.commit().await
    }

    /// With `descends`, it also asks the run's open descendants that the grant covers.
    pub(crate) async fn request_cancellation(
        &self,
        run: &str,
        descends: bool,
        grant: &Grant,
    ) -> Result<Cancellation, StoreError> {
        let mut run_batch = RunBatch::new(self.begin().await?);
        let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.external_id = ?", [run.into()]);
        let select = select.then(visible_to(grant));
        let mut generation = run_batch.tx.connection.all(select, RunRow::read).await?;
        let (mut asked, mut met) = (Vec::new(), HashSet::default());
        while !generation.is_empty() {
            // Parents are publishers' words, and may form a ring.
            generation.retain(|row| met.insert(row.id));
            let parents = generation.iter().map(|row| Param::from(&row.external_id)).collect();
            for row in generation.drain(..).filter(|row| row.course().may_be_alive()) {
                let run = row.external_id.clone();
                run_batch.admit(Box::new(row));
                run_batch.change(&run).into_iter().for_each(|row| row.body.cancel_requested = true);
                asked.push(run);
            }
            if descends && met.len() < MOST_DESCENDANTS {
                let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.parent", []);
                let tail = visible_to(grant).with("LIMIT ?", [MOST_DESCENDANTS.into()]);
                generation =
                    run_batch.tx.connection.all_among(select, parents, tail, RunRow::read).await?;
            }
        }
        run_batch.commit().await?;
        Ok(match asked.is_empty() {
            true if met.is_empty() => Cancellation::NoSuchRun,
            true => Cancellation::AlreadyEnded,
            false => Cancellation::Requested(asked),
        })
    }
}
