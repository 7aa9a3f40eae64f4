//! A place in the record's log, and what stands there.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::read::Identity;
use super::{Event, Timestamp};

/// Counts the log's entries from 1, in the order of their commits.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Position(pub(crate) i64);

impl Position {
    pub(crate) const LAST: Self = Self(i64::MAX);

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The position of an event, with the random stamp of the commit that put it there. The stamp
/// is what tells a cursor of this record from one of another record, or of a history that a
/// restored backup has undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub(crate) struct Cursor {
    pub(crate) position: Position,
    pub(crate) stamp: i64,
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{:012x}", self.position.0, self.stamp)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Where a reader of the record feed begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum After {
    Start,
    Now,
    Cursor(Cursor),
}

impl std::str::FromStr for After {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let cursor = || {
            let (position, stamp) = text.split_once('-').filter(|(_, stamp)| {
                stamp.len() == 12 && stamp.bytes().all(|byte| byte.is_ascii_hexdigit())
            })?;
            let stamp = i64::from_str_radix(stamp, 16).ok()?;
            Some(Self::Cursor(Cursor { position: Position(position.parse().ok()?), stamp }))
        };
        match text {
            "start" => Ok(Self::Start),
            "now" => Ok(Self::Now),
            _ => cursor().ok_or("it must be `start`, `now` or a cursor that a hub gave out"),
        }
    }
}

/// One place in the log.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) cursor: Cursor,
    pub(crate) content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    Event(Recorded),
    Gap(Gap),
    /// Runs were erased, so nothing that was read before this may be served again.
    Erasure,
    /// An event that was erased, or that only a newer version can read.
    Blank,
}

#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) event: Arc<Event>,
    pub(crate) identity: Identity,
    /// False for one that came too late to be sent live.
    pub(crate) is_news: bool,
    /// It was posted to a hub or made by one, so only the log brings it to the others.
    pub(crate) is_direct: bool,
}

/// A stretch of time in which a hub lost messages.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
pub(crate) struct Gap {
    pub(crate) reason: GapReason,
    pub(crate) since: Timestamp,
    pub(crate) until: Timestamp,
    /// False if only lesser messages were lost.
    #[serde(skip)]
    pub(crate) may_hide_outcomes: bool,
}

/// `bus`: the hub was cut off from it. `record`: the hub could not write as fast as it heard.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum GapReason {
    Bus,
    Record,
}

impl GapReason {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Bus => "bus",
            Self::Record => "record",
        }
    }
}

impl Entry {
    pub(crate) fn recorded(&self) -> Option<&Recorded> {
        match &self.content {
            Content::Event(recorded) => Some(recorded),
            _ => None,
        }
    }
}

/// The entries after `after` and up to `end`: all, or all that one filter may match.
#[derive(Clone)]
pub(crate) struct Page {
    pub(crate) after: Cursor,
    pub(crate) entries: Vec<Entry>,
    pub(crate) end: Cursor,
}

impl Page {
    pub(crate) fn empty(at: Cursor) -> Self {
        Self { after: at, entries: Vec::new(), end: at }
    }

    pub(crate) fn push(&mut self, entry: Entry) {
        self.end = entry.cursor;
        self.entries.push(entry);
    }
}
