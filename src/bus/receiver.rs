//! Listens to the bus for ever, and keeps track of how well it hears.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{LinkError, Listener, PULSE, Topic, Transport};
use crate::event::read::{ReadLimits, Source, read_message};
use crate::event::{InstanceId, Message, Timestamp};
use crate::queue::Pauses;

/// The longest that a receiver which is leaving waits for the end of its backlog.
const LAST_MESSAGES: Duration = Duration::from_secs(5);

/// Where a receiver puts what it hears. No method may wait.
pub(crate) trait Inbox: Send + Sync {
    fn message(&self, message: Message);

    /// The subscription is back, and what was published meanwhile is lost.
    fn gap(&self);
}

/// A stretch of time in which nothing that was published can have been missed.
#[derive(Clone, Copy)]
pub(crate) struct Hearing {
    pub(crate) since: Instant,
    pub(crate) until: Instant,
}

#[derive(Default)]
pub(crate) struct Reception {
    state: Mutex<State>,
    leaving: CancellationToken,
    left: CancellationToken,
    pub(crate) reconnects: AtomicU64,
    pub(crate) unreadable: AtomicU64,
}

#[derive(Default)]
struct State {
    hearing: Option<Hearing>,
    is_cut_off: bool,
}

impl Reception {
    /// `None` while there is no subscription.
    pub(crate) fn hearing(&self) -> Option<Hearing> {
        self.state.lock().hearing
    }

    /// Ends the subscription, and waits for what is on its way. Then the inbox gets nothing more.
    pub(crate) async fn leave(&self) {
        self.leaving.cancel();
        self.left.cancelled().await;
    }
}

pub(crate) struct Receiver {
    pub(crate) own: InstanceId,
    pub(crate) limits: ReadLimits,
    pub(crate) reception: Arc<Reception>,
    pub(crate) inbox: Arc<dyn Inbox>,
}

impl Receiver {
    pub(crate) async fn run(self, transport: Arc<dyn Transport>, topic: Topic) {
        let (receiver, mut pauses) = (Arc::new(self), Pauses::new());
        let (leaving, _left) = (receiver.leaving(), receiver.reception.left.clone().drop_guard());
        while !leaving.is_cancelled() {
            let overdue = async {
                leaving.cancelled().await;
                tokio::time::sleep(LAST_MESSAGES).await;
                Err(LinkError(format!("they did not all come within {LAST_MESSAGES:?}")))
            };
            let ending = tokio::select! {
                ending = transport.listen(topic, receiver.clone()) => ending,
                ending = overdue => ending,
            };
            let lost = State { hearing: None, is_cut_off: true };
            let before = std::mem::replace(&mut *receiver.reception.state.lock(), lost);
            let Err(error) = ending else { return };
            if leaving.is_cancelled() {
                tracing::warn!(bus = transport.name(), %error, "stopping without the last messages");
                return;
            }
            if before.hearing.is_some() {
                pauses = Pauses::new();
            }
            // Workers hear only cancellations, and their sender already warns of an outage.
            if !before.is_cut_off && topic == Topic::Events {
                tracing::warn!(bus = transport.name(), %error, "cannot hear the bus; trying again");
            }
            leaving.run_until_cancelled(tokio::time::sleep(pauses.next())).await;
        }
    }
}

impl Listener for Receiver {
    fn alive(&self) {
        let now = Instant::now();
        let mut state = self.reception.state.lock();
        // A pulse that comes late means that the bus, or this process, has stood still.
        let unbroken = state.hearing.filter(|hearing| now - hearing.until < PULSE * 3);
        let since = unbroken.map_or(now, |hearing| hearing.since);
        state.hearing = Some(Hearing { since, until: now });
        let was_cut_off = std::mem::take(&mut state.is_cut_off);
        drop(state);
        if was_cut_off {
            tracing::info!("subscribed to the bus again");
            self.reception.reconnects.fetch_add(1, Relaxed);
            self.inbox.gap();
        }
    }

    fn leaving(&self) -> CancellationToken {
        self.reception.leaving.clone()
    }

    fn message(&self, bytes: Result<&[u8], &str>) {
        // A connection that has been given up may still be reading, on another thread.
        if self.reception.left.is_cancelled() {
            return;
        }
        let read = |bytes| read_message(bytes, Source::Bus, &self.limits, Timestamp::now());
        match bytes.map_err(str::to_owned).and_then(|bytes| read(bytes).map_err(|error| error.0)) {
            Ok(received) if received.instance.as_deref() == Some(self.own.as_str()) => {}
            Ok(received) => received.message.into_iter().for_each(|m| self.inbox.message(m)),
            Err(cause) => {
                let count = self.reception.unreadable.fetch_add(1, Relaxed) + 1;
                // A publisher that is broken for good must not fill the log.
                if count <= 10 || count.is_power_of_two() {
                    tracing::warn!(count, ?cause, "skipped a bus message that cannot be read");
                }
            }
        }
    }
}
