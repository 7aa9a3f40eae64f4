//! Working off the binary tasks in the background.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::fetch::{Cause, Setback};
use super::{Fault, Federation, millis};
use crate::record::repositories::binaries::Claim;

const LARGE_FROM: i64 = 8 << 20;
const READ_AHEAD: usize = 256;

impl Federation {
    /// Large files have a lane of their own, so that they hold up no small one.
    pub(super) async fn work_off_tasks(self: Arc<Self>) {
        tokio::join!(self.work_lane(0..LARGE_FROM, 24), self.work_lane(LARGE_FROM..i64::MAX, 4));
    }

    async fn work_lane(self: &Arc<Self>, sizes: Range<i64>, at_once: usize) {
        let (mut stirred, poll) = (
            self.stirred.subscribe(),
            self.setup.options.retry_pause.clamp(Duration::from_millis(50), Duration::from_secs(1)),
        );
        let (mut due, mut begun, mut running) =
            (VecDeque::new(), HashSet::new(), FuturesUnordered::new());
        let mut may_be_more = true;
        loop {
            if due.is_empty() && running.len() < at_once && may_be_more {
                stirred.mark_unchanged();
                let found =
                    self.store.due_tasks(sizes.clone(), READ_AHEAD).await.unwrap_or_default();
                may_be_more = found.len() == READ_AHEAD;
                due.extend(found.into_iter().filter(|(claim, _)| !begun.contains(claim)));
            }
            while running.len() < at_once
                && let Some((claim, attempts)) = due.pop_front()
            {
                begun.insert(claim.clone());
                running.push(tokio::spawn(self.clone().work_task(claim, attempts)));
            }
            tokio::select! {
                Some(Ok(claim)) = running.next() => drop(begun.remove(&claim)),
                _ = tokio::time::timeout(poll, stirred.changed()) => may_be_more = true,
            }
        }
    }

    async fn work_task(self: Arc<Self>, claim: Claim, attempts: i64) -> Claim {
        let Err(setback) = self.fetch(claim.clone()).await else { return claim };
        let (options, cause) = (&self.setup.options, setback.cause);
        let rest = match self.postpone(&claim, attempts, setback).await {
            Err(_) => options.pause_for_outage(),
            // Holding the place keeps a long list of tasks from committing without a break.
            Ok(()) if cause == Cause::Outage => options.retry_pause / 2,
            Ok(()) => Duration::ZERO,
        };
        tokio::time::sleep(rest).await;
        claim
    }

    async fn postpone(
        &self,
        claim: &Claim,
        attempts: i64,
        Setback { reason, cause }: Setback,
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
