//! What acts on a file or on all that is in a folder: delete, properties, copy and move.
//!
//! A large folder takes several commits, so that it cannot hold up the record's other writers.

use std::collections::BTreeMap;

use super::condition::Condition;
use super::{Fault, Repositories, check_quota, no_item, no_repository, writable};
use crate::event::{Properties, Text};
use crate::record::Transaction;
use crate::record::repositories::ItemBatch;
use crate::record::repositories::binaries::Claim;
use crate::replica::repository::Repository;
use crate::replica::{Content, Item, check_properties, path};

const STEP: usize = 1000;

#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) key: Text,
    pub(crate) path: Text,
}

/// `None` removes a property.
pub(crate) type PropertyEdits = BTreeMap<String, Option<Vec<String>>>;

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(crate) moves: bool,
    pub(crate) is_dry: bool,
}

/// Goes through a path and all that is in it.
struct Walk {
    top: Text,
    after: Option<Text>,
    is_done: bool,
}

impl Walk {
    fn new(top: &Text) -> Self {
        Self { top: top.clone(), after: None, is_done: false }
    }

    /// The next live items, and a batch that has them. A folder that only exists for its files'
    /// sake is not among them.
    async fn next(
        &mut self,
        tx: &mut Transaction,
        repository: Repository,
    ) -> Result<(ItemBatch, Vec<Item>), Fault> {
        let inside = tx
            .items_inside(repository.id, &self.top, self.after.as_deref().unwrap_or_default(), STEP)
            .await?;
        let paths = inside.iter().map(|item| item.path.clone()).chain([self.top.clone()]).collect();
        let item_batch = ItemBatch::load(tx, repository, paths).await?;
        let top = item_batch.replica.live(&self.top).filter(|_| self.after.is_none()).cloned();
        if self.after.is_none() && top.is_none() && inside.is_empty() && !self.top.is_empty() {
            return Err(no_item());
        }
        (self.is_done, self.after) =
            (inside.len() < STEP, inside.last().map(|last| last.path.clone()));
        Ok((item_batch, top.into_iter().chain(inside).collect()))
    }
}

impl Repositories {
    /// Each file gets a tombstone of its own, which spares those put in the folder elsewhere.
    pub(crate) async fn delete(
        &self,
        place: &Place,
        condition: &Condition,
        by: Option<&Text>,
    ) -> Result<(), Fault> {
        let mut walk = Walk::new(&place.path);
        while !walk.is_done {
            let mut tx = self.store.begin().await?;
            let repository = writable(&mut tx, &place.key).await?;
            let is_first = walk.after.is_none();
            let (item_batch, items) = walk.next(&mut tx, repository).await?;
            if is_first {
                condition.check_at(&item_batch.replica, &place.path)?;
            }
            self.bury(&mut tx, item_batch, &items, by).await?;
            self.commit(tx).await?;
        }
        Ok(())
    }

    async fn bury(
        &self,
        tx: &mut Transaction,
        mut item_batch: ItemBatch,
        items: &[Item],
        by: Option<&Text>,
    ) -> Result<(), Fault> {
        let author = item_batch.repository.author(tx.now, by);
        for item in items {
            item_batch.replica.write(&item.path, Content::Deleted, Properties::new(), &author);
        }
        Ok(item_batch.save(tx, self.options.cancel_create_delete).await?)
    }

    pub(crate) async fn edit_properties(
        &self,
        place: &Place,
        edits: &PropertyEdits,
        is_deep: bool,
        by: Option<&Text>,
    ) -> Result<(), Fault> {
        let edited = |mut properties: Properties| {
            for (key, values) in edits {
                match values.clone().filter(|values| !values.is_empty()) {
                    Some(values) => properties.insert(key.clone(), values),
                    None => properties.remove(key),
                };
            }
            check_properties(&properties).map(|()| properties).map_err(Fault::Invalid)
        };
        if place.path.is_empty() && !is_deep {
            return Err(Fault::Invalid("a repository's root has no properties of its own".into()));
        }
        let mut walk = Walk::new(&place.path);
        while !walk.is_done {
            let mut tx = self.store.begin().await?;
            let repository = writable(&mut tx, &place.key).await?;
            let (author, is_first) = (repository.author(tx.now, by), walk.after.is_none());
            let (mut item_batch, items) = walk.next(&mut tx, repository).await?;
            let fresh = edited(Properties::new())?;
            if is_first
                && !place.path.is_empty()
                && !fresh.is_empty()
                && item_batch.replica.live(&place.path).is_none()
            {
                item_batch.replica.write(&place.path, Content::Folder, fresh, &author);
            }
            for item in items.into_iter().filter(|item| is_deep || item.path == place.path) {
                item_batch.replica.set_properties(&item.path, edited(item.properties)?, &author);
            }
            item_batch.save(&mut tx, self.options.cancel_create_delete).await?;
            self.commit(tx).await?;
            walk.is_done |= !is_deep;
        }
        Ok(())
    }

