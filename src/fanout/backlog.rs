//! What waits for a socket that is not taking bytes.

use std::sync::Arc;
use std::time::Instant;

use slotmap::Key;
use tokio::sync::oneshot;

use super::budget::{Budget, Claim, PLACE_BYTES};
use super::connection::SubscriptionKey;
use super::form::Frame;
use super::wire::Unsent;
use crate::queue::{Capacity, Rank, ShedQueue, Sheddable};

/// A frame for one connection.
pub(super) struct QueuedFrame {
    pub(super) frame: Arc<Frame>,
    /// Null for a message that needs no envelope.
    pub(super) subscription: SubscriptionKey,
}

impl QueuedFrame {
    pub(super) fn bare(frame: Frame) -> Self {
        Self { frame: Arc::new(frame), subscription: SubscriptionKey::null() }
    }
}

struct Waiting(QueuedFrame, Claim);

impl Sheddable for Waiting {
    fn rank(&self) -> Rank {
        self.0.frame.rank
    }

    fn bytes(&self) -> usize {
        self.0.frame.bytes.len() + PLACE_BYTES
    }

    fn replacement_key(&self) -> Option<u64> {
        Some(self.0.frame.progress_key? ^ self.0.subscription.data().as_ffi())
    }

    fn can_slim(&self) -> bool {
        self.0.frame.lean.is_some()
    }

    fn slim(&mut self) {
        if let Some(lean) = self.0.frame.lean.clone() {
            (self.1, self.0.frame) = (self.1.budget.claim_frame(&lean), lean);
        }
    }
}

pub(super) struct Backlog {
    pub(super) unsent: Unsent,
    queue: ShedQueue<Waiting>,
    pub(super) moved_at: Instant,
    /// Feeders, which learn that the backlog is gone when these are dropped.
    waiting: Vec<oneshot::Sender<()>>,
}

impl Backlog {
    pub(super) fn new(unsent: Unsent, most_bytes: usize, now: Instant) -> Box<Self> {
        let queue = ShedQueue::new(Capacity { items: usize::MAX, bytes: most_bytes });
        Box::new(Self { unsent, queue, moved_at: now, waiting: Vec::new() })
    }

    /// Shows `lost` each frame that is given up.
    pub(super) fn push(
        &mut self,
        queued_frame: QueuedFrame,
        budget: &Arc<Budget>,
        mut lost: impl FnMut(&QueuedFrame),
    ) {
        let claim = budget.claim_frame(&queued_frame.frame);
        self.queue.push_noting(Waiting(queued_frame, claim), |waiting| lost(&waiting.0));
    }

    /// Resolves, with an error, once the backlog is gone.
    pub(super) fn wait(&mut self) -> oneshot::Receiver<()> {
        let (waiting, cleared) = oneshot::channel();
        self.waiting.retain(|waiting| !waiting.is_closed());
        self.waiting.push(waiting);
        cleared
    }

    pub(super) fn pop(&mut self) -> Option<QueuedFrame> {
        self.queue.pop().map(|waiting| waiting.0)
    }

    pub(super) fn depth(&self) -> usize {
        self.queue.len()
    }

    /// What it would hold if it shared nothing.
    pub(super) fn bytes(&self) -> usize {
        self.unsent.len() + self.queue.bytes()
    }
}
