//! Telling someone. The [`rules`] find trains that are missed, overdue or failing, and [`delivery`]
//! takes events to webhooks and spans to a collector. Each is a [`reader`] of the log.

pub(crate) mod delivery;
mod options;
mod reader;
mod rules;
mod watching;

use std::sync::Arc;

use futures_util::future::join_all;

pub(crate) use options::Options;
pub(crate) use reader::Log;
pub(crate) use rules::{Attention, Schedule};

use self::delivery::{Destination, Webhook, WebhookStatus};
use self::reader::Reader;
use self::rules::{Memory, Rules};
use self::watching::Watching;
use crate::event::{Alert, Text};
use crate::record::{Store, StoreError};

const WATCHER: &str = "alerts";

/// The record's time in milliseconds, and what the hub has heard.
pub(crate) type Clock = Arc<dyn Fn() -> (i64, Attention) + Send + Sync>;

pub(crate) struct Alerts {
    pub(crate) rules: Rules,
    pub(crate) destinations: Vec<Arc<Destination>>,
}

impl Alerts {
    /// Has new readers begin at the log's head as it is now, before the hub takes events.
    pub(crate) async fn register(&self, store: &Store) -> Result<(), StoreError> {
        let names = self.destinations.iter().map(|it| it.reader_name());
        store.register_readers(names.chain([WATCHER.into()]).collect()).await
    }

    pub(crate) async fn watch(self: Arc<Self>, log: Log, clock: Clock) {
        let work = |reader, _| async {
            let Err(why) = Watching::run(reader, self.rules.clone(), clock.clone()).await;
            why
        };
        Reader::keep(log, WATCHER.into(), work).await;
    }

    pub(crate) fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.destinations.iter().filter_map(|it| it.webhook())
    }

    pub(crate) async fn webhook_status(
        &self,
        store: &Store,
    ) -> Result<Vec<WebhookStatus>, StoreError> {
        join_all(self.webhooks().map(|webhook| webhook.status(store))).await.into_iter().collect()
    }
}

/// The open alerts with their trains, oldest first.
pub(crate) async fn open(store: &Store) -> Result<Vec<(Text, Alert)>, StoreError> {
    let mut alerts = Vec::new();
    for watch in store.watches(true).await? {
        let memory: Memory = serde_json::from_str(&watch.body)?;
        alerts.extend(memory.open_alerts().map(|alert| (watch.train.clone(), alert.clone())));
    }
    alerts.sort_by_key(|(_, alert)| alert.since);
    Ok(alerts)
}

/// The time up to which a train's schedule is met, from what is stored of it.
pub(crate) fn covered_until(watch: &str) -> Option<i64> {
    serde_json::from_str::<Memory>(watch).ok().map(|memory| memory.covered_until())
}
