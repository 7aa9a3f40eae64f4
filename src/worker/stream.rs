//! Writing a run's stream: in batches, exactly once, and with nothing shed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::watch;

use super::Run;
use crate::event::stream::{Append, Opening, Producer};
use crate::event::{Attempt, Text, Timestamp};
use crate::hook::{SinkError, StreamSink};
use crate::queue::Pauses;

const CONTENT_TYPE: &str = "text/plain; charset=utf-8";
/// A write waits while this much is unsent.
const BUFFER_BYTES: usize = 1 << 20;
const BATCH_BYTES: usize = 256 << 10;
/// The least time from one small batch to the next.
const BATCH_INTERVAL: Duration = Duration::from_millis(10);
/// How long the hub may take to learn of the attempt.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// How long an attempt's end waits for a hub that takes nothing.
const END_PATIENCE: Duration = Duration::from_secs(30);

/// Why bytes were not written to a [`RunStream`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The hub has yet to take what was written before. Only [`RunStream::try_write`] says this.
    #[error("the stream's buffer is full")]
    Full,
    /// It has been closed, or its attempt has ended.
    #[error("the stream is closed")]
    Closed,
    /// The hub refused, so nothing more can be written.
    #[error("the stream cannot be written: {cause}")]
    #[non_exhaustive]
    Broken {
        /// What went wrong.
        cause: String,
    },
}

/// One of a run's streams of text. Clones are the same stream. It is closed when its run completes.
///
/// ```no_run
/// # async fn example(run: trackside::Run) -> Result<(), trackside::Failure> {
/// let answer = run.stream("answer");
/// answer.write("Hello, ").await?;
/// answer.write("world.").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct RunStream(watch::Sender<State>);

#[derive(Debug, Default)]
struct State {
    /// What the hub has not acknowledged.
    unsent: Vec<u8>,
    /// Set once nothing more may be written: whether the stream is then to be closed.
    last_word: Option<bool>,
    done: Option<Result<(), StreamError>>,
}

impl RunStream {
    /// Adds bytes. It returns before the hub has them, unless a MiB is waiting already.
    pub async fn write(&self, bytes: impl AsRef<[u8]>) -> Result<(), StreamError> {
        let mut changes = self.0.subscribe();
        loop {
            match self.try_write(bytes.as_ref()) {
                Err(StreamError::Full) => {
                    changes.changed().await.map_err(|_| StreamError::Closed)?
                }
                result => return result,
            }
        }
    }

    /// Like [`Self::write`], but it fails where that would wait.
    pub fn try_write(&self, bytes: impl AsRef<[u8]>) -> Result<(), StreamError> {
        let mut result = Ok(());
        self.0.send_if_modified(|state| {
            result = match &state.done {
                Some(Err(error)) => Err(error.clone()),
                _ if state.last_word.is_some() => Err(StreamError::Closed),
                _ if state.unsent.len() >= BUFFER_BYTES => Err(StreamError::Full),
                _ => Ok(()),
            };
            result.as_ref().map(|()| state.unsent.extend_from_slice(bytes.as_ref())).is_ok()
        });
        result
    }

    /// Tells readers that this is all, and waits until the hub has everything.
    pub async fn close(&self) -> Result<(), StreamError> {
        self.stop(true);
        let mut changes = self.0.subscribe();
        let state = changes.wait_for(|state| state.done.is_some()).await;
        state.ok().and_then(|state| state.done.clone()).unwrap_or(Err(StreamError::Closed))
    }

    fn stop(&self, closes: bool) {
        self.0.send_modify(|state| state.last_word = state.last_word.or(Some(closes)));
    }

    /// Waits for as long as the hub goes on taking what is left.
    async fn drain(&self) -> Result<(), StreamError> {
        let mut changes = self.0.subscribe();
        while changes.borrow_and_update().done.is_none()
            && tokio::time::timeout(END_PATIENCE, changes.changed()).await.is_ok()
        {}
        self.finish(Err("the hub did not take it in time".into()));
        self.0.borrow().done.clone().unwrap_or(Ok(()))
    }

    fn finish(&self, result: Result<(), String>) {
        let result = result.map_err(|cause| StreamError::Broken { cause });
        self.0.send_modify(|state| {
            state.unsent = Vec::new();
            state.done.get_or_insert(result);
        });
    }

