//! Publishers that await an answer. One that would wait long is refused before its body is parsed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use slab::Slab;
use tokio::sync::oneshot;

use super::BATCH;
use crate::event::Message;
use crate::event::grant::Grant;
use crate::queue::Capacity;
use crate::record::{Accepted, Refusal};

pub(super) struct Request {
    pub(super) messages: Vec<Message>,
    pub(super) grant: Arc<Grant>,
    pub(super) answer: oneshot::Sender<Result<Accepted, Refusal>>,
}

#[cfg_attr(not(feature = "hub"), allow(dead_code))]
pub(super) struct Requests {
    capacity: Capacity,
    admitted: Arc<Mutex<Admitted>>,
    waiting: Mutex<VecDeque<Request>>,
}

/// The requests that are being parsed, are waiting, or are being written.
#[derive(Default)]
struct Admitted {
    since: Slab<Instant>,
    events: usize,
    bytes: usize,
}

/// A request's place among those that are admitted.
#[cfg(feature = "hub")]
pub(crate) struct Ticket {
    admitted: Arc<Mutex<Admitted>>,
    key: usize,
    size: Capacity,
}

#[cfg(feature = "hub")]
impl Drop for Ticket {
    fn drop(&mut self) {
        let mut admitted = self.admitted.lock();
        admitted.since.remove(self.key);
        admitted.events -= self.size.items;
        admitted.bytes -= self.size.bytes;
    }
}

impl Requests {
    pub(super) fn new(capacity: Capacity) -> Self {
        let capacity = Capacity {
            items: capacity.items.max(BATCH.items),
            bytes: capacity.bytes.max(BATCH.bytes),
        };
        Self { capacity, admitted: Arc::default(), waiting: Mutex::default() }
    }

    /// The oldest, up to and including the one that fills a batch.
    pub(super) fn take(&self) -> Vec<Request> {
        let (mut waiting, mut room) = (self.waiting.lock(), BATCH.items);
        let fitting = waiting.iter().take_while(|request| {
            let had_room = room > 0;
            room = room.saturating_sub(request.messages.len());
            had_room
        });
        let count = fitting.count();
        waiting.drain(..count).collect()
    }

    pub(super) fn take_all(&self) -> VecDeque<Request> {
        std::mem::take(&mut *self.waiting.lock())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.lock().is_empty()
    }

    #[cfg(feature = "hub")]
    pub(super) fn since(&self) -> Option<Instant> {
        self.admitted.lock().since.iter().map(|(_, since)| *since).min()
    }

    #[cfg(feature = "hub")]
    pub(super) fn events(&self) -> usize {
        self.admitted.lock().events
    }
}

#[cfg(feature = "hub")]
impl super::Writer {
    /// Holds verdicts back, for a request that was refused before it came to [`Self::admit`].
    pub(crate) fn note_refusal(&self) {
        self.heartbeat_queue.note_refusal();
    }

    /// Admits a request of about this size, unless it would wait long. Nobody is judged for a
    /// while after a refusal, since the request may have held a heartbeat or an outcome.
    pub(crate) fn admit(&self, size: Capacity) -> Option<Ticket> {
        let Requests { capacity, admitted: shared, .. } = &self.requests;
        let mut admitted = shared.lock();
        if admitted.events >= capacity.items
            || admitted.bytes >= capacity.bytes
            || admitted.since.len() >= BATCH.items
        {
            drop(admitted);
            self.note_refusal();
            return None;
        }
        admitted.events += size.items;
        admitted.bytes += size.bytes;
        Some(Ticket { admitted: shared.clone(), key: admitted.since.insert(Instant::now()), size })
    }

    /// Records all the messages or none, as far as the grant allows.
    pub(crate) async fn request(
        &self,
        messages: Vec<Message>,
        grant: Arc<Grant>,
    ) -> Result<Accepted, Refusal> {
        use crate::record::StoreError;
        use crate::record::heartbeats::Heartbeat;
        let stopping = |_| Refusal::from(StoreError::Unavailable("the hub is stopping".into()));
        let heartbeats: Vec<_> = messages.iter().filter_map(Heartbeat::of).collect();
        let mut accepted = Accepted::default();
        if messages.iter().all(|message| matches!(message, Message::Heartbeat { .. })) {
            accepted.cursor = self.store.bounds().await?.head;
        } else {
            let (answer, answered) = oneshot::channel();
            self.requests.waiting.lock().push_back(Request {
                messages,
                grant: grant.clone(),
                answer,
            });
            self.is_awaited.notify_one();
            accepted = answered.await.map_err(stopping)?.inspect_err(|refusal| {
                if matches!(
                    refusal,
                    Refusal::Store(StoreError::Unavailable(_) | StoreError::Full(_))
                ) {
                    self.heartbeat_queue.note_refusal();
                }
            })?;
        }
        if !heartbeats.is_empty() {
            let beat =
                self.heartbeat_queue.request(heartbeats, grant)?.await.map_err(stopping)??;
            accepted.cancel.extend(beat.cancel);
            accepted.heartbeats = beat.heartbeats;
        }
        accepted.cancel.sort_unstable();
        accepted.cancel.dedup();
        Ok(accepted)
    }
}
