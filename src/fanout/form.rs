//! The ways in which events and notices are written on a wire.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde::Serialize;

use super::{Delivery, deflate};
use crate::event::cursor::{Cursor, Gap};
use crate::event::write::View;
use crate::event::{Text, Timestamp};
use crate::queue::Rank;

/// What a subscriber is told besides events.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Notice<'a> {
    Subscribed {
        /// The keys of the request that mean nothing.
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        ignored: &'a [String],
    },
    Unsubscribed,
    Authenticated,
    Pong,
    Cursor {
        cursor: Cursor,
    },
    Gap {
        reason: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        dropped: Option<u32>,
        /// These three are for a loss that is kept in the record.
        #[serde(skip_serializing_if = "Option::is_none")]
        cursor: Option<Cursor>,
        #[serde(skip_serializing_if = "Option::is_none")]
        since: Option<Timestamp>,
        #[serde(skip_serializing_if = "Option::is_none")]
        until: Option<Timestamp>,
    },
    Reset,
    Error {
        code: &'a str,
        message: &'a str,
    },
}

impl Notice<'_> {
    pub(super) fn gap(reason: &'static str, dropped: Option<u32>) -> Self {
        Self::Gap { reason, dropped, cursor: None, since: None, until: None }
    }

    pub(super) fn recorded_gap(cursor: Cursor, gap: &Gap) -> Self {
        let (since, until) = (Some(gap.since), Some(gap.until));
        Self::Gap { reason: gap.reason.name(), dropped: None, cursor: Some(cursor), since, until }
    }

    pub(crate) fn to_json(self) -> String {
        serde_json::to_string(&self).unwrap_or_default()
    }
}

pub(crate) trait Form: Send + Sync {
    /// Forms with the same key write the same bytes.
    fn key(&self) -> &Text;

    /// `None` for an event that this form has no words for.
    fn event(&self, delivery: &Delivery, view: View) -> Option<Encoded>;

    /// A whole message, for the subscription with this id.
    fn notice(&self, notice: Notice, id: Option<&str>) -> Option<String>;

    /// The start of an object that wraps each event of one subscription, as its last member.
    fn envelope(&self, _id: &str) -> String {
        String::new()
    }
}

#[derive(Default)]
pub(crate) struct Encoded {
    pub(crate) text: String,
    /// Where each subscriber's own count of messages goes.
    pub(crate) sequence_at: Vec<usize>,
}

impl From<String> for Encoded {
    fn from(text: String) -> Self {
        Self { text, sequence_at: Vec::new() }
    }
}

/// Bytes that any number of sockets share.
pub(super) struct Frame {
    pub(super) bytes: Vec<u8>,
    pub(super) sequence_at: Vec<usize>,
    /// A WebSocket control frame has its header already.
    pub(super) is_framed: bool,
    pub(super) rank: Rank,
    pub(super) progress_key: Option<u64>,
    /// The same without the output, for a backlog that is short of bytes.
    pub(super) lean: Option<Arc<Frame>>,
    /// When the event reached this hub.
    pub(super) since: Option<Instant>,
    /// How many backlogs have it.
    pub(super) holders: AtomicU32,
    pub(super) deflated: OnceLock<Option<Arc<Frame>>>,
}

impl Frame {
    /// A message that is never shed.
    pub(super) fn message(text: String) -> Self {
        Self { is_framed: false, ..Self::framed(text.into_bytes()) }
    }

    pub(super) fn framed(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            sequence_at: Vec::new(),
            is_framed: true,
            rank: Rank::Outcome,
            progress_key: None,
            lean: None,
            since: None,
            holders: AtomicU32::new(0),
            deflated: OnceLock::new(),
        }
    }

    /// The same compressed, piece by piece between its sequence numbers, if that is worth it.
    pub(super) fn deflated(&self) -> Option<&Arc<Self>> {
        let compress = || {
            let (mut deflated, mut from) = (Self::message(String::new()), 0);
            for &at in &self.sequence_at {
                deflate::write_compressed(&mut deflated.bytes, &self.bytes[from..at]).ok()?;
                deflated.sequence_at.push(deflated.bytes.len());
                from = at;
            }
            deflate::write_compressed(&mut deflated.bytes, &self.bytes[from..]).ok()?;
            (deflated.bytes.len() < self.bytes.len()).then(|| Arc::new(deflated))
        };
        let is_large = self.bytes.len() >= deflate::FROM_BYTES && self.sequence_at.len() <= 4;
        is_large.then(|| self.deflated.get_or_init(compress).as_ref())?
    }
}
