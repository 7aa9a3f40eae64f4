//! Creating, changing and deleting repositories, and keeping their links as their settings say.

use super::{Fault, Federation};
use crate::event::{EventType, Text};
use crate::record::Transaction;
use crate::record::repositories::random_id;
use crate::replica::link::Link;
use crate::replica::path::check_key;
use crate::replica::repository::{Member, Mode, Priority, Repository, member_url, split_url};
use crate::repository::no_repository;

/// What an admin gives. Anything that is `None` stays as it is.
#[derive(Default)]
pub(crate) struct Edit {
    pub(crate) is_federated: Option<bool>,
    pub(crate) description: Option<String>,
    pub(crate) priority: Option<Priority>,
    pub(crate) members: Option<Vec<MemberEdit>>,
    /// Zero removes it, as it does the next.
    pub(crate) quota_bytes: Option<u64>,
    pub(crate) expire_after_seconds: Option<u64>,
}

pub(crate) struct MemberEdit {
    pub(crate) url: Text,
    pub(crate) mode: Option<Mode>,
    pub(crate) enabled: Option<bool>,
}

impl Federation {
    pub(crate) async fn create_repository(
        &self,
        key: &str,
        edit: Edit,
    ) -> Result<Repository, Fault> {
        check_key(key).map_err(Fault::Invalid)?;
        let mut tx = self.store.begin().await?;
        if tx.repository(key).await?.is_some() {
            return Err(Fault::Invalid(format!("the repository {key:?} already exists")));
        }
        let mut repository = Repository {
            id: random_id(),
            key: key.into(),
            created_at: tx.now,
            ..Repository::default()
        };
        self.apply(&mut repository, edit, tx.now)?;
        save(&mut tx, &repository, EventType::RepositoryCreated).await?;
        self.repositories.commit(tx).await.map(|()| repository)
    }

    pub(crate) async fn update_repository(
        &self,
        key: &str,
        edit: Edit,
    ) -> Result<Repository, Fault> {
        let mut tx = self.store.begin().await?;
        let mut repository = tx.repository(key).await?.ok_or_else(|| no_repository(key))?;
        self.apply(&mut repository, edit, tx.now)?;
        save(&mut tx, &repository, EventType::RepositoryUpdated).await?;
        self.repositories.commit(tx).await.map(|()| repository)
    }

    /// It leaves no tombstone for any file. The other members only learn that this one has left.
    pub(crate) async fn delete_repository(&self, key: &str) -> Result<(), Fault> {
        let mut tx = self.store.begin().await?;
        let mut repository = tx.repository(key).await?.ok_or_else(|| no_repository(key))?;
        let own = repository.url.clone();
        repository.left = Some(repository.settings.member(&own).map_or(0, |member| member.joined));
        repository.drop_member(&own);
        save(&mut tx, &repository, EventType::RepositoryDeleted).await?;
        self.repositories.commit(tx).await
    }

    fn apply(&self, repository: &mut Repository, edit: Edit, now: i64) -> Result<(), Fault> {
        let public = member_url(&self.setup.public_url, &repository.key);
        let is_named_so = edit.members.iter().flatten().any(|member| member.url == public);
        if !repository.is_federated() || is_named_so {
            repository.url = public;
        }
        let (own, settings) = (&repository.url, &mut repository.settings);
        settings.version = settings.version.next(now, own);
        settings.description =
            edit.description.unwrap_or(std::mem::take(&mut settings.description));
        settings.priority = edit.priority.unwrap_or(settings.priority);
        settings.quota_bytes = edit.quota_bytes.or(settings.quota_bytes).filter(|&it| it > 0);
        settings.expire_after_seconds =
            edit.expire_after_seconds.or(settings.expire_after_seconds).filter(|&it| it > 0);

        let others_named = edit.members.iter().flatten().any(|member| member.url != *own);
        match edit.is_federated.unwrap_or(settings.federation.is_some()) {
            true if !self.is_on() => {
                return Err(Fault::Invalid(
                    "federation is off, since federation.secret is not set".into(),
                ));
            }
            true => drop(settings.federation.get_or_insert_with(random_id)),
            false if settings.members.len() > 1 => {
                return Err(Fault::Invalid(
                    "take this one out of `members` at another site, before its `rclass` becomes local".into(),
                ));
            }
            false if others_named => {
                return Err(Fault::Invalid("`members` needs the `rclass` federated".into()));
            }
            false => {
                (settings.federation, settings.members) = (None, Vec::new());
                return settings.check().map_err(Fault::Invalid);
            }
        }
        if edit.members.is_some() || settings.members.is_empty() {
            let mut named = edit.members.unwrap_or_default();
            if named.iter().all(|member| member.url != *own) {
                named.insert(0, MemberEdit { url: own.clone(), mode: None, enabled: None });
            }
            let member = |MemberEdit { url, mode, enabled }| {
                let new = Member {
                    url,
                    mode: Mode::default(),
                    enabled: true,
                    joined: settings.version.clock,
                };
                let known = settings.member(&new.url).cloned().unwrap_or(new);
                Member {
                    mode: mode.unwrap_or(known.mode),
                    enabled: enabled.unwrap_or(known.enabled),
                    ..known
                }
            };
            settings.members = named.into_iter().map(member).collect();
        }
        if self.setup.options.public_url.is_none()
            && is_loopback(own)
            && settings.members.iter().any(|member| !is_loopback(&member.url))
        {
            return Err(Fault::Invalid(
                "set federation.public_url to the address at which the members reach this hub"
                    .into(),
            ));
        }
        settings.check().map_err(Fault::Invalid)
    }
}

fn is_loopback(member: &str) -> bool {
    split_url(member).is_some_and(|(hub, _)| match hub.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(url::Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        name => name == Some(url::Host::Domain("localhost")),
    })
}

/// Saves a repository, with a link to each member. One that begins to carry files begins with a
/// Full Sync, which is what fills a new member.
pub(super) async fn save(
    tx: &mut Transaction,
    repository: &Repository,
    kind: EventType,
) -> Result<(), Fault> {
    tx.save_repository(repository, kind).await?;
    let (mut links, settings) = (tx.links(repository.id).await?, &repository.settings);
    for member in repository.others() {
        if repository.left.is_none() && links.iter().all(|link| link.url != member.url) {
            links.push(Link { id: random_id(), url: member.url.clone(), ..Link::default() });
        }
    }
    for mut link in links {
        let carries_files = settings.lets_files_go(&repository.url, &link.url);
        match (link.carries_files, carries_files) {
            (false, true) => link.syncs.asked += 1,
            (true, false) => tx.clear_queue(link.id).await?,
            _ => {}
        }
        let are_parted = repository.left.is_some() || settings.member(&link.url).is_none();
        (link.carries_files, link.parted_at) =
            (carries_files, are_parted.then(|| link.parted_at.unwrap_or(tx.now)));
        // One that stands alone now has nothing to tell, and only its maker tells of a removal.
        let is_pointless = !repository.is_federated()
            || are_parted
                && settings.version.member != repository.url
                && link.parted_at == Some(tx.now);
        match is_pointless || link.url == repository.url {
            true => tx.delete_link(link.id).await?,
            false => tx.save_link(repository.id, &link).await?,
        }
    }
    Ok(())
}
