//! Repositories of files, and their federation. The rules are in [`crate::replica`]; this is what
//! carries them out.
//!
//! - [`files`], [`folders`] and [`membership`] make local changes. Each commits with its event and
//!   with its place in every member's queue.
//! - The site's [`leader`] runs a [`sender`] for each link, and the [`tasks`] that [`fetch`] bytes.
//! - Any hub can [`receive`] what a member sends.

mod batcher;
mod collector;
mod control;
mod fetch;
pub(crate) mod files;
pub(crate) mod folders;
mod full_sync;
mod leader;
pub(crate) mod membership;
mod options;
pub(crate) mod protocol;
mod receive;
mod sender;
pub(crate) mod status;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

pub(crate) use options::{Options, Setup};

use self::batcher::Batcher;
use crate::SetupError;
use crate::blob::{BlobError, Blobs};
use crate::event::Text;
use crate::record::repositories::binaries::Arrival;
use crate::record::{Store, StoreError, Transaction};
use crate::replica::repository::{Mode, Repository};
use crate::replica::{Author, Signature};

pub(crate) struct Federation {
    pub(crate) store: Store,
    pub(crate) blobs: Blobs,
    pub(crate) setup: Setup,
    pub(crate) sent_changes: AtomicU64,
    pub(crate) fetched_bytes: AtomicU64,
    http: reqwest::Client,
    /// Changes when there may be new work.
    stirred: watch::Sender<()>,
    deploys: Batcher<files::Deploy, Result<crate::replica::Item, Fault>>,
    arrivals: Batcher<Arrival, Result<(), Fault>>,
    transfers: fetch::Transfers,
    precedence: sender::Precedence,
    downloads: Mutex<HashMap<(i64, Text), i64>>,
    /// The database's clock when this hub started.
    started: (i64, Instant),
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

fn no_repository(key: &str) -> Fault {
    Fault::NotFound(format!("there is no repository {key:?}"))
}

/// Clients look for these very words.
pub(crate) fn no_item() -> Fault {
    Fault::NotFound("Unable to find item".into())
}

fn millis(duration: Duration) -> i64 {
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

fn author(repository: &Repository, tx: &Transaction, by: Option<&Text>) -> Author {
    Author { member: repository.url.clone(), signature: Signature { at: tx.now, by: by.cloned() } }
}

impl Federation {
    pub(crate) async fn open(store: Store, setup: Setup) -> Result<Arc<Self>, SetupError> {
        let site = store.site().await.map_err(SetupError::record)?;
        let (artifacts, data_dir) = (setup.artifacts.clone(), setup.data_dir.clone());
        let open = tokio::task::spawn_blocking(move || {
            Ok::<_, SetupError>((
                Blobs::open(&artifacts, &data_dir, site.id)?,
                crate::client::http::client()?,
            ))
        });
        let (blobs, http) =
            open.await.map_err(|error| SetupError::io("open the blobs")(error.into()))??;
        Ok(Arc::new(Self {
            store,
            blobs,
            setup,
            http,
            sent_changes: AtomicU64::new(0),
            fetched_bytes: AtomicU64::new(0),
            stirred: watch::Sender::new(()),
            deploys: Batcher::default(),
            arrivals: Batcher::default(),
            transfers: Default::default(),
            precedence: Default::default(),
            downloads: Mutex::default(),
            started: (site.now, Instant::now()),
        }))
    }

    /// All the work in the background. It never ends.
    pub(crate) async fn run(self: Arc<Self>) {
        tokio::join!(
            self.lead_when_due(),
            self.collect(),
            self.sweep_strays(),
            self.save_download_counts()
        );
    }

    pub(crate) fn is_on(&self) -> bool {
        self.setup.options.secret.is_some()
    }

    pub(crate) async fn repository(&self, key: &str) -> Result<Repository, Fault> {
        crate::replica::path::check_key(key).map_err(|_| no_repository(key))?;
        self.store.repository(key).await?.ok_or_else(|| no_repository(key))
    }

    async fn commit(&self, tx: Transaction) -> Result<(), Fault> {
        tx.commit().await?;
        self.stirred.send_replace(());
        Ok(())
    }

    /// The time, without any jump ahead that the clock has made since this hub started.
    fn steady(&self, now_ms: i64) -> i64 {
        now_ms.min(self.started.0 + millis(self.started.1.elapsed()))
    }
}
