//! The rules by which members come to hold the same files. No I/O, and time comes as an argument.
//!
//! - A path's content and its properties each keep their highest version. So states can be merged
//!   in any order, and any number of times.
//! - A state that is not newer changes nothing and is not passed on, which ends echoes. Its sender
//!   is told of the newer one.
//! - A deleted path keeps a tombstone for ever.
//! - A file gives way to a folder of its name. Only the file's maker decides so, since only it can
//!   tell a rival from a folder whose deletes are still on their way. The others wait for that.

pub(crate) mod compare;
mod item;
pub(crate) mod link;
pub(crate) mod pacer;
pub(crate) mod path;
pub(crate) mod repository;
#[cfg(test)]
mod simulation;

use std::collections::BTreeMap;
use std::ops::Bound;

pub(crate) use item::{Content, File, Item, Signature, Summary, Version, check_properties};

use crate::event::{EventType, Properties, Text};

#[derive(Clone, Default)]
pub(crate) struct Slot {
    pub(crate) item: Item,
    /// Whether any version of the path can have reached another member.
    pub(crate) is_shared: bool,
}

/// A member's items, or those that a transaction needs: the paths that it touches, their
/// ancestors, and one live item in each that is a folder.
#[derive(Clone, Default)]
pub(crate) struct Replica {
    pub(crate) slots: BTreeMap<Text, Slot>,
    pub(crate) changes: Vec<Change>,
    pub(crate) conflicts: Vec<Conflict>,
}

