//! Keeping a repository the same at every site. The rules are in [`crate::replica`], and
//! [`crate::repository`] queues each local change.
//!
//! - [`membership`] says who the members are.
//! - The site's [`leader`] runs a [`sender`] for each link, and the [`tasks`] that [`fetch`] bytes.
//! - Any hub can [`receive`] what a member sends.

pub(crate) mod bundle;
mod control;
mod fetch;
mod full_sync;
mod leader;
pub(crate) mod membership;
mod options;
pub(crate) mod protocol;
mod receive;
mod sender;
pub(crate) mod status;
mod tasks;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

pub(crate) use options::{Options, Setup};

use crate::SetupError;
use crate::queue::batcher::Batcher;
use crate::record::Store;
use crate::record::repositories::binaries::Arrival;
use crate::repository::{Fault, Repositories, millis};

pub(crate) struct Federation {
    pub(crate) repositories: Arc<Repositories>,
    pub(crate) setup: Setup,
    pub(crate) sent_changes: AtomicU64,
    pub(crate) fetched_bytes: AtomicU64,
    store: Store,
    http: reqwest::Client,
    arrivals: Batcher<Arrival, Result<(), Fault>>,
    transfers: fetch::Transfers,
    precedence: sender::Precedence,
    /// The database's clock when this hub started.
    started: (i64, Instant),
}

impl Federation {
    pub(crate) async fn open(
        repositories: Arc<Repositories>,
        setup: Setup,
    ) -> Result<Arc<Self>, SetupError> {
        let store = repositories.store.clone();
        let now = store.site().await.map_err(SetupError::record)?.now;
        // It reads the system's certificates.
        let http = tokio::task::spawn_blocking(crate::client::http::client).await;
        Ok(Arc::new(Self {
            repositories,
            setup,
            store,
            http: http.map_err(|error| SetupError::io("read certificates")(error.into()))??,
            sent_changes: AtomicU64::new(0),
            fetched_bytes: AtomicU64::new(0),
            arrivals: Batcher::default(),
            transfers: Default::default(),
            precedence: Default::default(),
            started: (now, Instant::now()),
        }))
    }

    /// All the work in the background. It never ends.
    pub(crate) async fn run(self: Arc<Self>) {
        self.lead_when_due().await;
        std::future::pending().await
    }

    pub(crate) fn is_on(&self) -> bool {
        self.setup.options.secret.is_some()
    }

    /// The time, without any jump ahead that the clock has made since this hub started.
    fn steady(&self, now_ms: i64) -> i64 {
        now_ms.min(self.started.0 + millis(self.started.1.elapsed()))
    }
}
