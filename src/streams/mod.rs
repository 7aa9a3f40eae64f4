//! Runs' streams. Changes are committed many at a time, and only then shown to readers. Readers on
//! other hubs learn of them from the record's list of changes.

mod watched;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use tokio::sync::{mpsc, oneshot};

pub(crate) use watched::Watch;

use self::watched::Watched;
use crate::event::Text;
use crate::event::grant::Grant;
use crate::event::stream::page::Page;
use crate::event::stream::{Append, Opening, StreamId};
use crate::fanout::{Engine, StreamSource, Unavailable};
use crate::hook::{SinkError, StreamSink};
use crate::record::streams::{Change, Committed, Done, Limits, Order, Refusal, StreamWriter};
use crate::record::{Store, StoreError};

/// How soon another hub's change reaches a reader here.
const POLL: Duration = Duration::from_millis(40);
const EXPIRY_ROUND: Duration = Duration::from_secs(1);
/// A commit ends with the change that takes it past this.
const COMMIT_BYTES: usize = 8 << 20;

type Request = (Order, oneshot::Sender<Result<Done, Refusal>>);

pub(crate) struct Streams {
    store: Store,
    engine: Arc<Engine>,
    requests: mpsc::Sender<Request>,
    watched: Arc<Watched>,
}

impl Streams {
    /// The future does the work, and is to be spawned.
    pub(crate) fn new(
        store: Store,
        engine: Arc<Engine>,
        limits: Limits,
    ) -> (Arc<Self>, impl Future<Output = ()>) {
        let (requests, requested) = mpsc::channel(StreamWriter::MOST_ORDERS);
        let writer = StreamWriter::new(store.clone(), limits);
        let streams = Arc::new(Self { store, engine, requests, watched: Arc::default() });
        (streams.clone(), async move {
            let stamp = writer.stamp;
            tokio::join!(
                streams.commit_requests(writer, requested),
                streams.follow_others(stamp),
                streams.expire()
            );
        })
    }

    /// Answers once the change is committed.
    pub(crate) async fn change(&self, order: Order) -> Result<Done, Refusal> {
        let (answer, answered) = oneshot::channel();
        let unavailable = |why: &str| StoreError::Unavailable(why.into());
        self.requests
            .try_send((order, answer))
            .map_err(|_| unavailable("too many appends are waiting"))?;
        answered.await.map_err(|_| unavailable("the hub is stopping"))?
    }

    /// Has this hub follow the stream. Whatever is read afterwards is either up to date, or
    /// followed by news.
    pub(crate) fn watch(&self, stream: StreamId, tail: u64) -> Watch {
        self.watched.add(stream, tail)
    }

    pub(crate) fn source(self: &Arc<Self>, watch: Watch) -> Arc<dyn StreamSource> {
        Arc::new(Source { streams: self.clone(), watch })
    }

    /// `None` once the stream has been deleted.
    pub(crate) async fn read(
        &self,
        stream: StreamId,
        from: u64,
    ) -> Result<Option<Page>, StoreError> {
        Ok(self.store.stream_pages(&HashMap::from_iter([(stream, from)])).await?.pop())
    }

    async fn commit_requests(
        &self,
        mut writer: StreamWriter,
        mut requested: mpsc::Receiver<Request>,
    ) {
        while let Some(first) = requested.recv().await {
            let (mut orders, mut waiting, mut bytes, mut next) =
                (Vec::new(), Vec::new(), 0, Some(first));
            while let Some((order, answer)) = next.take() {
                if let Change::Open(Opening { bytes: own, .. })
                | Change::Append(Append { bytes: own, .. }) = &order.change
                {
                    bytes += own.len();
                }
                // Its bytes count against no budget once its sender has left.
                if !answer.is_closed() {
                    orders.push(order);
                    waiting.push(answer);
                }
                if orders.len() < StreamWriter::MOST_ORDERS && bytes < COMMIT_BYTES {
                    next = requested.try_recv().ok();
                }
            }
            match writer.commit(&orders).await {
                Ok(Committed { answers, pages, deleted }) => {
                    self.publish(pages, deleted).await;
                    waiting.into_iter().zip(answers).for_each(|(to, answer)| drop(to.send(answer)));
                }
                Err(error) => {
                    // It may have been committed all the same.
                    self.watched.doubt_all();
                    waiting.into_iter().for_each(|to| drop(to.send(Err(error.clone().into()))));
                }
            }
        }
    }

    async fn publish(&self, mut pages: Vec<Page>, deleted: Vec<StreamId>) {
        self.watched.tell(&mut pages, &deleted);
        if !pages.is_empty() || !deleted.is_empty() {
            self.engine.publish_streams(pages, deleted).await;
        }
    }

    async fn follow_others(&self, own_stamp: i64) {
        let mut revision = 0;
        loop {
            if self.watched.any().await {
                revision = 0;
            }
            match self.read_changes(revision, own_stamp).await {
                Ok(latest) => revision = latest,
                Err(error) => tracing::debug!(%error, "streams wait for the record"),
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn read_changes(&self, revision: i64, own_stamp: i64) -> Result<i64, StoreError> {
        let (changed, latest) = self.store.stream_changes(revision, own_stamp).await?;
        let tails = self.watched.tails(changed.as_deref());
        for places in tails.chunks(64).map(|part| HashMap::from_iter(part.iter().copied())) {
            let pages =
                self.store.stream_pages(&places).await.inspect_err(|_| self.watched.doubt_all())?;
            let deleted = places
                .into_keys()
                .filter(|id| pages.iter().all(|page| page.head.id != *id))
                .collect();
            self.publish(pages, deleted).await;
        }
        Ok(latest)
    }

    async fn expire(&self) {
        loop {
            tokio::time::sleep(EXPIRY_ROUND).await;
            if let Err(error) = self.store.delete_expired_streams().await {
                tracing::debug!(%error, "expired streams wait for the record");
            }
        }
    }
}

struct Source {
    streams: Arc<Streams>,
    watch: Watch,
}

#[async_trait]
impl StreamSource for Source {
    async fn read(&self, from: u64) -> Result<Option<Page>, Unavailable> {
        Ok(self.streams.read(self.watch.stream, from).await?)
    }
}

/// For runs in the hub's own process.
#[async_trait]
impl StreamSink for Streams {
    async fn open(&self, run: &Text, name: &Text, opening: Opening) -> Result<(), SinkError> {
        self.sink(run, name, Change::Open(opening)).await
    }

    async fn append(&self, run: &Text, name: &Text, append: Append) -> Result<(), SinkError> {
        self.sink(run, name, Change::Append(append)).await
    }
}

impl Streams {
    async fn sink(&self, run: &Text, name: &Text, change: Change) -> Result<(), SinkError> {
        let order = Order {
            run: run.clone(),
            name: name.clone(),
            grant: Arc::new(Grant::everything()),
            change,
        };
        self.change(order).await.map(drop).map_err(|refusal| match refusal {
            Refusal::Store(StoreError::Unavailable(why) | StoreError::Full(why)) => {
                SinkError::Unreachable(why)
            }
            Refusal::NoSuchRun | Refusal::RunHasEnded => SinkError::TooEarly(refusal.to_string()),
            _ => SinkError::Refused(refusal.to_string()),
        })
    }
}
