//! Pulling a file's bytes from whichever member has them. All who wait share one transfer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use reqwest::{Method, StatusCode};

use super::protocol::{Call, CallError, patiently};
use super::{Fault, Federation};
use crate::blob::{BlobError, Staged};
use crate::client::http;
use crate::event::grant::{Grant, Scope};
use crate::record::repositories::binaries::{Arrival, Claim};
use crate::replica::repository::{Member, Repository};
use crate::replica::{Content, File, Item};
use crate::repository::files::no_such_checksum;
use crate::repository::stopping;

/// How long a download waits for bytes that are still on their way.
const MOST_WAIT: Duration = Duration::from_secs(60);
/// How often a transfer looks whether its file has been replaced or deleted.
const RECHECK: Duration = Duration::from_secs(2);

pub(super) type Transfers =
    Mutex<HashMap<Claim, Shared<BoxFuture<'static, Result<(), FetchError>>>>>;

#[derive(Clone)]
pub(super) struct FetchError {
    pub(super) reason: String,
    pub(super) cause: Cause,
}

/// Of several members' answers, the greatest decides.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Cause {
    Absent,
    /// Nothing is wrong with the task itself, so it spends no retry.
    Outage,
    /// The bytes were wrong, or did not fit.
    Wasted,
}

impl From<CallError> for FetchError {
    fn from(CallError { status, reason }: CallError) -> Self {
        Self {
            reason,
            cause: if status == Some(StatusCode::NOT_FOUND) {
                Cause::Absent
            } else {
                Cause::Outage
            },
        }
    }
}

impl From<BlobError> for FetchError {
    fn from(error: BlobError) -> Self {
        Self {
            cause: if matches!(error, BlobError::Full) { Cause::Wasted } else { Cause::Outage },
            reason: error.to_string(),
        }
    }
}

/// A fault of this hub's own.
fn local(fault: impl ToString) -> FetchError {
    FetchError { reason: fault.to_string(), cause: Cause::Outage }
}

impl Federation {
    /// The object with a file's bytes, which are fetched first if they have not come yet.
    pub(crate) async fn object_of(
        self: &Arc<Self>,
        repo: i64,
        file: &File,
    ) -> Result<String, Fault> {
        let claim = Claim { repo, sha256: file.checksums.sha256.clone() };
        if let Some((object, _)) = self.store.held(&claim).await? {
            return Ok(object);
        }
        let missing = |why: &str| {
            Fault::Unavailable(format!("the file's bytes have not come to this member yet; {why}"))
        };
        match tokio::time::timeout(MOST_WAIT, self.fetch(claim.clone())).await {
            Ok(Ok(())) => Ok(self
                .store
                .held(&claim)
                .await?
                .ok_or_else(|| missing("the file has changed meanwhile"))?
                .0),
            Ok(Err(fetch_error)) => Err(missing(&fetch_error.reason)),
            Err(_) => Err(missing("they are on their way")),
        }
    }

    /// A file with this digest that the grant may read and whose bytes are here, and its repository's id.
    pub(crate) async fn find_by_digest(
        self: &Arc<Self>,
        digest: &str,
        grant: &Grant,
    ) -> Result<(i64, File), Fault> {
        for (key, item) in self.store.files_with(digest).await? {
            if let Content::File(file) = item.content
                && grant.has(Scope::Subscribe)
                && grant.covers_repo(&key)
            {
                let repo = self.repositories.find(&key).await?.id;
                if self.object_of(repo, &file).await.is_ok() {
                    return Ok((repo, file));
                }
            }
        }
        Err(no_such_checksum())
    }

    /// Fetches bytes again whose object has gone from the store, and returns the new one.
    pub(crate) async fn replace_lost(
        self: &Arc<Self>,
        repo: i64,
        file: &File,
    ) -> Result<String, Fault> {
        let sha256 = file.checksums.sha256.clone();
        tracing::error!(sha256, "a blob has gone from the store");
        match tokio::time::timeout(MOST_WAIT, self.fetch(Claim { repo, sha256 })).await {
            Ok(Ok(())) => self.object_of(repo, file).await,
            _ => Err(BlobError::Missing.into()),
        }
    }

