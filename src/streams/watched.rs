//! The streams that have live readers on this hub.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

use crate::event::stream::StreamId;
use crate::event::stream::page::Page;

#[derive(Default)]
pub(super) struct Watched {
    streams: Mutex<HashMap<StreamId, Entry>>,
    has_grown: Notify,
    is_doubted: AtomicBool,
}

struct Entry {
    readers: usize,
    /// As far as this hub knows.
    tail: u64,
    /// Made for the first long poll. `None` is sent for a deletion.
    polls: Option<broadcast::Sender<Option<Page>>>,
}

/// One reader's interest in a stream, until it is dropped.
pub(crate) struct Watch {
    watched: Arc<Watched>,
    pub(super) stream: StreamId,
}

impl Watched {
    pub(super) fn add(self: &Arc<Self>, stream: StreamId, tail: u64) -> Watch {
        self.streams
            .lock()
            .entry(stream)
            .or_insert(Entry { readers: 0, tail, polls: None })
            .readers += 1;
        self.has_grown.notify_one();
        Watch { watched: self.clone(), stream }
    }

    /// Waits until there is one. Returns whether it had to.
    pub(super) async fn any(&self) -> bool {
        let mut has_waited = false;
        while self.streams.lock().is_empty() {
            has_waited = true;
            self.has_grown.notified().await;
        }
        has_waited
    }

    /// Has the next call of [`Self::tails`] give them all.
    pub(super) fn doubt_all(&self) {
        self.is_doubted.store(true, SeqCst);
    }

    /// Of those among `changed`, or of all.
    pub(super) fn tails(&self, changed: Option<&[StreamId]>) -> Vec<(StreamId, u64)> {
        let (streams, is_doubted) = (self.streams.lock(), self.is_doubted.swap(false, SeqCst));
        let tail = |id: &StreamId| Some((*id, streams.get(id)?.tail));
        match changed.filter(|_| !is_doubted) {
            Some(changed) => {
                HashMap::from_iter(changed.iter().filter_map(tail)).into_iter().collect()
            }
            None => streams.keys().filter_map(tail).collect(),
        }
    }

    /// Wakes the long polls, and drops the pages that nobody wants.
    pub(super) fn tell(&self, pages: &mut Vec<Page>, deleted: &[StreamId]) {
        let mut streams = self.streams.lock();
        pages.retain(|page| {
            let Some(entry) = streams.get_mut(&page.head.id) else { return false };
            entry.tail = entry.tail.max(page.head.tail);
            entry.polls.iter().for_each(|polls| drop(polls.send(Some(page.clone()))));
            true
        });
        deleted
            .iter()
            .filter_map(|id| streams.get(id)?.polls.as_ref())
            .for_each(|polls| drop(polls.send(None)));
    }
}

impl Watch {
    /// Each page that is committed from now on, and `None` if the stream is deleted.
    pub(crate) fn news(&self) -> Option<broadcast::Receiver<Option<Page>>> {
        let mut streams = self.watched.streams.lock();
        Some(
            streams
                .get_mut(&self.stream)?
                .polls
                .get_or_insert_with(|| broadcast::Sender::new(1))
                .subscribe(),
        )
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut streams = self.watched.streams.lock();
        if let Some(entry) = streams.get_mut(&self.stream) {
            entry.readers -= 1;
            if entry.readers == 0 {
                streams.remove(&self.stream);
            }
        }
    }
}
