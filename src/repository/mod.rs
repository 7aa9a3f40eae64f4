//! One site's repositories: files, folders and their properties. The rules are in
//! [`crate::replica`]. Each change commits with its event, and with its place in the queue of every
//! member, which [`crate::federation`] empties.

pub(crate) mod archive;
mod collector;
pub(crate) mod condition;
pub(crate) mod files;
pub(crate) mod folders;
pub(crate) mod publication;
pub(crate) mod search;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::SetupError;
use crate::blob::{self, BlobError, Blobs};
use crate::event::Text;
use crate::queue::batcher::Batcher;
use crate::record::{Store, StoreError, Transaction};
use crate::replica::Item;
use crate::replica::repository::{Mode, Repository};

pub(crate) struct Options {
    pub(crate) artifacts: blob::Options,
    pub(crate) data_dir: PathBuf,
    /// Of one file.
    pub(crate) most_bytes: u64,
    /// A delete that no member need hear of takes its create out of the queues.
    pub(crate) cancel_create_delete: bool,
}

pub(crate) struct Repositories {
    pub(crate) store: Store,
    pub(crate) blobs: Blobs,
    pub(crate) options: Options,
    /// Changes when there may be something new to send.
    pub(crate) changed: watch::Sender<()>,
    deploys: Batcher<files::Deploy, Result<Item, Fault>>,
    downloads: Mutex<HashMap<(i64, Text), i64>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("the path is not as the request's {0} header requires")]
    Condition(&'static str),
    #[error("the repository would be over its quota of {0} bytes (quotaBytes)")]
    OverQuota(u64),
    /// The repository was deleted, and so has left its federation.
    #[error("the repository has left the federation")]
    Left,
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Blob(#[from] BlobError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) fn no_repository(key: &str) -> Fault {
    Fault::NotFound(format!("there is no repository {key:?}"))
}

/// Clients look for these very words.
pub(crate) fn no_item() -> Fault {
    Fault::NotFound("Unable to find item".into())
}

pub(crate) fn stopping() -> Fault {
    Fault::Unavailable("the hub is stopping".into())
}

pub(crate) fn millis(duration: std::time::Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX / 2)
}

pub(crate) fn check_writable(repository: &Repository) -> Result<(), Fault> {
    let refusal = || {
        Fault::Forbidden(format!(
            "{} is a receiver here, so it takes no local change",
            repository.key
        ))
    };
    (repository.mode() != Mode::Receiver).then_some(()).ok_or_else(refusal)
}

async fn writable(tx: &mut Transaction, key: &str) -> Result<Repository, Fault> {
    let repository = tx.repository(key).await?.ok_or_else(|| no_repository(key))?;
    check_writable(&repository).map(|()| repository)
}

/// A change that adds nothing is allowed even over the quota, since it may be the way back under it.
fn check_quota(repository: &Repository, used: i64, growth: i64) -> Result<(), Fault> {
    match repository.settings.quota_bytes {
        Some(quota) if growth > 0 && used.saturating_add(growth).unsigned_abs() > quota => {
            Err(Fault::OverQuota(quota))
        }
        _ => Ok(()),
    }
}

impl Repositories {
    pub(crate) async fn open(store: Store, options: Options) -> Result<Arc<Self>, SetupError> {
        let site = store.site().await.map_err(SetupError::record)?;
        let (artifacts, data_dir) = (options.artifacts.clone(), options.data_dir.clone());
        let open = tokio::task::spawn_blocking(move || Blobs::open(&artifacts, &data_dir, site.id));
        let blobs =
            open.await.map_err(|error| SetupError::io("open the blobs")(error.into()))??;
        Ok(Arc::new(Self {
            store,
            blobs,
            options,
            changed: watch::Sender::new(()),
            deploys: Batcher::default(),
            downloads: Mutex::default(),
        }))
    }

    /// All the work in the background. It never ends.
    pub(crate) async fn run(self: Arc<Self>) {
        tokio::join!(self.collect(), self.sweep_strays(), self.save_download_counts());
    }

    pub(crate) async fn find(&self, key: &str) -> Result<Repository, Fault> {
        crate::replica::path::check_key(key).map_err(|_| no_repository(key))?;
        self.store.repository(key).await?.ok_or_else(|| no_repository(key))
    }

    pub(crate) async fn commit(&self, tx: Transaction) -> Result<(), Fault> {
        tx.commit().await?;
        self.changed.send_replace(());
        Ok(())
    }
}
