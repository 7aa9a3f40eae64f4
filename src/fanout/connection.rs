//! All that a connection and a subscription cost while they are idle.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use smallvec::SmallVec;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;

use super::backlog::{Backlog, QueuedFrame};
use super::sent_states::SentStates;
use super::websocket::Reader;
use super::wire::{Framing, Io, WRITE_BYTES};
use super::{CloseReason, Link};
use crate::event::Text;
use crate::event::cursor::Cursor;
use crate::event::principal::Principal;

slotmap::new_key_type! {
    pub(super) struct ConnectionKey;
    pub(super) struct SubscriptionKey;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    WebSocket,
    Sse,
    GraphQl,
    SignalR,
}

impl Dialect {
    pub(crate) const NAMES: [&str; 4] = ["websocket", "sse", "graphql", "signalr"];
}

/// One state of a subscriber protocol. Connections in the same state can share the value.
pub(crate) trait Protocol: Send + Sync {
    fn message(self: Arc<Self>, text: &str, link: &mut Link);

    /// Whether a binary frame that holds UTF-8 is read as a text.
    fn takes_binary(&self) -> bool {
        false
    }

    /// Whether the client still owes its first message.
    fn is_handshaking(&self) -> bool {
        false
    }

    /// What keeps a quiet connection alive, if a WebSocket ping does not.
    fn ping(&self) -> Option<&'static str> {
        None
    }

    /// The last message before the hub closes the connection.
    fn farewell(&self, reason: &CloseReason) -> Option<String>;
}

/// Holds a connection's place under a limit, until it is dropped.
pub(crate) type QuotaPermit = Box<dyn Send + Sync>;

pub(crate) struct NewConnection {
    pub(crate) io: Box<dyn Io>,
    /// What was read beyond the request.
    pub(crate) unread: Vec<u8>,
    /// Under the limits on all connections, and on descriptors.
    pub(crate) place: Option<[OwnedSemaphorePermit; 2]>,
    pub(crate) dialect: Dialect,
    pub(crate) framing: Framing,
    pub(crate) protocol: Arc<dyn Protocol>,
    pub(crate) principal: Option<Arc<Principal>>,
    pub(crate) quota_permit: Option<QuotaPermit>,
}

pub(super) struct Connection {
    pub(super) io: Box<dyn Io>,
    pub(super) waker: Waker,
    pub(super) dialect: Dialect,
    pub(super) framing: Framing,
    pub(super) protocol: Arc<dyn Protocol>,
    pub(super) principal: Option<Arc<Principal>>,
    pub(super) quota_permit: Option<QuotaPermit>,
    pub(super) _place: Option<[OwnedSemaphorePermit; 2]>,
    pub(super) subscriptions: SmallVec<[SubscriptionKey; 2]>,
    /// What waits for the connection's turn to be written. Empty while there is a backlog.
    pub(super) pending: Vec<QueuedFrame>,
    pub(super) pending_bytes: usize,
    pub(super) backlog: Option<Box<Backlog>>,
    pub(super) reader: Option<Box<Reader>>,
    /// Nothing is read while the answer to a message is worked out.
    pub(super) is_deferring: bool,
    pub(super) is_closing: bool,
    /// When it opened, and then when it began to close.
    pub(super) since: Instant,
    pub(super) written_at: Instant,
}

impl Connection {
    pub(super) fn is_full(&self) -> bool {
        self.pending_bytes >= WRITE_BYTES
    }
}

pub(super) struct Subscription {
    pub(super) connection: ConnectionKey,
    pub(super) audience: usize,
    pub(super) id: Option<Text>,
    pub(super) envelope: Box<str>,
    pub(super) feed_state: FeedState,
    /// The number that the last message had.
    pub(super) sequence: u64,
    pub(super) skips_a_number: bool,
    /// Events that were shed, and that the subscriber has not been told of.
    pub(super) dropped: u32,
    pub(super) catch_up: Option<AbortOnDropHandle<()>>,
}

pub(super) enum FeedState {
    Live,
    /// Live, and must not be told again what a snapshot has told it.
    Joining(Box<SentStates>),
    /// At the head of the record feed. The cursor is the last that it was given.
    Following(Cursor),
    /// On the record feed, and served by its catch-up task.
    Behind,
}