#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) before: Item,
    pub(crate) after: Item,
    pub(crate) audience: Audience,
    /// A delete of what no member has heard of, which can cancel out its create.
    pub(crate) undoes_create: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Audience {
    Everyone,
    AllBut(Text),
    Only(Text),
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Conflict {
    pub(crate) winner: Item,
    pub(crate) loser: Item,
}

/// A local write's maker.
pub(crate) struct Author {
    pub(crate) member: Text,
    pub(crate) signature: Signature,
    /// The folder that is being published as one change.
    pub(crate) publishes: Option<Text>,
}

impl Audience {
    pub(crate) fn includes(&self, member: &Text) -> bool {
        match self {
            Self::Everyone => true,
            Self::AllBut(source) => source != member,
            Self::Only(source) => source == member,
        }
    }
}

impl Change {
    /// What subscribers are told. They hear of files only.
    pub(crate) fn event_type(&self) -> Option<EventType> {
        let (before, after) = (&self.before, &self.after);
        match (before.content.file(), after.content.file()) {
            (None, None) => None,
            (None, Some(_)) => Some(EventType::ArtifactCreated),
            (Some(_), None) => Some(EventType::ArtifactDeleted),
            (old, new) if old != new || before.version != after.version => {
                Some(EventType::ArtifactUpdated)
            }
            _ => (before.properties != after.properties)
                .then_some(EventType::ArtifactPropertiesChanged),
        }
    }
}

impl Replica {
    pub(crate) fn live(&self, path: &str) -> Option<&Item> {
        self.slots.get(path).map(|slot| &slot.item).filter(|item| item.is_live())
    }

    pub(crate) fn first_inside(&self, folder: &str) -> Option<&Item> {
        let (low, high) = path::bounds(folder);
        let inside = self.slots.range::<str, _>((Bound::Excluded(&*low), Bound::Excluded(&*high)));
        inside.map(|(_, slot)| &slot.item).find(|item| item.is_live())
    }

    fn file_above(&self, path: &str) -> Option<&Item> {
        path::ancestors(path)
            .filter_map(|above| self.live(above))
            .find(|item| item.content.file().is_some())
    }

    /// A path is a file or a folder, never both.
    pub(crate) fn check_room(&self, path: &str, content: &Content) -> Result<(), String> {
        let here = self.live(path).map(|item| &item.content);
        let is_folder = here == Some(&Content::Folder) || self.first_inside(path).is_some();
        match (self.file_above(path), content) {
            (Some(file), _) => {
                Err(format!("{:?} is a file, so nothing can be put in it", file.path))
            }
            (_, Content::File(_)) if is_folder => Err(format!("{path:?} is a folder")),
            (_, Content::Folder) if here.and_then(Content::file).is_some() => {
                Err(format!("{path:?} is a file"))
            }
            _ => Ok(()),
        }
    }

    fn slot(&self, path: &Text) -> Slot {
        let unknown =
            || Slot { item: Item { path: path.clone(), ..Item::default() }, is_shared: false };
        self.slots.get(path).cloned().unwrap_or_else(unknown)
    }

    fn put(&mut self, before: Item, slot: Slot, audience: Audience) {
        let undoes_create = !slot.is_shared && !slot.item.is_live();
        self.changes.push(Change { before, after: slot.item.clone(), audience, undoes_create });
        self.slots.insert(slot.item.path.clone(), slot);
    }

    /// A deploy or a delete at this member.
    pub(crate) fn write(
        &mut self,
        path: &Text,
        content: Content,
        properties: Properties,
        author: &Author,
    ) {
        let Slot { item: before, is_shared } = self.slot(path);
        let latest = (&before.version).max(&before.properties_version);
        let version = latest.next(author.signature.at, &author.member);
        let mut follows = before.follows.clone();
        if before.version.clock > 0 && before.version.member != author.member {
            follows.insert(before.version.member.clone(), before.version.clock);
        }
        let item = Item {
            path: path.clone(),
            content,
            properties_version: version.clone(),
            version,
            follows,
            created: if before.is_live() { &before.created } else { &author.signature }.clone(),
            modified: author.signature.clone(),
            properties,
            published: author.publishes.clone(),
        };
        self.put(before, Slot { item, is_shared }, Audience::Everyone);
    }

    /// The tombstone keeps the file's version, so it loses to a deploy that has not come here yet.
    pub(crate) fn expire(&mut self, path: &Text) {
        let Slot { item: before, is_shared } = self.slot(path);
        let item = Item { content: Content::Deleted, ..before.clone() };
        self.put(before, Slot { item, is_shared }, Audience::Everyone);
    }

    /// How many bytes the changes add to the repository's files.
    pub(crate) fn growth(&self) -> i64 {
        let growth = |it: &Change| it.after.size().cast_signed() - it.before.size().cast_signed();
        self.changes.iter().map(growth).sum()
    }

    /// The content keeps its version, so this can bring back neither old bytes nor a deleted file.
    pub(crate) fn set_properties(&mut self, path: &Text, properties: Properties, author: &Author) {
        let Slot { item: before, is_shared } = self.slot(path);
        if before.properties != properties {
            let properties_version =
                before.properties_version.next(author.signature.at, &author.member);
            let item = Item { properties, properties_version, ..before.clone() };
            self.put(before, Slot { item, is_shared }, Audience::Everyone);
        }
    }

    /// Takes in a state that the member `from` has sent, or says what it must wait for.
    /// `judges` tells whether this member decides for the files that a member has made.
    pub(crate) fn merge(
        &mut self,
        theirs: Item,
        from: &Text,
        judges: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        let Slot { item: ours, is_shared } = self.slot(&theirs.path);
        let (our_summary, their_summary) = (ours.summary(), theirs.summary());
        let (winner, loser) = match their_summary.has_newer_content_than(&our_summary) {
            true => (&theirs, &ours),
            false => (&ours, &theirs),
        };
        let inside =
            self.first_inside(&winner.path).filter(|_| winner.content.file().is_some()).cloned();
        let above = self.file_above(&winner.path).filter(|_| winner.is_live()).cloned();
        let mut clashing = inside.iter().map(|_| winner).chain(&above);
        if let Some(file) = clashing.find(|file| !judges(&file.version.member)) {
            return Err(format!(
                "{:?} is both a file and a folder until {} has decided",
                file.path, file.version.member
            ));
        }
        if loser.version.clock > 0
            && winner.content != loser.content
            && !winner.is_written_over(&loser.version)
        {
            self.conflicts.push(Conflict { winner: winner.clone(), loser: loser.clone() });
        }
        let labelled =
            if their_summary.has_newer_properties_than(&our_summary) { &theirs } else { &ours };
        let (properties, properties_version) =
            (labelled.properties.clone(), labelled.properties_version.clone());
        let mut item = Item { properties, properties_version, ..winner.clone() };

        if let Some(inside) = inside {
            item = self.give_way(item, inside);
        }
        if let Some(file) = above.filter(|_| item.is_live()) {
            let tombstone = self.give_way(file.clone(), item.clone());
            self.put(file, Slot { item: tombstone, is_shared: true }, Audience::Everyone);
        }

        let merged = item.summary();
        let audience = match (merged != our_summary, merged != their_summary) {
            (false, false) if is_shared => return Ok(()),
            (_, false) => Audience::AllBut(from.clone()),
            // A tombstone that was cancelled out is needed after all, perhaps by others too.
            (false, true) if is_shared => Audience::Only(from.clone()),
            (_, true) => Audience::Everyone,
        };
        self.put(ours, Slot { item, is_shared: true }, audience);
        Ok(())
    }

    fn give_way(&mut self, file: Item, inside: Item) -> Item {
        self.conflicts.push(Conflict { winner: inside, loser: file.clone() });
        Item { content: Content::Deleted, ..file }
    }
}
