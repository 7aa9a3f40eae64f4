//! Searching the repositories, as of one moment.

pub(crate) mod aql;
mod criteria;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub(crate) use self::criteria::folder_of;

use self::aql::Search;
use self::criteria::Field;
use super::{Fault, Repositories};
use crate::event::Text;
use crate::replica::{Content, Item, path};

const PAGE: usize = 1000;
const MOST_FOUND: usize = 100_000;
const MOST_PROPERTY_BYTES: usize = 64 << 20;
const DEADLINE: Duration = Duration::from_secs(20);

/// The folders that a search has met, each with whether anything is in it.
#[derive(Default)]
struct Folders(BTreeMap<Text, (Item, bool)>);

impl Folders {
    fn note(&mut self, item: &Item) {
        for folder in path::ancestors(&item.path) {
            let (created, modified) = (item.created.clone(), item.modified.clone());
            let implied = Item {
                path: folder.into(),
                content: Content::Folder,
                created,
                modified,
                ..Item::default()
            };
            self.0.entry(folder.into()).or_insert((implied, true)).1 = true;
        }
        if item.content == Content::Folder {
            self.0.insert(item.path.clone(), (item.clone(), false));
        }
    }
}

impl Repositories {
    /// Each item with its repository's key. An answer is whole or refused, since a caller may
    /// delete what it does not find.
    pub(crate) async fn search(
        &self,
        search: &Search,
        is_covered: impl Fn(&str) -> bool,
    ) -> Result<Vec<(Text, Item)>, Fault> {
        let (criterion, began) = (&search.criterion, Instant::now());
        let wants_folders = criterion.has(&|field, _| field == Some(Field::Type));
        // JFrog's CLI deletes the folders that it finds, and with them what it was told to exclude.
        let excludes = criterion.has(&|_, test| test.is_negated && test.pattern.is_some());
        let repositories = self.store.repositories().await?;
        let (mut snapshot, mut found, mut weight) = (self.store.snapshot().await?, Vec::new(), 0);
        for repository in repositories.iter().filter(|it| is_covered(&it.key)) {
            let key = &repository.key;
            let Some(prefix) = criterion.prefix(key).filter(|it| !it.contains('\0')) else {
                continue;
            };
            // A match lies under a folder that begins with the prefix, so its path is longer.
            let (mut after, mut folders) = (Some(Text::from(prefix)), Folders::default());
            while let Some(start) = after {
                let mut page = snapshot.items_inside(repository.id, "", &start, PAGE).await?;
                page.retain(|item| item.path.starts_with(prefix));
                after = page.get(PAGE - 1).map(|last| last.path.clone());
                for item in page {
                    if wants_folders {
                        folders.note(&item);
                    }
                    if item.content.file().is_some() && criterion.matches(key, &item) {
                        weight +=
                            item.properties.values().flatten().map(String::len).sum::<usize>();
                        found.push((key.clone(), item));
                    }
                    if found.len() + folders.0.len() > MOST_FOUND
                        || weight > MOST_PROPERTY_BYTES
                        || began.elapsed() > DEADLINE
                    {
                        return Err(Fault::Invalid(format!(
                            "an AQL search may find {MOST_FOUND} items and take {DEADLINE:?}; narrow its path"
                        )));
                    }
                    tokio::task::coop::consume_budget().await;
                }
            }
            for (folder, is_filled) in folders.0.into_values() {
                if !(excludes && is_filled) && criterion.matches(key, &folder) {
                    found.push((key.clone(), folder));
                }
                tokio::task::coop::consume_budget().await;
            }
        }
        snapshot.close().await?;
        found.sort_by(|one, other| {
            let mut orders = search
                .order
                .iter()
                .map(|field| field.compare((&one.0, &one.1), (&other.0, &other.1)));
            let order = orders.find(|order| order.is_ne());
            let order =
                order.unwrap_or_else(|| (&one.0, &one.1.path).cmp(&(&other.0, &other.1.path)));
            if search.is_descending { order.reverse() } else { order }
        });
        Ok(found.into_iter().skip(search.offset).take(search.limit.unwrap_or(usize::MAX)).collect())
    }
}
