//! How each link is doing. It is read from the record, so every hub of a site says the same.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fault, Federation, millis};
use crate::event::{Text, Timestamp};
use crate::record::repositories::binaries::TaskCounts;
use crate::record::repositories::queue::Depth;
use crate::replica::link::{Link, SyncProgress, SyncResult};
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
    /// How many are listed. The latest thousand are kept.
    #[serde(default)]
    pub(crate) conflicts: i64,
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
    /// Whether one runs, or has been asked for and waits for the member.
    #[serde(default)]
    pub(crate) full_sync_pending: bool,
    /// The last that has ended, from this site to the member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_full_sync: Option<SyncResult>,
    /// The same from the member to this site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_full_sync_back: Option<SyncResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_heard_at: Option<Timestamp>,
    /// Of the changes that are queued, those that the member has rejected so far.
    #[serde(default)]
    pub(crate) rejected: i64,
    /// Why it is not HEALTHY, for a person to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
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
            members.push(self.link_status(repository, link, now).await?);
        }
        members.sort_by(|one, other| one.url.cmp(&other.url));
        Ok(RepositoryStatus {
            key: repository.key.clone(),
            priority: repository.settings.priority,
            mode: repository.mode(),
            files: if counts_files { self.store.count_items(repository.id).await?.1 } else { 0 },
            binary_tasks: self.store.count_tasks(repository.id).await?,
            conflicts: self.store.count_conflicts(repository.id).await?,
            members,
        })
    }

    async fn link_status(
        &self,
        repository: &Repository,
        link: Link,
        now: i64,
    ) -> Result<LinkStatus, Fault> {
        let depth = self.store.depth(link.id).await?;
        let refused = depth.parked + depth.rejected;
        let rejection = if refused > 0 { self.store.a_rejection(link.id).await? } else { None };
        let enabled = repository.settings.are_enabled(&repository.url, &link.url);
        let error =
            link.error.or_else(|| (!self.is_on()).then(|| "federation.secret is not set".into()));
        let is_syncing = link.syncs.is_due()
            || link.syncs_back.is_due()
            || depth.syncs > 0
            || link.sync_started_at.is_some();
        let lag_ms = depth.oldest.map_or(0, |oldest| (now - oldest).max(0));
        let (status, reason) = match (&error, rejection) {
            _ if !enabled => ("DISABLED", "This member or that one is disabled.".into()),
            _ if link.lapses.is_due() && (!is_syncing || error.is_some()) => {
                let obstacle = error.iter().map(|why| format!(" It waits for the member: {why}"));
                (
                    "PENDING_FS",
                    "Changes were missed, so a Full Sync is needed.".to_owned()
                        + &obstacle.collect::<String>(),
                )
            }
            (Some(why), _) => {
                ("NOT_AVAILABLE", format!("Nothing can be sent to the member: {why}"))
            }
            _ if is_syncing => (FULL_SYNC_RUNNING, "A Full Sync is running.".into()),
            (_, Some((path, why))) => {
                let others =
                    if refused > 1 { format!(" and {} more", refused - 1) } else { String::new() };
                ("ERROR", format!("The member rejects {path:?}{others}: {why}"))
            }
            _ if lag_ms > millis(self.setup.options.retention) / 2 => {
                ("DELAYED", "A change has waited for half of federation.retention.".into())
            }
            _ => ("HEALTHY", String::new()),
        };
        Ok(LinkStatus {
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
            full_sync_pending: is_syncing,
            last_full_sync: link.last_sync,
            last_full_sync_back: link.last_sync_back,
            last_heard_at: self.store.heard_at(link.id).await?.map(Timestamp::from_millis),
            rejected: depth.rejected,
            reason: Some(reason).filter(|it| !it.is_empty()),
            depth,
        })
    }
}
