//! Two hubs on one SQLite record. The test itself is their bus.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::Sources;
use crate::event::filter::Filter;
use crate::event::grant::Grant;
use crate::event::{Event, Text};
use crate::fanout::Archive;
use crate::hub::{Core, Handler, Options};
use crate::record::Store;

pub(super) struct Site {
    folder: tempfile::TempDir,
    audits: bool,
    pub(super) hubs: Vec<Hub>,
}

pub(super) struct Hub {
    pub(super) core: Arc<Core>,
    /// All that has gone on its live feed.
    pub(super) live: Arc<Mutex<Vec<Arc<Event>>>>,
    pub(super) is_restarted: bool,
}

impl Site {
    pub(super) async fn start(audits: bool) -> Self {
        let mut site = Self { folder: tempfile::tempdir().unwrap(), audits, hubs: Vec::new() };
        site.hubs = vec![site.start_hub().await, site.start_hub().await];
        site
    }

    async fn start_hub(&self) -> Hub {
        let live = Arc::new(Mutex::new(Vec::new()));
        let told = live.clone();
        let handler: Handler = Box::new(move |event| {
            told.lock().push(event);
            Box::pin(async { Ok(()) })
        });
        let usual = Sources::default().load().unwrap().hub();
        let options = Options {
            audits: self.audits,
            record_queue: crate::queue::Capacity { items: 300, ..usual.queue },
            ..usual
        };
        let store = Store::open(None, self.folder.path()).await.unwrap();
        // A bus of its own, on which nobody else speaks.
        let bus = crate::Bus::in_process().open().unwrap();
        Hub {
            core: Core::start(options, store, Some(bus), vec![handler]).await.unwrap(),
            live,
            is_restarted: false,
        }
    }

    /// The hub loses whatever it has not written, as if it were killed.
    pub(super) async fn restart(&mut self, index: usize) {
        self.hubs[index].core.stop.cancel();
        self.hubs[index] = Hub { is_restarted: true, ..self.start_hub().await };
    }

    pub(super) async fn stop(self) {
        for hub in &self.hubs {
            hub.core.flush_and_stop().await;
        }
    }

    /// The log's events that moved their runs.
    pub(super) async fn record_feed(&self) -> Vec<Arc<Event>> {
        let (store, mut events) = (&self.hubs[0].core.store, Vec::new());
        let mut after = store.bounds().await.unwrap().horizon;
        loop {
            let page = store.replay(after, 1000, None).await.unwrap().unwrap();
            let recorded = page.entries.iter().filter_map(|entry| entry.recorded());
            events.extend(recorded.filter(|it| it.is_news).map(|it| it.event.clone()));
            if std::mem::replace(&mut after, page.end) == page.end {
                return events;
            }
        }
    }
}

impl Hub {
    pub(super) async fn snapshot(&self, runs: &BTreeSet<Text>) -> Vec<Arc<Event>> {
        let filter = Filter { runs: runs.clone(), ..Filter::default() };
        let (mut reader, mut events) =
            (self.core.archive.state(&filter, Arc::new(Grant::everything()), None), Vec::new());
        while let Some(more) = reader.next().await.ok().unwrap() {
            events.extend(more);
        }
        events
    }
}
