//! A shedding queue between any number of producers, which never wait, and one consumer.

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Capacity, Rank, Shed, ShedQueue, Sheddable};

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
pub(crate) struct QueueStatus {
    pub(crate) name: &'static str,
    pub(crate) depth: usize,
    pub(crate) bytes: usize,
    /// Since the host started.
    pub(crate) shed: Shed,
}

pub(crate) struct SharedQueue<T> {
    name: &'static str,
    // A plain mutex: no section awaits, and each does O(1) work for an item.
    state: Mutex<State<T>>,
    filled: Notify,
}

struct State<T> {
    queue: ShedQueue<T>,
    shed: Shed,
    /// What has been shed since the queue was last empty.
    episode: u64,
}

impl<T: Sheddable> SharedQueue<T> {
    pub(crate) fn new(name: &'static str, capacity: Capacity) -> Self {
        let state = State { queue: ShedQueue::new(capacity), shed: Shed::default(), episode: 0 };
        Self { name, state: Mutex::new(state), filled: Notify::new() }
    }

    pub(crate) fn push(&self, item: T) -> Shed {
        self.push_noting(item, |_| {})
    }

    /// Like [`Self::push`], and shows `lost` each item that is given up.
    pub(crate) fn push_noting(&self, item: T, lost: impl FnMut(&T)) -> Shed {
        let mut state = self.state.lock();
        let was_empty = state.queue.is_empty();
        let shed = state.queue.push_noting(item, lost);
        let begins_episode = shed.total() > 0 && state.episode == 0;
        state.shed += shed;
        state.episode += shed.total();
        drop(state);
        if was_empty {
            self.filled.notify_one();
        }
        if begins_episode {
            tracing::warn!(queue = self.name, "the queue is full, and sheds by rank");
        }
        shed
    }

    /// Moves the oldest items to `batch`, and does not wait for any.
    pub(crate) fn take(&self, most: Capacity, batch: &mut Vec<T>) {
        let mut state = self.state.lock();
        state.queue.take(most, batch);
        if state.episode > 0 && state.queue.is_empty() {
            let shed = std::mem::take(&mut state.episode);
            drop(state);
            tracing::warn!(queue = self.name, shed, "the queue has caught up");
        }
    }

    /// Gives up every item of the lowest rank, and counts them.
    pub(crate) fn shed_steps(&self) {
        let mut state = self.state.lock();
        let shed = state.queue.shed_steps();
        state.shed += shed;
    }

    /// Waits until there is an item.
    pub(crate) async fn filled(&self) {
        while self.is_empty() {
            self.filled.notified().await;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.state.lock().queue.is_empty()
    }

    /// Counts an item that was lost after it had left the queue.
    pub(crate) fn count_lost(&self, rank: Rank) {
        self.state.lock().shed.count(rank);
    }

    /// Takes back the count of outcomes that found room elsewhere.
    pub(crate) fn uncount_outcomes(&self, count: u64) {
        self.state.lock().shed.outcome -= count;
    }

    pub(crate) fn status(&self) -> QueueStatus {
        let state = self.state.lock();
        let (depth, bytes) = (state.queue.len(), state.queue.bytes());
        QueueStatus { name: self.name, depth, bytes, shed: state.shed }
    }

    pub(crate) fn inspect<R>(&self, look: impl FnOnce(&ShedQueue<T>) -> R) -> R {
        look(&self.state.lock().queue)
    }
}
