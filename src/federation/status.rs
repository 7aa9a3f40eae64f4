//! How each link is doing. It is read from the record, so every hub of a site says the same.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fault, Federation, millis};
use crate::event::Text;
use crate::record::repositories::binaries::TaskCounts;
use crate::record::repositories::queue::Depth;
use crate::replica::link::{Link, SyncProgress};
use crate::replica::repository::{Mode, Priority, Repository};

pub(crate) const FULL_SYNC_RUNNING: &str = "FULL_SYNC_RUNNING";
pub(crate) const STATES: [&str; 7] =
    ["HEALTHY", "DELAYED", "NOT_AVAILABLE", "ERROR", "PENDING_FS", FULL_SYNC_RUNNING, "DISABLED"];

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FederationStatus {
    /// Whether `federation.secret` is set.
    pub(crate) enabled: bool,
    pub(crate) public_url: String,
    /// The federated ones.
    pub(crate) repositories: Vec<RepositoryStatus>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RepositoryStatus {
    pub(crate) key: Text,
    pub(crate) priority: Priority,
    pub(crate) mode: Mode,
    pub(crate) files: u64,
    pub(crate) binary_tasks: TaskCounts,
    /// The others.
    pub(crate) members: Vec<LinkStatus>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LinkStatus {
    pub(crate) url: Text,
    pub(crate) mode: Mode,
    pub(crate) enabled: bool,
    /// HEALTHY, DELAYED, NOT_AVAILABLE, ERROR, PENDING_FS, FULL_SYNC_RUNNING or DISABLED.
    pub(crate) status: String,
    /// The age of the oldest change that is queued.
    pub(crate) lag_ms: i64,
    pub(crate) queued: i64,
    pub(crate) parked: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// While one runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) full_sync: Option<SyncProgress>,
    #[serde(skip)]
    pub(crate) depth: Depth,
}

impl Federation {
    /// Without `counts_files`, it reads only what is outstanding.
    pub(crate) async fn status(
        &self,
        is_shown: impl Fn(&str) -> bool,
        counts_files: bool,
    ) -> Result<FederationStatus, Fault> {
        let mut repositories = Vec::new();
        for repository in self.store.repositories().await? {
            if repository.is_federated() && is_shown(&repository.key) {
                repositories.push(self.status_of(&repository, counts_files).await?);
            }
        }
        let public_url = self.setup.public_url.as_str().trim_end_matches('/').into();
        Ok(FederationStatus { enabled: self.is_on(), public_url, repositories })
    }

    pub(crate) async fn status_of(
        &self,
        repository: &Repository,
        counts_files: bool,
    ) -> Result<RepositoryStatus, Fault> {
        let (now, mut members) = (self.store.site().await?.now, Vec::new());
        for link in self.chosen_links(repository, None).await? {
            let depth = self.store.depth(link.id).await?;
            members.push(self.link_status(repository, link, depth, now));
        }
        members.sort_by(|one, other| one.url.cmp(&other.url));
        Ok(RepositoryStatus {
            key: repository.key.clone(),
            priority: repository.settings.priority,
            mode: repository.mode(),
            files: if counts_files { self.store.count_items(repository.id).await?.1 } else { 0 },
            binary_tasks: self.store.count_tasks(repository.id).await?,
            members,
        })
    }

    fn link_status(
        &self,
        repository: &Repository,
        link: Link,
        depth: Depth,
        now: i64,
    ) -> LinkStatus {
        let enabled = repository.settings.are_enabled(&repository.url, &link.url);
        let error =
            link.error.or_else(|| (!self.is_on()).then(|| "federation.secret is not set".into()));
        let is_syncing = link.syncs.is_due() || link.syncs_back.is_due() || depth.syncs > 0;
        let lag_ms = depth.oldest.map_or(0, |oldest| (now - oldest).max(0));
        let status = match () {
            () if !enabled => "DISABLED",
            () if link.lapses.is_due() && (!is_syncing || error.is_some()) => "PENDING_FS",
            () if error.is_some() => "NOT_AVAILABLE",
            () if is_syncing => FULL_SYNC_RUNNING,
            () if depth.parked > 0 => "ERROR",
            () if lag_ms > millis(self.setup.options.retention) / 2 => "DELAYED",
            () => "HEALTHY",
        };
        LinkStatus {
            mode: repository
                .settings
                .member(&link.url)
                .map(|member| member.mode)
                .unwrap_or_default(),
            url: link.url,
            enabled,
            status: status.into(),
            lag_ms,
            queued: depth.queued(),
            parked: depth.parked,
            error,
            full_sync: link.progress.filter(|_| is_syncing),
            depth,
        }
    }
}
