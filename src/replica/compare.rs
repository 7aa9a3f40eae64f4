//! One step of a Full Sync: a page of each side's paths, in order.

use std::collections::{BTreeMap, BTreeSet};

use super::Summary;
use crate::event::Text;

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page {
    pub(crate) items: Vec<Summary>,
    pub(crate) is_last: bool,
}

#[derive(Default)]
pub(crate) struct Difference {
    /// The paths of which this side has something that the other lacks, and the reverse.
    pub(crate) to_send: Vec<Text>,
    pub(crate) to_get: Vec<Text>,
    /// Those of both that are only a tombstone on one side, and unknown on the other.
    pub(crate) unseen: BTreeSet<Text>,
    /// How many of this side's paths were looked at.
    pub(crate) compared: u64,
    /// Where the next step begins, unless this was the last.
    pub(crate) next: Option<Text>,
}

/// Both pages begin after the same path. They are compared as far as both reach.
pub(crate) fn compare(ours: &Page, theirs: &Page) -> Difference {
    let end =
        |page: &Page| page.items.last().filter(|_| !page.is_last).map(|last| last.path.clone());
    let next = end(ours).into_iter().chain(end(theirs)).min();
    let mut pairs = BTreeMap::<_, [Option<&Summary>; 2]>::new();
    for (side, page) in [ours, theirs].into_iter().enumerate() {
        for item in
            page.items.iter().filter(|item| next.as_ref().is_none_or(|end| item.path <= *end))
        {
            pairs.entry(&item.path).or_default()[side] = Some(item);
        }
    }
    let is_ahead = |one: Option<&Summary>, other: Option<&Summary>| {
        one.is_some_and(|one| other.is_none_or(|other| one.has_news_for(other)))
    };
    let mut difference = Difference { next, ..Difference::default() };
    for (path, [ours, theirs]) in pairs {
        difference
            .unseen
            .extend(ours.xor(theirs).filter(|only| only.is_tombstone()).map(|_| path.clone()));
        difference.compared += u64::from(ours.is_some());
        difference.to_send.extend(is_ahead(ours, theirs).then(|| path.clone()));
        difference.to_get.extend(is_ahead(theirs, ours).then(|| path.clone()));
    }
    difference
}
