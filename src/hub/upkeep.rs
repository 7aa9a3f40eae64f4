//! The hub's round of retention.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Core;
use crate::record::StoreError;

const SIZE_CHECK: Duration = Duration::from_millis(500);

impl Core {
    pub(super) async fn apply_retention(self: Arc<Self>) {
        let limits = self.options.retention;
        let interval = (limits.age / 10).clamp(Duration::from_millis(200), Duration::from_secs(30));
        let interval = limits.bytes.map_or(interval, |_| interval.min(SIZE_CHECK));
        let (mut pause, mut is_failing) = (interval.min(SIZE_CHECK), false);
        loop {
            // A quick publisher could fill a small disk within one pause.
            let grown = self.store.growth(limits);
            tokio::select! {
                () = tokio::time::sleep(pause) => {}
                () = grown, if !is_failing => {}
            }
            let began = Instant::now();
            let step = self.take_retention_step().await;
            // An outage is told of elsewhere.
            if let Err(error @ (StoreError::Full(_) | StoreError::Data(_))) = &step
                && !is_failing
            {
                tracing::warn!(%error, "cannot remove old runs; trying again");
            }
            is_failing = step.is_err();
            // Writers take their turns between steps, and have a little longer.
            pause = match step {
                Ok(true) => began.elapsed() / 8,
                Ok(false) => interval,
                Err(_) => interval.min(SIZE_CHECK * 2),
            };
        }
    }

    async fn take_retention_step(&self) -> Result<bool, StoreError> {
        let has_more = self.store.purge(self.options.retention).await?;
        self.archive.forget_before(self.store.bounds().await?.horizon);
        if !has_more {
            self.store.forget_old_heartbeats().await?;
        }
        Ok(has_more)
    }
}
