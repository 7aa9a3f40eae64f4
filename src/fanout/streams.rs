//! The live readers of runs' streams. One at the tail is only a place in a list, and shares each
//! frame with the others there. One that is behind has a task, which reads at the socket's pace.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use slotmap::{Key, SecondaryMap};
use smallvec::SmallVec;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::backlog::QueuedFrame;
use super::connection::{ConnectionKey, SubscriptionKey};
use super::form::Frame;
use super::shard::{Shard, ShardHandle};
use super::{Link, Unavailable};
use crate::event::Timestamp;
use crate::event::stream::StreamId;
use crate::event::stream::page::{Page, cursor};

/// Where a reader that is behind gets its bytes. It is kept for as long as the reader lasts.
#[async_trait]
pub(crate) trait StreamSource: Send + Sync {
    /// `None` once the stream has been deleted.
    async fn read(&self, from: u64) -> Result<Option<Page>, Unavailable>;
}

pub(crate) struct StreamRequest {
    pub(crate) stream: StreamId,
    pub(crate) from: u64,
    pub(crate) in_base64: bool,
    pub(crate) echoed_cursor: Option<u64>,
    pub(crate) source: Arc<dyn StreamSource>,
}

#[derive(Default)]
pub(super) struct StreamReaders {
    by_stream: HashMap<StreamId, SmallVec<[ConnectionKey; 2]>>,
    readers: SecondaryMap<ConnectionKey, Reader>,
}

struct Reader {
    /// Its `from` moves on with what the reader is sent.
    request: StreamRequest,
    /// The latest version of the stream that the reader is known to need.
    version: u64,
    catching_up: Option<AbortOnDropHandle<()>>,
}

impl StreamReaders {
    pub(super) fn remove(&mut self, key: ConnectionKey) {
        let Some(Reader { request, .. }) = self.readers.remove(key) else { return };
        let others = self.by_stream.entry(request.stream).or_default();
        others.retain(|other| *other != key);
        if others.is_empty() {
            self.by_stream.remove(&request.stream);
        }
    }
}

impl Link<'_> {
    pub(crate) fn read_stream(&mut self, request: StreamRequest) {
        let streams = &mut self.shard.streams;
        streams.by_stream.entry(request.stream).or_default().push(self.key);
        streams.readers.insert(self.key, Reader { request, version: 0, catching_up: None });
        self.shard.catch_up(self.key);
    }
}

/// Readers share a frame if they are at one place, and agree on base64.
type Style = (u64, bool);

enum Step {
    Read(u64),
    Wait(oneshot::Receiver<()>),
}

async fn catch_up(
    shard: Arc<ShardHandle>,
    key: ConnectionKey,
    source: Arc<dyn StreamSource>,
) -> Option<()> {
    loop {
        match shard.ask(move |shard| shard.next_step(key)).await? {
            Step::Wait(unblocked) => drop(unblocked.await),
            Step::Read(from) => {
                let page = source.read(from).await.ok().flatten();
                shard.ask(move |shard| shard.take_page(key, page)).await?;
            }
        }
    }
}

impl Shard {
    fn catch_up(&mut self, key: ConnectionKey) {
        if let Some(reader) = self.streams.readers.get_mut(key) {
            let task = catch_up(self.handle.clone(), key, reader.request.source.clone());
            reader.catching_up = Some(AbortOnDropHandle::new(tokio::spawn(async {
                task.await.unwrap_or_default()
            })));
        }
    }

    fn next_step(&mut self, key: ConnectionKey) -> Option<Step> {
        self.write_pending(key);
        Some(match &mut self.connections.get_mut(key)?.backlog {
            Some(backlog) => Step::Wait(backlog.wait()),
            None => Step::Read(self.streams.readers.get(key)?.request.from),
        })
    }

    /// `None` once the reader needs its task no more. Without a page, it must ask again itself.
    fn take_page(&mut self, key: ConnectionKey, page: Option<Page>) -> Option<()> {
        let Some(page) = page else {
            self.end_stream(key);
            return None;
        };
        let Reader { request, version, catching_up } = self.streams.readers.get_mut(key)?;
        let events = page
            .events(request.in_base64, cursor(Timestamp::now().millis(), request.echoed_cursor));
        let is_level = page.is_up_to_date() && page.head.version >= *version;
        *version = page.head.version.max(*version);
        catching_up.take_if(|_| is_level);
        self.send_stream(key, Arc::new(Frame::message(events.text)), events.next, &page);
        (!is_level).then_some(())
    }

    fn send_stream(&mut self, key: ConnectionKey, frame: Arc<Frame>, next: u64, page: &Page) {
        let Some(reader) = self.streams.readers.get_mut(key) else { return };
        reader.request.from = next;
        let queued_frame = QueuedFrame { frame, subscription: SubscriptionKey::null() };
        self.output.enqueue(key, &mut self.connections[key], queued_frame);
        if page.ending().is_some() {
            self.end_stream(key);
        }
    }

    /// Ends the response, once the socket has taken all that it has been given.
    fn end_stream(&mut self, key: ConnectionKey) {
        self.write_pending(key);
        self.streams.remove(key);
        match self.connections.get_mut(key).and_then(|it| it.backlog.as_mut()) {
            None => Link { shard: self, key }.close_normally(),
            Some(backlog) => {
                let unblocked = backlog.wait();
                Link { shard: self, key }.defer(unblocked, |_, link| link.close_normally());
            }
        }
    }

    pub(super) fn publish_streams(&mut self, pages: &[Page], deleted: &[StreamId]) {
        let cursor = cursor(Timestamp::now().millis(), None);
        for page in pages {
            let mut frames = SmallVec::<[(Style, Arc<Frame>, u64); 2]>::new();
            for key in self.streams.by_stream.get(&page.head.id).cloned().unwrap_or_default() {
                let Some(reader) = self.streams.readers.get_mut(key) else { continue };
                let is_known = page.head.version <= reader.version;
                reader.version = page.head.version.max(reader.version);
                if is_known || reader.catching_up.is_some() {
                    continue;
                }
                let (connection, style) =
                    (&self.connections[key], (reader.request.from, reader.request.in_base64));
                let is_ready =
                    connection.backlog.is_none() && !connection.is_full() && page.is_up_to_date();
                if is_ready
                    && frames.iter().all(|(of, ..)| *of != style)
                    && let Some(rest) = page.since(style.0)
                {
                    let events = rest.events(style.1, cursor);
                    frames.push((style, Arc::new(Frame::message(events.text)), events.next));
                }
                match frames.iter().find(|(of, ..)| is_ready && *of == style) {
                    Some((_, frame, next)) => self.send_stream(key, frame.clone(), *next, page),
                    None => self.catch_up(key),
                }
            }
        }
        for key in deleted
            .iter()
            .filter_map(|id| self.streams.by_stream.get(id))
            .flatten()
            .copied()
            .collect::<Vec<_>>()
        {
            self.end_stream(key);
        }
    }
}
