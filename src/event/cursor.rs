//! A place in the record's log.

use serde::{Serialize, Serializer};

/// The position of an event, with the random stamp of the commit that put it there. The stamp
/// is what tells a cursor of this record from one of another record, or of a history that a
/// restored backup has undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub(crate) struct Cursor {
    pub(crate) position: i64,
    pub(crate) stamp: i64,
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{:012x}", self.position, self.stamp)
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
            Some(Self::Cursor(Cursor { position: position.parse().ok()?, stamp }))
        };
        match text {
            "start" => Ok(Self::Start),
            "now" => Ok(Self::Now),
            _ => cursor().ok_or("it must be `start`, `now` or a cursor that a hub gave out"),
        }
    }
}

/// An event in its place.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) cursor: Cursor,
    /// False for one that came too late to be sent live.
    pub(crate) is_news: bool,
    pub(crate) event: std::sync::Arc<super::Event>,
}

/// The events that follow `after`, with none left out.
#[derive(Clone)]
pub(crate) struct Page {
    pub(crate) after: Cursor,
    pub(crate) entries: Vec<Entry>,
}

impl Page {
    pub(crate) fn end(&self) -> Cursor {
        self.entries.last().map_or(self.after, |entry| entry.cursor)
    }
}
