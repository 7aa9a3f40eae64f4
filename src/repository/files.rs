//! Deploying one file or folder, and counting downloads.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::condition::Condition;
use super::{Fault, Repositories, check_quota, stopping, writable};
use crate::blob::Staged;
use crate::event::{Properties, Text};
use crate::record::Transaction;
use crate::record::repositories::ItemBatch;
use crate::record::repositories::binaries::{Arrival, Claim};
use crate::replica::repository::Repository;
use crate::replica::{Content, File, Item};

const COUNT_INTERVAL: Duration = Duration::from_millis(500);
const MOST_UNSAVED_COUNTS: usize = 20_000;

#[derive(Default)]
pub(crate) struct Target {
    pub(crate) key: Text,
    pub(crate) path: Text,
    pub(crate) properties: Properties,
    pub(crate) by: Option<Text>,
    pub(crate) condition: Condition,
}

pub(super) struct Deploy {
    target: Target,
    content: Content,
    bytes: Bytes,
}

enum Bytes {
    None,
    InObject(String),
    HeldBy(i64),
}

impl Repositories {
    pub(crate) async fn deploy(
        self: &Arc<Self>,
        target: Target,
        staged: Staged,
    ) -> Result<Item, Fault> {
        let content = Content::File(staged.file.clone());
        let bytes = Bytes::InObject(self.blobs.keep(staged).await?);
        self.submit(Deploy { target, content, bytes }).await
    }

    pub(crate) async fn make_folder(self: &Arc<Self>, target: Target) -> Result<Item, Fault> {
        self.submit(Deploy { target, content: Content::Folder, bytes: Bytes::None }).await
    }

    /// Refuses before its bytes are read what [`Self::deploy`] would refuse after.
    pub(crate) async fn check_ahead(
        &self,
        repository: &Repository,
        target: &Target,
        size: u64,
    ) -> Result<(), Fault> {
        if repository.settings.quota_bytes.is_none() {
            return Ok(());
        }
        let old = self.store.live_item(repository.id, &target.path).await?;
        let growth =
            size.cast_signed().saturating_sub(old.map_or(0, |(it, _)| it.size().cast_signed()));
        check_quota(repository, self.store.used_bytes(repository.id).await?, growth)
    }

    /// Deploys bytes that the repository `holder` has.
    pub(crate) async fn deploy_known(
        self: &Arc<Self>,
        target: Target,
        holder: i64,
        file: File,
    ) -> Result<Item, Fault> {
        self.submit(Deploy { target, content: Content::File(file), bytes: Bytes::HeldBy(holder) })
            .await
    }

    async fn submit(self: &Arc<Self>, deploy: Deploy) -> Result<Item, Fault> {
        let this = self.clone();
        let work = |deploys: Vec<Deploy>| async move {
            let mut answers: Vec<_> = deploys.iter().map(|_| Err(stopping())).collect();
            match this.deploy_all(&deploys, &mut answers).await {
                Ok(spare) => this.settle_spares(spare).await,
                // The commit may have happened, so the objects are left to the sweep of strays.
                Err(fault) => answers.fill(Err(fault)),
            }
            answers
        };
        self.deploys.submit(deploy, work).await.ok_or_else(stopping)?
    }

    /// Returns the objects that turned out not to be needed.
    async fn deploy_all(
        &self,
        deploys: &[Deploy],
        answers: &mut [Result<Item, Fault>],
    ) -> Result<Vec<String>, Fault> {
        let (mut tx, mut spare) = (self.store.begin().await?, Vec::new());
        let keys: BTreeSet<Text> = deploys.iter().map(|deploy| deploy.target.key.clone()).collect();
        for key in keys {
            let own: Vec<_> =
                (0..deploys.len()).filter(|&index| deploys[index].target.key == key).collect();
            let repository = match writable(&mut tx, &key).await {
                Ok(repository) => repository,
                Err(fault @ Fault::Store(_)) => return Err(fault),
                Err(fault) => {
                    own.iter().for_each(|&index| answers[index] = Err(fault.clone()));
                    continue;
                }
            };
            let used = tx.used_bytes(repository.id).await?;
            let paths = own.iter().map(|&index| deploys[index].target.path.clone()).collect();
            let (mut item_batch, mut arrivals) =
                (ItemBatch::load(&mut tx, repository, paths).await?, Vec::new());
            for index in own {
                answers[index] =
                    match place(&mut tx, &mut item_batch, used, &deploys[index], &mut arrivals)
                        .await
                    {
                        Err(fault @ Fault::Store(_)) => return Err(fault),
                        answer => answer,
                    };
            }
            spare.extend(tx.hold(&arrivals).await?);
            item_batch.save(&mut tx, self.options.cancel_create_delete).await?;
        }
        self.commit(tx).await?;
        for (deploy, answer) in deploys.iter().zip(answers) {
            if let (Bytes::InObject(object), Err(_)) = (&deploy.bytes, answer) {
                spare.push(object.clone());
            }
        }
        Ok(spare)
    }

    pub(crate) fn count_download(&self, repo: i64, path: &Text) {
        let mut counts = self.downloads.lock();
        if counts.len() < MOST_UNSAVED_COUNTS {
            *counts.entry((repo, path.clone())).or_default() += 1;
        }
    }

    /// A download waits for no commit, so the counts are best effort.
    pub(super) async fn save_download_counts(&self) {
        loop {
            tokio::time::sleep(COUNT_INTERVAL).await;
            let counts: Vec<_> = std::mem::take(&mut *self.downloads.lock()).into_iter().collect();
            if !counts.is_empty()
                && let Err(error) = self.store.count_downloads(counts).await
            {
                tracing::debug!(%error, "downloads were not counted");
            }
        }
    }
}

pub(crate) fn no_such_checksum() -> Fault {
    Fault::NotFound("no file that the token may read has this checksum".into())
}

async fn place(
    tx: &mut Transaction,
    item_batch: &mut ItemBatch,
    used: i64,
    deploy: &Deploy,
    arrivals: &mut Vec<Arrival>,
) -> Result<Item, Fault> {
    let (Deploy { target, content, bytes }, replica) = (deploy, &mut item_batch.replica);
    replica.check_room(&target.path, content).map_err(Fault::Conflict)?;
    target.condition.check_at(replica, &target.path)?;
    if let Content::File(File { checksums, size }) = content {
        let old_size = replica.live(&target.path).map_or(0, Item::size);
        check_quota(
            &item_batch.repository,
            used + replica.growth(),
            size.cast_signed() - old_size.cast_signed(),
        )?;
        let claim = Claim { repo: item_batch.repository.id, sha256: checksums.sha256.clone() };
        match bytes {
            Bytes::InObject(object) => {
                arrivals.push(Arrival { claim, size: *size, object: object.clone() })
            }
            Bytes::HeldBy(holder)
                if !tx.held_among(*holder, vec![claim.sha256.clone()]).await?.is_empty() =>
            {
                tx.grant([(claim, *size)].into()).await?;
            }
            _ => return Err(no_such_checksum()),
        }
    }
    let author = item_batch.repository.author(tx.now, target.by.as_ref());
    let is_made_already = *content == Content::Folder
        && target.properties.is_empty()
        && replica.live(&target.path).is_some();
    if !is_made_already {
        replica.write(&target.path, content.clone(), target.properties.clone(), &author);
    }
    replica.live(&target.path).cloned().ok_or_else(super::no_item)
}