    /// Returns how many files there were. A folder that exists receives the source inside it.
    pub(crate) async fn transfer(
        &self,
        from: &Place,
        mut to: Place,
        how: Transfer,
        by: Option<&Text>,
    ) -> Result<usize, Fault> {
        if self.is_folder_in(&to).await? {
            to.path = path::join(&to.path, path::name(&from.path)).into();
        }
        if from.key == to.key && path::within(&to.path, &from.path).is_some() {
            return Err(Fault::Conflict("the target is the source, or lies inside it".into()));
        }
        let (mut walk, mut files) = (Walk::new(&from.path), 0);
        while !walk.is_done {
            let mut tx = self.store.begin().await?;
            let source = match how.moves {
                true => writable(&mut tx, &from.key).await?,
                false => tx.repository(&from.key).await?.ok_or_else(|| no_repository(&from.key))?,
            };
            let (_, items) = walk.next(&mut tx, source.clone()).await?;
            files += items.iter().filter_map(|item| item.content.file()).count();
            if how.moves {
                let paths = items.iter().map(|item| item.path.clone()).collect();
                let item_batch = ItemBatch::load(&mut tx, source.clone(), paths).await?;
                self.bury(&mut tx, item_batch, &items, by).await?;
            }
            let adds_bytes = !how.moves || from.key != to.key;
            self.copy_in(&mut tx, (&source, &from.path), items, (&to, adds_bytes), by).await?;
            match how.is_dry {
                true => tx.roll_back().await?,
                false => self.commit(tx).await?,
            }
        }
        Ok(files)
    }

    pub(crate) async fn is_folder_in(&self, Place { key, path }: &Place) -> Result<bool, Fault> {
        let repo = self.find(key).await?.id;
        let is_made = self
            .store
            .live_item(repo, path)
            .await?
            .is_some_and(|(item, _)| item.content == Content::Folder);
        Ok(path.is_empty()
            || is_made
            || !self.store.items_inside(repo, path, "", 1).await?.is_empty())
    }

    async fn copy_in(
        &self,
        tx: &mut Transaction,
        (source, top): (&Repository, &str),
        items: Vec<Item>,
        (to, adds_bytes): (&Place, bool),
        by: Option<&Text>,
    ) -> Result<(), Fault> {
        let target = writable(tx, &to.key).await?;
        let (author, repo) = (target.author(tx.now, by), target.id);
        let moved = |item: &Item| {
            Text::from(path::join(&to.path, path::within(&item.path, top).unwrap_or_default()))
        };
        let paths: Vec<_> = items.iter().map(moved).collect();
        let digests = items
            .iter()
            .filter_map(|item| Some(item.content.file()?.checksums.sha256.clone()))
            .collect();
        let (held, mut claims) = (tx.held_among(source.id, digests).await?, BTreeMap::new());
        let mut item_batch = ItemBatch::load(tx, target, paths.clone()).await?;
        for (item, path) in items.into_iter().zip(paths) {
            path::check(&path).map_err(Fault::Invalid)?;
            item_batch.replica.check_room(&path, &item.content).map_err(Fault::Conflict)?;
            if let Some(file) = item.content.file() {
                let missing = || {
                    Fault::Unavailable(format!(
                        "the bytes of {:?} have not come to this member yet",
                        item.path
                    ))
                };
                claims.insert(
                    Claim {
                        repo,
                        sha256: held.get(&file.checksums.sha256).ok_or_else(missing)?.clone(),
                    },
                    file.size,
                );
            }
            if source.others().any(|other| other.url == item.properties_version.member) {
                item_batch.foreign.insert(path.clone());
            }
            item_batch.replica.write(&path, item.content, item.properties, &author);
        }
        if adds_bytes {
            check_quota(
                &item_batch.repository,
                tx.used_bytes(repo).await?,
                item_batch.replica.growth(),
            )?;
        }
        tx.grant(claims).await?;
        Ok(item_batch.save(tx, self.options.cancel_create_delete).await?)
    }

    /// The files in a folder as of one moment, in the order of their paths.
    pub(crate) async fn files_in(
        &self,
        repo: i64,
        folder: &str,
        most: usize,
    ) -> Result<Vec<Item>, Fault> {
        let (mut snapshot, mut files, mut after) =
            (self.store.snapshot().await?, Vec::new(), Text::default());
        while files.len() <= most {
            let page = snapshot.items_inside(repo, folder, &after, STEP).await?;
            let Some(last) = page.last() else {
                return Ok(snapshot.close().await.map(|()| files)?);
            };
            after = last.path.clone();
            let page = page.into_iter().filter(|item| item.content.file().is_some());
            files.extend(page.map(|item| Item { properties: Properties::new(), ..item }));
        }
        Err(Fault::Invalid(format!("the folder has over {most} files; choose a smaller one")))
    }
}
