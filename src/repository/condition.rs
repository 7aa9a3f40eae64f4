//! What a request requires of a path before it acts, by RFC 9110, section 13.

use super::Fault;
use crate::replica::{Item, Replica};

/// The items of `If-Match` and `If-None-Match` as they were sent, and dates in seconds.
#[derive(Clone, Default)]
pub(crate) struct Condition {
    pub(crate) matches: Vec<String>,
    pub(crate) matches_none: Vec<String>,
    pub(crate) unmodified_since: Option<i64>,
    pub(crate) modified_since: Option<i64>,
}

/// A file's tag is its SHA-1. Artifactory gives that without quotes, so its clients send none.
fn has_tag(item: &Item, tag: &str) -> bool {
    let is_it = |sha1: &str| tag.trim_matches('"').eq_ignore_ascii_case(sha1);
    tag == "*" || item.content.file().is_some_and(|file| is_it(&file.checksums.sha1))
}

impl Condition {
    pub(crate) fn check_match(&self, item: Option<&Item>) -> Result<(), Fault> {
        if !self.matches.is_empty() {
            let is_met = item.is_some_and(|item| self.matches.iter().any(|tag| has_tag(item, tag)));
            return is_met.then_some(()).ok_or(Fault::Condition("If-Match"));
        }
        match item.zip(self.unmodified_since) {
            Some((item, since)) if item.modified.at / 1000 > since => {
                Err(Fault::Condition("If-Unmodified-Since"))
            }
            _ => Ok(()),
        }
    }

    fn is_ruled_out(&self, item: &Item) -> bool {
        self.matches_none.iter().any(|tag| has_tag(item, tag.trim_start_matches("W/")))
    }

    /// Whether a reader has this version already.
    pub(crate) fn is_cached(&self, item: &Item) -> bool {
        match self.matches_none.is_empty() {
            true => self.modified_since.is_some_and(|since| item.modified.at / 1000 <= since),
            false => self.is_ruled_out(item),
        }
    }

    pub(crate) fn check_write(&self, item: Option<&Item>) -> Result<(), Fault> {
        self.check_match(item)?;
        match item.is_some_and(|item| self.is_ruled_out(item)) {
            true => Err(Fault::Condition("If-None-Match")),
            false => Ok(()),
        }
    }

    /// A folder exists for as long as something is in it, and has no tag.
    pub(super) fn check_at(&self, replica: &Replica, path: &str) -> Result<(), Fault> {
        let folder = || {
            Some(Item { modified: replica.first_inside(path)?.modified.clone(), ..Item::default() })
        };
        self.check_write(replica.live(path).cloned().or_else(folder).as_ref())
    }
}
