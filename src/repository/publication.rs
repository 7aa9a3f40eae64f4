//! Publishing an archive's files as one change: one commit here, and one at each member.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::runtime::Handle;

use super::archive::{Format, unreadable};
use super::files::Target;
use super::{Fault, Repositories, check_quota, stopping, writable};
use crate::blob::Staged;
use crate::event::{Properties, Text};
use crate::record::repositories::ItemBatch;
use crate::record::repositories::binaries::{Arrival, Claim};
use crate::replica::{Author, Content, File, path};

/// Of the files that one publication writes, and of those that it deletes.
pub(crate) const MOST_FILES: usize = 10_000;
/// Of its paths and properties together, so that it fits one letter to a member.
const MOST_TEXT_BYTES: usize = 4 << 20;
const STORED_AT_ONCE: usize = 64;

/// Each file with its object.
type Unpacked = BTreeMap<Text, (File, String)>;

pub(crate) struct Published {
    pub(crate) files: usize,
    pub(crate) deleted: usize,
}

impl Repositories {
    /// With `replaces`, what the folder has and the archive lacks is deleted.
    pub(crate) async fn publish(
        self: &Arc<Self>,
        folder: Target,
        (format, archive): (Format, Staged),
        replaces: bool,
    ) -> Result<Published, Fault> {
        let (this, runtime) = (self.clone(), Handle::current());
        // On a thread of its own it goes on if the caller leaves, and so leaves nothing half done.
        let work = tokio::task::spawn_blocking(move || {
            let mut files = Unpacked::new();
            let unpacked = this.unpack(&folder, format, archive, &mut files, &runtime);
            runtime.block_on(async {
                let written = async {
                    unpacked?;
                    this.write_all(&folder, &files, replaces).await
                };
                match written.await {
                    // The commit may have happened, so the objects are left to the sweep of strays.
                    Err(fault @ Fault::Store(_)) => Err(fault),
                    Err(fault) => {
                        this.delete_objects(
                            files.into_values().map(|(_, object)| object).collect(),
                        )
                        .await;
                        Err(fault)
                    }
                    published => published,
                }
            })
        });
        work.await.map_err(|_| stopping())?
    }

    /// It blocks. `files` has every object that was stored, even if it fails.
    fn unpack(
        self: &Arc<Self>,
        folder: &Target,
        format: Format,
        archive: Staged,
        files: &mut Unpacked,
        runtime: &Handle,
    ) -> Result<(), Fault> {
        let mut room = Room::new(self.options.most_bytes, &folder.properties);
        let (mut storing, mut buffer) = (FuturesUnordered::new(), vec![0; 256 << 10]);
        let mut note = |stored: Result<Result<_, Fault>, _>| {
            let (path, file) = stored.map_err(|_: tokio::task::JoinError| stopping())??;
            files.insert(path, file);
            Ok::<_, Fault>(())
        };
        let mut each = |name: &str, bytes: &mut dyn Read| {
            let (path, mut staging) = (room.admit(&folder.path, name)?, self.blobs.begin_upload());
            while let count @ 1.. = bytes.read(&mut buffer).map_err(unreadable)? {
                room.take_bytes(count as u64)?;
                staging = runtime.block_on(staging.add(&buffer[..count]))?;
            }
            let (staged, this) = (runtime.block_on(staging.finish())?, self.clone());
            storing.push(runtime.spawn(async move {
                Ok((path, (staged.file.clone(), this.blobs.keep(staged).await?)))
            }));
            match storing.len() < STORED_AT_ONCE {
                true => Ok(()),
                false => runtime.block_on(storing.next()).map_or(Ok(()), &mut note),
            }
        };
        let read =
            archive.read(|archive| format.read(archive, &mut each)).map_err(Fault::from).flatten();
        let rest: Vec<_> =
            runtime.block_on(storing.collect::<Vec<_>>()).into_iter().map(note).collect();
        read.and(rest.into_iter().collect())
    }

