//! Users' own handlers for the live feed. They have a queue, so they can slow no subscriber.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::Core;
use crate::event::Event;
use crate::hook::{HookResult, contain};
use crate::queue::{Capacity, QueueStatus, SharedQueue};

pub(crate) type Handler = Box<dyn Fn(Arc<Event>) -> BoxFuture<'static, HookResult> + Send + Sync>;

pub(super) struct Handlers {
    all: Vec<Handler>,
    queue: SharedQueue<Arc<Event>>,
    busy: tokio::sync::Mutex<()>,
}

impl Handlers {
    pub(super) fn new(all: Vec<Handler>, capacity: Capacity) -> Self {
        Self { all, queue: SharedQueue::new("handlers", capacity), busy: Default::default() }
    }

    pub(super) fn push(&self, event: &Arc<Event>) {
        if !self.all.is_empty() {
            self.queue.push(event.clone());
        }
    }

    pub(super) fn status(&self) -> QueueStatus {
        self.queue.status()
    }

    pub(super) async fn drained(&self) {
        while !self.queue.is_empty() || self.busy.try_lock().is_err() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

impl Core {
    pub(super) async fn call_handlers(self: Arc<Self>) {
        let (Handlers { all, queue, busy }, mut batch) = (&self.handlers, Vec::new());
        loop {
            queue.filled().await;
            let _busy = busy.lock().await;
            queue.take(Capacity { items: 64, bytes: 1 << 20 }, &mut batch);
            for event in batch.drain(..) {
                for handler in all {
                    contain("handler", &event, async { handler(event.clone()).await }).await;
                }
            }
        }
    }
}
