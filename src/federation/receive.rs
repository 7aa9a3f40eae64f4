//! What a hub does with a member's letter. Its reply is the acknowledgement, so it follows the commit.

use std::collections::{BTreeMap, BTreeSet};

use super::protocol::{Letter, MOST_CHANGES, Rejection, Reply};
use super::{Fault, Federation, membership, millis};
use crate::event::cursor::{Cursor, Position};
use crate::event::{EventType, Text};
use crate::record::Transaction;
use crate::record::repositories::{ItemBatch, random_id};
use crate::replica::link::Mark;
use crate::replica::repository::{Repository, split_url};
use crate::replica::{Conflict, Item, path};

impl Federation {
    /// The repository, if the member may read from it.
    pub(crate) async fn shared_with(&self, key: &str, member: &str) -> Result<Repository, Fault> {
        let repository = self.repositories.find(key).await?;
        let stranger = || Fault::Forbidden(format!("the caller is not an enabled member of {key}"));
        repository
            .settings
            .are_enabled(&repository.url, member)
            .then_some(repository)
            .ok_or_else(stranger)
    }

    /// A mark that has expired counts as unknown: it may hide a restore.
    pub(super) async fn disowns(&self, mark: Option<Mark>) -> Result<bool, Fault> {
        let Some((position, stamp)) = mark else { return Ok(false) };
        Ok(!self.store.locate(Cursor { position: Position(position), stamp }).await?.1)
    }

    /// For a repository that may have lost changes of its own, and of every member.
    pub(super) async fn lapse_all(
        &self,
        tx: &mut Transaction,
        repository: &Repository,
    ) -> Result<(), Fault> {
        tracing::warn!(
            repo = &*repository.key,
            "a member knows of changes that this record lacks; a Full Sync is due"
        );
        for mut link in tx.links(repository.id).await? {
            link.lapse(self.setup.options.auto_full_sync);
            tx.save_link(repository.id, &link).await?;
        }
        Ok(tx.revise().await.map(drop)?)
    }

    pub(crate) async fn receive(
        &self,
        key: &str,
        from: Text,
        letter: Letter,
    ) -> Result<Reply, Fault> {
        letter.settings.check().map_err(Fault::Invalid)?;
        if letter.changes.len() > MOST_CHANGES
            || split_url(&letter.to).is_none_or(|(_, named)| named != key)
        {
            return Err(Fault::Invalid(format!(
                "a letter names its repository in `to`, and has {MOST_CHANGES} changes at most"
            )));
        }
        let is_restored = self.disowns(letter.remembered).await?;
        let mut tx = self.store.begin().await?;
        let (repository, is_new) = match tx.repository(key).await? {
            Some(repository) => (admit(&mut tx, repository, &from, &letter).await?, false),
            None => (create(&mut tx, key, &from, &letter).await?, true),
        };
        if is_restored && !is_new {
            self.lapse_all(&mut tx, &repository).await?;
        }
        let (mut remembered, mut last_sync) = (None, None);
        if let Some(mut link) =
            tx.links(repository.id).await?.into_iter().find(|link| link.url == from)
        {
            let syncs = link.syncs;
            remembered = link.peer_head.filter(|_| link.peer_identity == Some(letter.identity));
            link.meet(letter.identity, letter.head);
            link.syncs.asked += u64::from(letter.sync_back);
            (last_sync, link.last_sync_back) = (link.last_sync, letter.last_sync);
            tx.save_link(repository.id, &link).await?;
            tx.note_heard(link.id).await?;
            if link.syncs != syncs {
                tx.revise().await?;
            }
        }
        let takes_files = repository.settings.lets_files_go(&from, &repository.url);
        let changes = if takes_files { letter.changes } else { Vec::new() };
        let rejected = self.merge(&mut tx, &repository, &from, &changes).await?;
        let conflicts = won_by(&mut tx, repository.id, &changes).await?;
        let head = (tx.head().position.0, tx.head().stamp);
        self.repositories.commit(tx).await?;
        Ok(Reply {
            identity: repository.id,
            settings: repository.settings,
            head,
            remembered,
            is_restored,
            takes_files,
            rejected,
            most_changes: Some(MOST_CHANGES),
            last_sync,
            conflicts,
        })
    }