    async fn send_all(
        &self,
        sink: &dyn StreamSink,
        run: &Text,
        name: &Text,
        attempt: u32,
    ) -> Result<(), String> {
        let content_type: Text = CONTENT_TYPE.into();
        let opening = || Opening {
            content_type: content_type.clone(),
            will_close: true,
            attempt: Attempt(attempt),
            ..Opening::default()
        };
        insist(START_PATIENCE, || sink.open(run, name, opening())).await?;
        // A job that is delivered again may have the same attempt, and must still fence the last.
        let epoch = u64::from(attempt.min(2047)) << 42 | Timestamp::now().millis().unsigned_abs();
        let mut changes = self.0.subscribe();
        for seq in 0.. {
            let (bytes, last_word) = {
                let has_work =
                    |state: &State| !state.unsent.is_empty() || state.last_word.is_some();
                let Ok(state) = changes.wait_for(has_work).await else { break };
                let batch = &state.unsent[..state.unsent.len().min(BATCH_BYTES)];
                (
                    Bytes::copy_from_slice(batch),
                    state.last_word.filter(|_| batch.len() == state.unsent.len()),
                )
            };
            let (count, closes, began) = (bytes.len(), last_word == Some(true), Instant::now());
            if count > 0 || closes {
                let producer = Some(Producer { id: "run".into(), epoch, seq });
                let append = Append {
                    content_type: content_type.clone(),
                    bytes,
                    closes,
                    seq: None,
                    producer,
                };
                insist(Duration::ZERO, || sink.append(run, name, append.clone())).await?;
            }
            if last_word.is_some() {
                break;
            }
            self.0.send_modify(|state| drop(state.unsent.drain(..count.min(state.unsent.len()))));
            if count < BATCH_BYTES {
                tokio::time::sleep_until((began + BATCH_INTERVAL).into()).await;
            }
        }
        Ok(())
    }
}

async fn insist<F: Future<Output = Result<(), SinkError>>>(
    patience: Duration,
    call: impl Fn() -> F,
) -> Result<(), String> {
    let (mut pauses, mut refused_since) = (Pauses::new(), None);
    loop {
        match call().await {
            Ok(()) => return Ok(()),
            Err(SinkError::Unreachable(why)) => tracing::debug!(why, "a stream waits for the hub"),
            Err(SinkError::TooEarly(_))
                if refused_since.get_or_insert_with(Instant::now).elapsed() < patience => {}
            Err(SinkError::TooEarly(why) | SinkError::Refused(why)) => return Err(why),
        }
        tokio::time::sleep(pauses.next()).await;
    }
}

impl Run {
    /// The stream of this name, which readers follow live and can resume. The worker needs a hub's
    /// URL or a `Hub`; one that reports by the bus needs `WorkerBuilder::streams_to`.
    pub fn stream(&self, name: impl AsRef<str>) -> RunStream {
        let (name, mut counters): (Text, _) = (name.as_ref().into(), self.0.counters.lock());
        if let Some((_, stream)) = counters.streams.iter().find(|(known, _)| *known == name) {
            return stream.clone();
        }
        let stream = RunStream(watch::Sender::default());
        let is_path =
            name.split('/').all(|part| !["", ".", ".."].contains(&part) && !part.contains('\0'));
        match self.0.host.stream_sink.clone() {
            _ if counters.has_ended => stream.finish(Err("its run has ended".into())),
            _ if !is_path => {
                stream.finish(Err(format!("{name:?} is not a name such as answer or parts/1")))
            }
            None => {
                stream.finish(Err("the worker has no hub for streams; see `streams_to`".into()))
            }
            Some(sink) => {
                counters.streams.push((name.clone(), stream.clone()));
                let (own, run, attempt) = (stream.clone(), self.0.id.clone(), counters.attempt);
                let links = self.0.host.links.clone();
                self.0.host.runtime.spawn(async move {
                    let sent = async {
                        // A hub files the stream under the attempt that it knows of, and the
                        // worker of a redelivered job does not know its number.
                        if let Some(links) = links {
                            links.starts_sent().await;
                        }
                        own.send_all(&*sink, &run, &name, attempt).await
                    };
                    let mut changes = own.0.subscribe();
                    let given_up =
                        async { drop(changes.wait_for(|state| state.done.is_some()).await) };
                    tokio::select! {
                        result = sent => own.finish(result),
                        () = given_up => {}
                    }
                });
            }
        }
        stream
    }

    /// Has what is left of the attempt's streams sent. The future waits for that, on any runtime,
    /// and says why if some of it did not arrive.
    pub(super) fn end_streams(
        &self,
        closes: bool,
    ) -> impl Future<Output = Option<StreamError>> + use<> {
        let streams = std::mem::take(&mut self.0.counters.lock().streams);
        streams.iter().for_each(|(_, stream)| stream.stop(closes));
        let drained = (!streams.is_empty()).then(|| {
            let streams: Arc<[_]> = streams.into();
            self.0.host.runtime.spawn(async move {
                let results =
                    futures_util::future::join_all(streams.iter().map(|(_, it)| it.drain()));
                results.await.into_iter().find_map(Result::err)
            })
        });
        async move { drained?.await.ok()? }
    }
}
