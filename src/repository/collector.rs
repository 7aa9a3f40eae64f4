//! Deleting the files that have expired, and the bytes that nothing refers to.

use std::time::{Duration, Instant};

use futures_util::StreamExt;

use super::{Fault, Repositories, millis};
use crate::record::repositories::ItemBatch;

const SWEEP_INTERVAL: Duration = Duration::from_secs(6 * 3600);
/// Far longer than a commit can take, so an object that is still unnamed after it never will be.
const STRAY_AFTER: Duration = Duration::from_secs(600);
const EXPIRED_AT_ONCE: usize = 1000;
const MOST_STRAYS: usize = 100_000;

impl Repositories {
    pub(super) async fn collect(&self) {
        let after = self.options.artifacts.collect_after;
        let interval = (after / 2).clamp(Duration::from_millis(50), Duration::from_secs(10));
        loop {
            tokio::time::sleep(interval).await;
            self.blobs.clear_abandoned(after.max(Duration::from_millis(500))).await;
            if let Err(fault) = self.expire().await {
                tracing::debug!(%fault, "expiry waits for the record");
            }
            let mut began = Instant::now();
            while let Ok(Some(objects)) = self.store.collect(millis(after)).await {
                // Leaves at least half of the time to other writers.
                tokio::join!(tokio::time::sleep(began.elapsed()), self.delete_objects(objects));
                began = Instant::now();
            }
        }
    }

    async fn expire(&self) -> Result<(), Fault> {
        for repository in self.store.repositories().await? {
            let Some(age) = repository.settings.expire_after_seconds else { continue };
            let before = self.store.site().await?.now - millis(Duration::from_secs(age));
            while self.store.has_files_before(repository.id, before).await? {
                let (began, mut tx) = (Instant::now(), self.store.begin().await?);
                let current = tx.repository(&repository.key).await?;
                if current.as_ref() != Some(&repository) {
                    break;
                }
                let paths = tx.files_before(repository.id, before, EXPIRED_AT_ONCE).await?;
                let mut item_batch =
                    ItemBatch::load(&mut tx, repository.clone(), paths.clone()).await?;
                paths.iter().for_each(|path| item_batch.replica.expire(path));
                item_batch.save(&mut tx, false).await?;
                self.commit(tx).await?;
                tokio::time::sleep(began.elapsed()).await;
            }
        }
        Ok(())
    }

    /// Deletes second copies, except one that can stand in for a first that is lost.
    pub(crate) async fn settle_spares(&self, spares: Vec<String>) {
        for spare in spares {
            match self.store.twin_of(&spare).await {
                Ok(Some(first)) if self.blobs.lacks(&first).await => {
                    drop(self.store.replace_object(&first, &spare).await)
                }
                _ => self.blobs.delete(&spare).await,
            }
        }
    }

    pub(super) async fn delete_objects(&self, objects: Vec<String>) {
        for object in objects {
            self.blobs.delete(&object).await;
        }
    }

    /// A crash between storing an object and naming it, or the reverse, leaves a stray.
    pub(super) async fn sweep_strays(&self) {
        loop {
            tokio::time::sleep(STRAY_AFTER).await;
            if let Err(fault) = self.sweep().await {
                tracing::warn!(%fault, "stray blobs were not looked for");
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