    /// Ends well also if no file needs the bytes any more.
    pub(super) fn fetch(
        self: &Arc<Self>,
        claim: Claim,
    ) -> Shared<BoxFuture<'static, Result<(), FetchError>>> {
        let start = |claim: &Claim| {
            let (this, claim) = (self.clone(), claim.clone());
            let task = tokio::spawn(async move {
                let result = tokio::select! { result = this.fetch_now(&claim) => result, () = this.superseded(&claim) => Ok(()) };
                this.transfers.lock().remove(&claim);
                result
            });
            task.map(|joined| joined.unwrap_or_else(|_| Err(local(stopping())))).boxed().shared()
        };
        self.transfers.lock().entry(claim).or_insert_with_key(start).clone()
    }

    async fn superseded(&self, claim: &Claim) {
        loop {
            tokio::time::sleep(RECHECK).await;
            if matches!(self.store.claimant(claim).await, Ok(None)) {
                return;
            }
        }
    }

    async fn fetch_now(self: &Arc<Self>, claim: &Claim) -> Result<(), FetchError> {
        let store = &self.store;
        let found = tokio::try_join!(
            store.held(claim),
            store.claimant(claim),
            store.repository_by_id(claim.repo)
        );
        let (held, Some(item), Some(repository)) = found.map_err(local)? else { return Ok(()) };
        if let Some((object, _)) = held
            && !self.repositories.blobs.lacks(&object).await
        {
            return Ok(());
        }
        let Some(file) = item.content.file() else { return Ok(()) };

        let sources = self.sources(&repository, &item).await.map_err(local)?;
        let mut worst = None::<FetchError>;
        for source in sources {
            match self.pull(&repository, &source.url, claim, file.size).await {
                Ok(staged) => return self.admit_bytes(claim.clone(), staged).await.map_err(local),
                Err(FetchError { reason, cause })
                    if worst.as_ref().is_none_or(|it| cause > it.cause) =>
                {
                    worst = Some(FetchError { reason: format!("{}: {reason}", source.url), cause });
                }
                Err(_) => {}
            }
        }
        Err(worst.unwrap_or(FetchError {
            reason: "no other member is enabled".into(),
            cause: Cause::Absent,
        }))
    }

    /// The members to ask for an item's bytes: those that answer first, and of them its maker.
    pub(super) async fn sources<'a>(
        &self,
        repository: &'a Repository,
        item: &Item,
    ) -> Result<Vec<&'a Member>, Fault> {
        let is_enabled = |it: &&Member| repository.settings.are_enabled(&repository.url, &it.url);
        let mut sources: Vec<_> = repository.others().filter(is_enabled).collect();
        if sources.len() > 1 {
            let links = self.store.links(repository.id).await?;
            let is_down = |url| links.iter().any(|link| link.url == url && link.error.is_some());
            sources.sort_by_key(|it| (is_down(it.url.clone()), it.url != item.version.member));
        }
        Ok(sources)
    }

    async fn pull(
        &self,
        repository: &Repository,
        source: &str,
        claim: &Claim,
        size: u64,
    ) -> Result<Staged, FetchError> {
        let name = format!("{:x}-{}", claim.repo, claim.sha256);
        let mut staging =
            self.repositories.blobs.begin_transfer(&name, size).await.map_err(local)?;
        let from = staging.size();
        if from < size {
            let call = Call {
                from: repository,
                to: source,
                method: Method::GET,
                route: &["blobs", &claim.sha256],
            };
            let resume = |it: reqwest::RequestBuilder| {
                if from > 0 { it.header("range", format!("bytes={from}-")) } else { it }
            };
            let mut response = self.call(call, resume, &[]).await?;
            // A proxy may have dropped the range.
            let mut skip = if response.status() == StatusCode::PARTIAL_CONTENT { 0 } else { from };
            while staging.size() <= size {
                let chunk =
                    match patiently(async { response.chunk().await.map_err(http::describe) }).await
                    {
                        Ok(Some(chunk)) => chunk,
                        Ok(None) => break,
                        Err(error) => {
                            staging.suspend().await;
                            return Err(error.into());
                        }
                    };
                let skipped = skip.min(chunk.len() as u64);
                skip -= skipped;
                staging = staging.add(&chunk[skipped as usize..]).await?;
            }
        }
        let staged = staging.finish().await?;
        match staged.file.checksums.sha256 == claim.sha256 && staged.file.size == size {
            true => Ok(staged),
            false => Err(FetchError {
                reason: "its bytes do not match the file's checksum".into(),
                cause: Cause::Wasted,
            }),
        }
    }

    pub(super) async fn admit_bytes(
        self: &Arc<Self>,
        claim: Claim,
        staged: Staged,
    ) -> Result<(), Fault> {
        let (size, this) = (staged.file.size, self.clone());
        let arrival = Arrival { claim, size, object: self.repositories.blobs.keep(staged).await? };
        let work = |arrivals: Vec<Arrival>| async move {
            let commit = async {
                let mut tx = this.store.begin().await?;
                let spare = tx.hold(&arrivals).await?;
                tx.commit().await?;
                this.fetched_bytes.fetch_add(arrivals.iter().map(|it| it.size).sum(), Relaxed);
                this.repositories.settle_spares(spare).await;
                Ok(())
            };
            vec![commit.await; arrivals.len()]
        };
        self.arrivals.submit(arrival, work).await.ok_or_else(stopping)?
    }
}
