//! Takes what the log holds to a URL: at least once, and in order.

mod otlp;
mod retry;
mod slack;
mod webhook;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub(crate) use otlp::{Collector, Options as OtlpOptions};
pub(crate) use webhook::{Options as WebhookOptions, Webhook, WebhookStatus};

use self::retry::{Refusal, Retries};
use super::reader::{Interruption, Log, Reader};
use crate::event::cursor::{Entry, Page};
use crate::event::{EventType, Text, Timestamp};
use crate::record::{Store, StoreError};

const MOST_SET_ASIDE: usize = 100;

pub(crate) enum Destination {
    Webhook(Box<Webhook>),
    Collector(Box<Collector>),
}

/// One request, named after the last event that it covers.
struct Message {
    event_id: Text,
    event_type: EventType,
    id: String,
    body: bytes::Bytes,
}

/// How a destination is doing. Stored as JSON.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct History {
    last_delivered_at: Option<Timestamp>,
    failing_since: Option<Timestamp>,
    last_error: Option<String>,
    /// Entries of the log that retention removed before they were looked at.
    expired: i64,
    pub(crate) set_aside_count: u64,
    /// The latest hundred, oldest first.
    set_aside: Vec<SetAside>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetAside {
    event_id: Text,
    event_type: EventType,
    /// The webhook's filter finds the event first after this cursor.
    after: String,
    reason: String,
    at: Timestamp,
}

impl Destination {
    pub(super) fn webhook(&self) -> Option<&Webhook> {
        if let Self::Webhook(webhook) = self { Some(webhook) } else { None }
    }

    pub(super) fn reader_name(&self) -> String {
        self.webhook().map_or("otlp".into(), Webhook::reader_name)
    }

    pub(crate) async fn serve(self: Arc<Self>, log: Log) {
        let destination = &*self;
        let work = |reader, saved: String| async move {
            let history = serde_json::from_str(&saved).unwrap_or_default();
            let retries = Retries::default();
            let deliverer = Deliverer { destination, reader, history, retries, has_news: false };
            let Err(why) = deliverer.run().await;
            why
        };
        Reader::keep(log, self.reader_name(), work).await;
    }

    /// The first message that these entries make, and how many of them it covers.
    async fn compose(
        &self,
        store: &Store,
        entries: &[Entry],
    ) -> Result<Option<(Message, usize)>, StoreError> {
        match self {
            Self::Webhook(webhook) => Ok(webhook.compose(entries)),
            Self::Collector(collector) => collector.compose(store, entries).await,
        }
    }

    async fn send(&self, message: &Message) -> Result<(), Refusal> {
        let request = match self {
            Self::Webhook(webhook) => webhook.request(&message.id, message.body.clone()),
            Self::Collector(collector) => collector.request(message.body.clone()),
        };
        retry::send(request).await
    }
}

struct Deliverer<'a> {
    destination: &'a Destination,
    reader: Reader,
    history: History,
    retries: Retries,
    /// The history has changed since it was saved.
    has_news: bool,
}

impl Deliverer<'_> {
    async fn run(mut self) -> Result<Infallible, Interruption> {
        loop {
            if let Some(page) = self.reader.next(self.reader.time_to_save(self.has_news)).await? {
                self.deliver(page).await?;
            }
            self.save_if_due().await?;
        }
    }

    async fn deliver(&mut self, page: Arc<Page>) -> Result<(), Interruption> {
        let (destination, store, mut done) = (self.destination, self.reader.log.store.clone(), 0);
        while let Some((message, count)) =
            self.holding(destination.compose(&store, &page.entries[done..])).await??
        {
            done += count;
            let (cursor, sent) =
                (page.entries[done - 1].cursor, self.holding(destination.send(&message)).await?);
            if let Err(refusal) = sent {
                // A dead receiver keeps one message in memory. The rest is read again.
                drop(page);
                self.insist(&message, refusal).await?;
                self.reader.hold.cursor = cursor;
                return Ok(());
            }
            self.note_delivered();
            self.reader.hold.cursor = cursor;
        }
        self.reader.hold.cursor = page.end;
        Ok(())
    }

    /// Tries until the message is accepted or set aside.
    async fn insist(
        &mut self,
        message: &Message,
        mut refusal: Refusal,
    ) -> Result<(), Interruption> {
        let (destination, name) = (self.destination, self.destination.reader_name());
        self.reader.rest();
        loop {
            if self.history.failing_since.is_none() {
                tracing::warn!(to = name, why = refusal.why, "cannot deliver; trying again");
            }
            self.history.failing_since.get_or_insert_with(Timestamp::now);
            (self.history.last_error, self.has_news) = (Some(refusal.why.clone()), true);
            let Some(pause) = self.retries.after(&refusal) else { break };
            self.holding(tokio::time::sleep(pause)).await?;
            match self.holding(destination.send(message)).await? {
                Ok(()) => {
                    self.note_delivered();
                    return Ok(());
                }
                Err(again) => refusal = again,
            }
        }
        tracing::warn!(to = name, event = ?message.event_id, why = refusal.why, "set aside");
        let History { set_aside, set_aside_count, failing_since, .. } = &mut self.history;
        set_aside.push(SetAside {
            event_id: message.event_id.clone(),
            event_type: message.event_type,
            after: self.reader.hold.cursor.to_string(),
            reason: refusal.why,
            at: Timestamp::now(),
        });
        set_aside.drain(..set_aside.len().saturating_sub(MOST_SET_ASIDE));
        (*set_aside_count, *failing_since) = (*set_aside_count + 1, None);
        Ok(())
    }

    fn note_delivered(&mut self) {
        let History { last_delivered_at, failing_since, last_error, .. } = &mut self.history;
        (*last_delivered_at, *failing_since, *last_error) = (Some(Timestamp::now()), None, None);
        (self.retries, self.has_news) = (Retries::default(), true);
    }

    /// Keeps the lease while `work` takes its time.
    async fn holding<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Interruption> {
        tokio::pin!(work);
        loop {
            self.save_if_due().await?;
            let left = self.reader.time_to_save(self.has_news).max(Duration::from_millis(1));
            if let Ok(result) = tokio::time::timeout(left, &mut work).await {
                return Ok(result);
            }
        }
    }

    async fn save_if_due(&mut self) -> Result<(), Interruption> {
        if self.reader.time_to_save(self.has_news).is_zero() {
            self.history.expired += std::mem::take(&mut self.reader.expired);
            self.has_news = false;
            self.reader.save(&serde_json::to_string(&self.history)?).await?;
        }
        Ok(())
    }
}
