//! Listens to the bus for ever, and keeps track of how well it hears.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{LinkError, Listener, PING_INTERVAL, Topic, Transport};
use crate::event::read::{ReadLimits, Source, read_message};
use crate::event::{InstanceId, Message, Timestamp};
use crate::queue::Pauses;

/// The longest that a receiver which is leaving waits for the end of its backlog.
const LAST_MESSAGES: Duration = Duration::from_secs(5);

/// Where a receiver puts what it hears. No method may wait.
pub(crate) trait Inbox: Send + Sync {
    /// `from` names the sender, if that has said who it is.
    fn message(&self, message: Message, from: Option<&str>);

    /// The subscription is back, and what was published since then is lost.
    fn gap(&self, since: Timestamp);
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
    /// When the last pulse came before the subscription was lost.
    cut_off_at: Option<Instant>,
}

impl Reception {
    /// `None` while there is no subscription.
    pub(crate) fn hearing(&self) -> Option<Hearing> {
        self.state.lock().hearing
    }

    /// Returns the state before.
    fn cut_off(&self) -> State {
        let mut state = self.state.lock();
        let last_heard = state.cut_off_at.or(state.hearing.map(|hearing| hearing.until));
        let cut_off_at = last_heard.or_else(|| Some(Instant::now()));
        std::mem::replace(&mut state, State { hearing: None, cut_off_at })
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
            let before = receiver.reception.cut_off();
            let Err(error) = ending else { return };
            if leaving.is_cancelled() {
                tracing::warn!(bus = transport.name(), %error, "stopping without the last messages");
                return;
            }
            if before.hearing.is_some() {
                pauses = Pauses::new();
            }
            // Workers hear only cancellations, and their sender already warns of an outage.
            if before.cut_off_at.is_none() && topic == Topic::Events {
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
        // A ping that comes late means that the bus, or this process, has stood still.
        let unbroken = state.hearing.filter(|hearing| now - hearing.until < PING_INTERVAL * 3);
        let since = unbroken.map_or(now, |hearing| hearing.since);
        state.hearing = Some(Hearing { since, until: now });
        let cut_off_at = state.cut_off_at.take();
        drop(state);
        if let Some(cut_off_at) = cut_off_at {
            tracing::info!("subscribed to the bus again");
            self.reception.reconnects.fetch_add(1, Relaxed);
            let lasted = (now - cut_off_at).as_millis() as i64;
            self.inbox.gap(Timestamp::from_millis(Timestamp::now().millis() - lasted));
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
            Ok(received) => {
                let from = received.instance.as_deref();
                received.message.into_iter().for_each(|message| self.inbox.message(message, from));
            }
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
