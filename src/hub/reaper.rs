//! The hub's rounds of the record: verdicts on silent runs, and retention.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Core;
use crate::bus::receiver::Hearing;
use crate::record::{Silence, StoreError};

const ROUND: Duration = Duration::from_millis(400);
/// A round that takes longer shows that this process, or its database, has stood still.
const LONGEST_ROUND: Duration = Duration::from_millis(2500);

impl Core {
    pub(super) async fn judge_silent_runs(self: Arc<Self>) {
        let (mut attentive_since, mut last_round) = (Instant::now(), Instant::now());
        let mut shed_heartbeats = 0;
        loop {
            tokio::time::sleep(ROUND).await;
            let (now, shed) = (Instant::now(), self.writer.status().shed.lifecycle);
            if now - last_round > LONGEST_ROUND || !self.is_record_up() || shed > shed_heartbeats {
                attentive_since = now;
            }
            (last_round, shed_heartbeats) = (now, shed);
            self.gate.lock().age(now);
            let unbroken = Some(Hearing { since: attentive_since, until: now });
            let Some(bus) = self.bus.as_ref().map_or(unbroken, |bus| bus.reception.hearing())
            else {
                continue;
            };
            if self.judge(Hearing { since: bus.since.max(attentive_since), ..bus }).await.is_err() {
                attentive_since = Instant::now();
            }
        }
    }

    async fn judge(&self, hearing: Hearing) -> Result<(), StoreError> {
        // A heartbeat that has been heard counts only once it is written.
        while self.writer.settled().await {
            let verdicts = self.store.judge(Silence {
                heard_for: hearing.until.saturating_duration_since(hearing.since),
                age: hearing.until.elapsed(),
                stale_after: self.options.stale_after,
                default_lease: self.options.lease,
            });
            let verdicts = verdicts.await?;
            for verdict in &verdicts {
                let cause = verdict.event.failure_exception().unwrap_or_default();
                tracing::warn!(run = ?verdict.event.run, cause, "a run has gone silent, and is failed");
                let count =
                    if cause == "Stale" { &self.counts.stale } else { &self.counts.worker_lost };
                count.fetch_add(1, Relaxed);
            }
            if verdicts.is_empty() {
                break;
            }
        }
        Ok(())
    }

    pub(super) async fn apply_retention(self: Arc<Self>) {
        let retention = self.options.retention;
        let interval = (retention / 10).clamp(Duration::from_millis(200), Duration::from_secs(30));
        let mut pause = interval;
        loop {
            tokio::time::sleep(pause).await;
            let began = Instant::now();
            let has_more = self.store.purge(retention).await.unwrap_or_else(|error| {
                tracing::debug!(%error, "retention must wait");
                false
            });
            // Leaves at least half of the time to other writers.
            pause = if has_more { began.elapsed() } else { interval };
            if let Ok(bounds) = self.store.bounds().await {
                self.archive.forget_before(bounds.horizon);
            }
        }
    }
}
