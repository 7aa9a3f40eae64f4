//! What an operator can ask of a federated repository.

use super::{Fault, Federation};
use crate::event::Text;
use crate::replica::Version;
use crate::replica::link::Link;
use crate::replica::repository::Repository;

impl Federation {
    /// All the links to members, or the one to this member.
    pub(crate) async fn chosen_links(
        &self,
        repository: &Repository,
        member: Option<&str>,
    ) -> Result<Vec<Link>, Fault> {
        let key = &repository.key;
        if !repository.is_federated() {
            return Err(Fault::Invalid(format!("{key} is not federated")));
        }
        let mut links = self.store.links(repository.id).await?;
        links.retain(|link| {
            link.parted_at.is_none()
                && member.is_none_or(|url| url.trim_end_matches('/') == &*link.url)
        });
        match member {
            Some(url) if links.is_empty() => {
                Err(Fault::Invalid(format!("{url:?} is not another member of {key}")))
            }
            _ => Ok(links),
        }
    }

    async fn change_links(
        &self,
        repository: &Repository,
        member: Option<&str>,
        change: impl Fn(&mut Link),
    ) -> Result<(), Fault> {
        let chosen = self.chosen_links(repository, member).await?;
        let mut tx = self.store.begin().await?;
        for mut link in tx.links(repository.id).await? {
            if chosen.iter().any(|it| it.id == link.id) {
                change(&mut link);
                tx.save_link(repository.id, &link).await?;
            }
        }
        tx.revise().await?;
        self.repositories.commit(tx).await
    }

    pub(crate) async fn begin_full_sync(
        &self,
        repository: &Repository,
        member: Option<&str>,
    ) -> Result<(), Fault> {
        let begin = |link: &mut Link| {
            link.ask_for_sync_both_ways();
            (link.progress, link.sync_started_at) = (None, None);
        };
        self.change_links(repository, member, begin).await
    }

    /// The first paths that a Full Sync would carry, and how many changes it would send in all.
    pub(crate) async fn try_full_sync(
        &self,
        repository: &Repository,
        member: Option<&str>,
    ) -> Result<(Vec<Text>, usize), Fault> {
        let (mut paths, mut count) = (std::collections::BTreeSet::new(), 0);
        for link in self.chosen_links(repository, member).await? {
            let found = self.differences(repository, &link).await?;
            paths.extend(found.0);
            count += found.1;
        }
        Ok((paths.into_iter().collect(), count))
    }

    pub(crate) async fn resend_settings(&self, repository: &Repository) -> Result<(), Fault> {
        self.change_links(repository, None, |link| link.settings_sent = Version::default()).await
    }

    pub(crate) async fn retry_parked(&self, repository: &Repository) -> Result<(), Fault> {
        let mut tx = self.store.begin().await?;
        for link in tx.links(repository.id).await? {
            tx.unpark(link.id).await?;
        }
        tx.revise().await?;
        self.repositories.commit(tx).await
    }

    /// Returns how many tasks there were, as does [`Self::delete_failed_tasks`].
    pub(crate) async fn replay_failed_tasks(
        &self,
        repository: &Repository,
        sha1: Option<&str>,
    ) -> Result<usize, Fault> {
        let mut tx = self.store.begin().await?;
        let count = tx.replay_failed(repository.id, sha1).await?;
        self.repositories.commit(tx).await.map(|()| count)
    }

    pub(crate) async fn delete_failed_tasks(
        &self,
        repository: &Repository,
        sha1: Option<&str>,
    ) -> Result<usize, Fault> {
        let mut tx = self.store.begin().await?;
        let count = tx.delete_failed(repository.id, sha1).await?;
        self.repositories.commit(tx).await.map(|()| count)
    }
}
