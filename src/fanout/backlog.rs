//! What waits for a socket that is not taking bytes.

use std::sync::Arc;
use std::time::Instant;

use slotmap::Key;
use tokio::sync::oneshot;

use super::connection::SubscriptionKey;
use super::form::Frame;
use crate::queue::{Capacity, Rank, ShedQueue, Sheddable};

/// A frame for one connection.
pub(super) struct Parcel {
    pub(super) frame: Arc<Frame>,
    /// Null for a message that needs no envelope.
    pub(super) subscription: SubscriptionKey,
}

impl Parcel {
    pub(super) fn bare(frame: Frame) -> Self {
        Self { frame: Arc::new(frame), subscription: SubscriptionKey::null() }
    }
}

impl Sheddable for Parcel {
    fn rank(&self) -> Rank {
        self.frame.rank
    }

    fn bytes(&self) -> usize {
        const OVERHEAD: usize = 96;
        self.frame.bytes.len() + OVERHEAD
    }

    fn replacement_key(&self) -> Option<u64> {
        Some(self.frame.progress_key? ^ self.subscription.data().as_ffi())
    }

    fn can_slim(&self) -> bool {
        self.frame.lean.is_some()
    }

    fn slim(&mut self) {
        if let Some(lean) = self.frame.lean.clone() {
            self.frame = lean;
        }
    }
}

pub(super) struct Backlog {
    /// The rest of a write. It may begin in mid-frame, so none of it can be shed.
    pub(super) unsent: bytes::Bytes,
    pub(super) queue: ShedQueue<Parcel>,
    pub(super) moved_at: Instant,
    /// Feeders, which learn that the backlog is gone when these are dropped.
    pub(super) waiting: Vec<oneshot::Sender<()>>,
}

impl Backlog {
    pub(super) fn new(unsent: &[u8], most_bytes: usize, now: Instant) -> Box<Self> {
        Box::new(Self {
            unsent: bytes::Bytes::copy_from_slice(unsent),
            queue: ShedQueue::new(Capacity { items: usize::MAX, bytes: most_bytes }),
            moved_at: now,
            waiting: Vec::new(),
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.unsent.len() + self.queue.bytes()
    }
}