    async fn write_all(
        &self,
        folder: &Target,
        files: &Unpacked,
        replaces: bool,
    ) -> Result<Published, Fault> {
        if files.is_empty() {
            return Err(Fault::Invalid("the archive has no files".into()));
        }
        let mut tx = self.store.begin().await?;
        let repository = writable(&mut tx, &folder.key).await?;
        let (repo, publishes) = (repository.id, Some(folder.path.clone()));
        let author = Author { publishes, ..repository.author(tx.now, folder.by.as_ref()) };
        let used = tx.used_bytes(repo).await?;

        let most = if replaces { MOST_FILES * 2 + 1 } else { 0 };
        let old = tx.items_inside(repo, &folder.path, "", most).await?.into_iter();
        let is_gone = |it: &crate::replica::Item| {
            it.content == Content::Folder || !files.contains_key(&it.path)
        };
        let gone: Vec<_> = old.filter(is_gone).map(|item| item.path).collect();
        if gone.len() > MOST_FILES {
            return Err(Fault::TooLarge(format!("one publication may delete {MOST_FILES} files")));
        }
        // Deletes go first, so that a folder which is gone is not in the way of a file.
        let mut item_batch = ItemBatch::load(
            &mut tx,
            repository.clone(),
            gone.iter().chain([&folder.path]).cloned().collect(),
        )
        .await?;
        folder.condition.check_at(&item_batch.replica, &folder.path)?;
        for path in &gone {
            item_batch.replica.write(path, Content::Deleted, Properties::new(), &author);
        }
        let freed = -item_batch.replica.growth();
        item_batch.save(&mut tx, false).await?;

        let mut item_batch =
            ItemBatch::load(&mut tx, repository, files.keys().cloned().collect()).await?;
        let mut arrivals = Vec::new();
        for (path, (file, object)) in files {
            let content = Content::File(file.clone());
            item_batch.replica.check_room(path, &content).map_err(Fault::Conflict)?;
            item_batch.replica.write(path, content, folder.properties.clone(), &author);
            let claim = Claim { repo, sha256: file.checksums.sha256.clone() };
            arrivals.push(Arrival { claim, size: file.size, object: object.clone() });
        }
        check_quota(&item_batch.repository, used, item_batch.replica.growth() - freed)?;
        let spare = tx.hold(&arrivals).await?;
        item_batch.save(&mut tx, false).await?;
        self.commit(tx).await?;
        self.settle_spares(spare).await;
        Ok(Published { files: files.len(), deleted: gone.len() })
    }
}

/// What an archive may still hold.
struct Room {
    paths: std::collections::BTreeSet<Text>,
    property_bytes: usize,
    text_bytes: usize,
    bytes: u64,
    most_bytes: u64,
}

impl Room {
    fn new(most_bytes: u64, properties: &Properties) -> Self {
        let property_bytes = serde_json::to_vec(properties).map_or(0, |json| json.len());
        Self { paths: Default::default(), property_bytes, text_bytes: 0, bytes: 0, most_bytes }
    }

    /// Returns the path of the entry with this name.
    fn admit(&mut self, folder: &str, name: &str) -> Result<Text, Fault> {
        let name = name.trim_start_matches("./");
        let path = Text::from(path::join(folder, name));
        path::check(name)
            .and(path::check(&path))
            .map_err(|why| Fault::Invalid(format!("in the archive: {why}")))?;
        if !self.paths.insert(path.clone()) {
            return Err(Fault::Invalid(format!("the archive has {name:?} twice")));
        }
        self.text_bytes += path.len() + folder.len() + self.property_bytes;
        match self.paths.len() <= MOST_FILES && self.text_bytes <= MOST_TEXT_BYTES {
            true => Ok(path),
            false => Err(Fault::TooLarge(format!(
                "one publication may have {MOST_FILES} files, with {MOST_TEXT_BYTES} bytes of paths and properties"
            ))),
        }
    }

    fn take_bytes(&mut self, count: u64) -> Result<(), Fault> {
        self.bytes += count;
        let most = self.most_bytes;
        let refusal = || {
            Fault::TooLarge(format!("the archive's files are over {most} bytes (limits.artifact)"))
        };
        (self.bytes <= most).then_some(()).ok_or_else(refusal)
    }
}
