//! Working off the binary tasks in the background.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::fetch::{Cause, FetchError};
use super::{Fault, Federation, bundle, millis};
use crate::record::repositories::binaries::{Claim, Task};

const LARGE_FROM: i64 = 8 << 20;
const READ_AHEAD: usize = 1024;
const BUNDLED_FROM: usize = 8;

/// The next task, or if it is one of many small ones of a repository, those.
fn take_next(due: &mut VecDeque<Task>) -> Vec<Task> {
    let is_small = |task: &&Task| task.size <= bundle::MOST_FILE_BYTES && task.attempts == 0;
    let repo = due.front().filter(is_small).map(|task| task.claim.repo);
    let fits = |task: &&Task| is_small(task) && Some(task.claim.repo) == repo;
    if due.iter().filter(fits).nth(BUNDLED_FROM - 1).is_none() {
        return Vec::from_iter(due.pop_front());
    }
    let (mut taken, all) = (Vec::new(), std::mem::take(due));
    for task in all {
        match taken.len() < bundle::MOST_FILES && fits(&&task) {
            true => taken.push(task),
            false => due.push_back(task),
        }
    }
    taken
}

impl Federation {
    /// Large files have a lane of their own, so that they hold up no small one.
    pub(super) async fn work_off_tasks(self: Arc<Self>) {
        tokio::join!(self.work_lane(0..LARGE_FROM, 24), self.work_lane(LARGE_FROM..i64::MAX, 4));
    }

    async fn work_lane(self: &Arc<Self>, sizes: Range<i64>, at_once: usize) {
        let (mut changed, poll) = (
            self.repositories.changed.subscribe(),
            self.setup.options.retry_pause.clamp(Duration::from_millis(50), Duration::from_secs(1)),
        );
        let (mut due, mut begun, mut running) =
            (VecDeque::new(), HashSet::new(), FuturesUnordered::new());
        let (mut singles, mut may_be_more) = (Vec::new(), true);
        loop {
            if due.is_empty() && singles.is_empty() && running.len() < at_once && may_be_more {
                changed.mark_unchanged();
                let found =
                    self.store.due_tasks(sizes.clone(), READ_AHEAD).await.unwrap_or_default();
                may_be_more = found.len() == READ_AHEAD;
                due.extend(found.into_iter().filter(|task| !begun.contains(&task.claim)));
            }
            while running.len() < at_once && !(due.is_empty() && singles.is_empty()) {
                let tasks = singles.pop().map_or_else(|| take_next(&mut due), |task| vec![task]);
                begun.extend(tasks.iter().map(|task| task.claim.clone()));
                running.push(tokio::spawn(self.clone().work_tasks(tasks)));
            }
            tokio::select! {
                Some(Ok((ended, left))) = running.next() => {
                    for claim in &ended {
                        begun.remove(claim);
                    }
                    singles.extend(left);
                }
                _ = tokio::time::timeout(poll, changed.changed()) => may_be_more = true,
            }
        }
    }

    /// Returns the claims that it is done with, and the tasks that a bundle did not bring.
    async fn work_tasks(self: Arc<Self>, mut tasks: Vec<Task>) -> (Vec<Claim>, Vec<Task>) {
        let claims: Vec<_> = tasks.iter().map(|task| task.claim.clone()).collect();
        if let [task] = &tasks[..] {
            self.work_task(&task.claim, task.attempts).await;
            return (claims, Vec::new());
        }
        let held = self.fetch_bundle(claims).await.unwrap_or_default();
        tasks.retain(|task| !held.contains(&task.claim));
        (held, tasks)
    }

    async fn work_task(self: &Arc<Self>, claim: &Claim, attempts: i64) {
        let Err(fetch_error) = self.fetch(claim.clone()).await else { return };
        let (options, cause) = (&self.setup.options, fetch_error.cause);
        let rest = match self.postpone(claim, attempts, fetch_error).await {
            Err(_) => options.pause_for_outage(),
            // Holding the place keeps a long list of tasks from committing without a break.
            Ok(()) if cause == Cause::Outage => options.retry_pause / 2,
            Ok(()) => Duration::ZERO,
        };
        tokio::time::sleep(rest).await;
    }

    async fn postpone(
        &self,
        claim: &Claim,
        attempts: i64,
        FetchError { reason, cause }: FetchError,
    ) -> Result<(), Fault> {
        let is_outage = cause == Cause::Outage;
        let (options, attempts) = (&self.setup.options, attempts + i64::from(!is_outage));
        let pause = match is_outage {
            true => Some(options.pause_for_outage()),
            false => {
                (attempts <= options.binary_retries.into()).then(|| options.pause_after(attempts))
            }
        };
        if pause.is_none() {
            tracing::warn!(sha256 = claim.sha256, ?reason, "a binary task has run out of retries");
        }
        let mut tx = self.store.begin().await?;
        tx.postpone(claim, attempts, pause.map(millis), &reason).await?;
        Ok(tx.commit().await?)
    }
}
