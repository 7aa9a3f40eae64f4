//! What all of a hub's backlogs hold together. Bytes that many of them share count once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::form::Frame;

/// Roughly what a place in a backlog takes.
pub(super) const PLACE_BYTES: usize = 96;

pub(super) struct Budget {
    most: usize,
    used: AtomicUsize,
    /// For each shard, what its backlogs would hold if nothing were shared.
    weights: Box<[AtomicUsize]>,
}

impl Budget {
    pub(super) fn new(most: usize, shards: usize) -> Arc<Self> {
        let weights = (0..shards).map(|_| AtomicUsize::new(0)).collect();
        Arc::new(Self { most, used: AtomicUsize::new(0), weights })
    }

    pub(super) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Whether a shard with this weight must give a connection up. The heaviest does.
    pub(super) fn is_overdrawn_by(&self, shard: usize, weight: usize) -> bool {
        self.weights[shard].store(weight, Relaxed);
        self.used() > self.most && self.weights.iter().all(|other| other.load(Relaxed) <= weight)
    }

    pub(super) fn claim_frame(self: &Arc<Self>, frame: &Arc<Frame>) -> Claim {
        let is_first = frame.holders.fetch_add(1, Relaxed) == 0;
        self.used.fetch_add(PLACE_BYTES + if is_first { frame.bytes.len() } else { 0 }, Relaxed);
        Claim { budget: self.clone(), own: PLACE_BYTES, frame: Some(frame.clone()) }
    }

    pub(super) fn claim_bytes(self: &Arc<Self>, own: usize) -> Claim {
        self.used.fetch_add(own, Relaxed);
        Claim { budget: self.clone(), own, frame: None }
    }
}

/// Counts for as long as it is kept.
pub(super) struct Claim {
    pub(super) budget: Arc<Budget>,
    own: usize,
    frame: Option<Arc<Frame>>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let last = self.frame.as_ref().filter(|frame| frame.holders.fetch_sub(1, Relaxed) == 1);
        let freed = self.own + last.map_or(0, |frame| frame.bytes.len());
        self.budget.used.fetch_sub(freed, Relaxed);
    }
}
