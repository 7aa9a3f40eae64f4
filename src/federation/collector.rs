//! Deleting the bytes that nothing refers to.

use std::time::{Duration, Instant};

use futures_util::StreamExt;

use super::{Fault, Federation, millis};

const SWEEP_INTERVAL: Duration = Duration::from_secs(6 * 3600);
/// Far longer than a commit can take, so an object that is still unnamed after it never will be.
const STRAY_AFTER: Duration = Duration::from_secs(600);
const MOST_STRAYS: usize = 100_000;

impl Federation {
    pub(super) async fn collect(&self) {
        let after = self.setup.artifacts.collect_after;
        let interval = (after / 2).clamp(Duration::from_millis(50), Duration::from_secs(10));
        loop {
            tokio::time::sleep(interval).await;
            self.blobs.clear_abandoned(after.max(Duration::from_millis(500))).await;
            let mut began = Instant::now();
            while let Ok(Some(objects)) = self.store.collect(millis(after)).await {
                // Leaves at least half of the time to other writers.
                tokio::join!(tokio::time::sleep(began.elapsed()), self.delete_objects(objects));
                began = Instant::now();
            }
        }
    }

    async fn delete_objects(&self, objects: Vec<String>) {
        for object in objects {
            self.blobs.delete(&object).await;
        }
    }

    /// A crash between storing an object and naming it, or the reverse, leaves a stray.
    pub(super) async fn sweep_strays(&self) {
        loop {
            tokio::time::sleep(STRAY_AFTER).await;
            if let Err(fault) = self.sweep().await {
                tracing::debug!(%fault, "stray blobs were not looked for");
            }
            tokio::time::sleep(SWEEP_INTERVAL).await;
        }
    }

    async fn sweep(&self) -> Result<(), Fault> {
        let (mut pages, mut suspects) = (self.blobs.objects().chunks(1024), Vec::new());
        while suspects.len() < MOST_STRAYS
            && let Some(objects) = pages.next().await
        {
            suspects.extend(self.store.strays(objects).await?);
        }
        tokio::time::sleep(STRAY_AFTER).await;
        self.delete_objects(self.store.strays(suspects).await?).await;
        Ok(())
    }
}