    async fn merge(
        &self,
        tx: &mut Transaction,
        repository: &Repository,
        from: &Text,
        changes: &[Item],
    ) -> Result<Vec<Rejection>, Fault> {
        let faults: Vec<_> = changes.iter().map(|item| self.check(item, tx.now).err()).collect();
        // A published folder is taken whole or not at all.
        let spoilt: BTreeMap<_, _> = changes
            .iter()
            .zip(&faults)
            .filter_map(|(item, fault)| {
                let (path, fault) = (&item.path, fault.as_ref()?);
                Some((item.published.as_ref()?, format!("it was published with {path:?}: {fault}")))
            })
            .collect();
        let (mut deleted, mut live, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        for (item, fault) in changes.iter().zip(faults) {
            match fault.or_else(|| spoilt.get(item.published.as_ref()?).cloned()) {
                None if item.is_live() => live.push(item),
                None => deleted.push(item),
                Some(reason) => {
                    rejected.push(Rejection { path: item.path.clone(), reason, waits: false })
                }
            }
        }
        // Deletes go first, so that a folder which is gone is not in the way of a file.
        for items in [deleted, live].into_iter().filter(|items| !items.is_empty()) {
            let paths = items.iter().map(|item| item.path.clone()).collect();
            let mut item_batch = ItemBatch::load(tx, repository.clone(), paths).await?;
            for item in items {
                let path = item.path.clone();
                item_batch.foreign.insert(path.clone());
                if let Err(reason) = item_batch
                    .replica
                    .merge(item.clone(), from, |maker| repository.judges_for(maker))
                {
                    rejected.push(Rejection { path, reason, waits: true });
                }
            }
            item_batch.save(tx, false).await?;
        }
        Ok(rejected)
    }

    fn check(&self, item: &Item, now: i64) -> Result<(), String> {
        item.check()?;
        let (most, skew) =
            (self.repositories.options.most_bytes, self.setup.options.max_clock_skew);
        if item.content.file().is_some_and(|file| file.size > most) {
            return Err(format!(
                "the file is over the member's limit of {most} bytes (limits.artifact)"
            ));
        }
        if item.version.clock.max(item.properties_version.clock) / 1000 > now + millis(skew) {
            return Err(format!(
                "it was made by a clock more than {skew:?} ahead of the member's (federation.max_clock_skew)"
            ));
        }
        Ok(())
    }
}

/// They are read from the record, so a reply that is lost loses none.
async fn won_by(tx: &mut Transaction, repo: i64, changes: &[Item]) -> Result<Vec<Conflict>, Fault> {
    const MOST: usize = 1000;
    let changes = changes.iter().filter(|it| path::check(&it.path).is_ok());
    let sent: BTreeSet<_> = changes.map(|it| (&*it.path, &it.version)).collect();
    let paths: BTreeSet<_> =
        sent.iter().flat_map(|&(it, _)| path::ancestors(it).chain([it])).collect();
    let mut conflicts = tx.conflicts_at(repo, paths.into_iter().collect()).await?;
    conflicts.retain(|Conflict { winner, .. }| sent.contains(&(&*winner.path, &winner.version)));
    conflicts.truncate(MOST);
    for Conflict { winner, loser } in &mut conflicts {
        winner.properties.clear();
        loser.properties.clear();
    }
    Ok(conflicts)
}

async fn admit(
    tx: &mut Transaction,
    mut repository: Repository,
    from: &str,
    letter: &Letter,
) -> Result<Repository, Fault> {
    let (ours, key) = (&repository.settings, &repository.key);
    if letter.identity == repository.id {
        return Err(Fault::Conflict(
            "the member is this very repository, under another URL".into(),
        ));
    }
    let is_related = repository.is_federated()
        && (ours.federation == letter.settings.federation || ours.member(from).is_some());
    if !is_related {
        return Err(Fault::Conflict(format!(
            "{key} exists there, and is not in this federation; delete it, or name this member in it"
        )));
    }
    if letter.to != repository.url {
        return Err(Fault::Conflict(format!("the member's URL is {}", repository.url)));
    }
    if repository.adopt(&letter.settings) {
        membership::save(tx, &repository, EventType::RepositoryUpdated).await?;
    }
    Ok(repository)
}

async fn create(
    tx: &mut Transaction,
    key: &str,
    from: &str,
    letter: &Letter,
) -> Result<Repository, Fault> {
    let settings = letter.settings.clone();
    let own = settings
        .member(&letter.to)
        .filter(|_| settings.member(from).is_some() && settings.federation.is_some());
    let joined = own.ok_or(Fault::Left)?.joined;
    let has_left = |old: &Repository| {
        old.settings.federation == settings.federation && old.left >= Some(joined)
    };
    if tx.deleted_repositories(key).await?.iter().any(has_left) {
        return Err(Fault::Left);
    }
    let repository = Repository {
        id: random_id(),
        key: key.into(),
        url: letter.to.clone(),
        created_at: tx.now,
        settings,
        left: None,
    };
    membership::save(tx, &repository, EventType::RepositoryCreated).await.map(|()| repository)
}
