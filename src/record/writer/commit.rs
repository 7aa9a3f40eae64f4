//! Taking a batch, and trying it until it is written.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::backlog::Queued;
use super::requests::Request;
use super::standby::WAIT;
use super::{Route, Writer};
use crate::event::Message;
use crate::event::cursor::Gap;
use crate::queue::Pauses;
use crate::record::write::{Source, Submission, identify};
use crate::record::{Accepted, Refusal, StoreError};

type Results = Vec<Result<Accepted, Refusal>>;

#[derive(Default)]
pub(super) struct Batch {
    own: Vec<Message>,
    heard: Vec<Message>,
    /// `heard` has waited on standby in vain.
    is_overdue: bool,
    gaps: Vec<Gap>,
    /// When the oldest of it came.
    pub(super) since: Option<Instant>,
}

impl Batch {
    pub(super) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.own.iter().chain(&self.heard)
    }
}

impl Writer {
    pub(super) async fn write_next_batch(&self) {
        let (batch, mut receipts) = self.take_batch();
        let mut pauses = Pauses::new();
        // Once a write has failed, even an empty one is tried, to learn when the outage ends.
        let is_left_to_another = loop {
            let error = match self.write_with_requests(&batch).await {
                Ok(is_left_to_another) => break is_left_to_another,
                Err(error) => error,
            };
            receipts.clear();
            if !std::mem::replace(&mut self.taken.lock().is_failing, true) {
                tracing::warn!(%error, "cannot write to the record; trying again");
            }
            let _ = tokio::time::timeout(pauses.next(), self.requested()).await;
        };
        let mut taken = self.taken.lock();
        taken.stands_by = is_left_to_another.unwrap_or(taken.stands_by);
        self.has_company.fetch_or(taken.stands_by, std::sync::atomic::Ordering::Relaxed);
        if is_left_to_another == Some(true) && !batch.is_overdue {
            let since = batch.since.unwrap_or_else(Instant::now);
            let again = |message: &Message| Queued {
                since,
                ..Queued::new(message.clone(), Route::Bus, None)
            };
            taken.heard.put_back(batch.heard.iter().map(again));
        }
        (taken.batch, taken.began) = (Arc::default(), None);
        if std::mem::take(&mut taken.is_failing) {
            tracing::info!("writing to the record again");
        }
        drop(taken);
        for committed in receipts {
            let _ = committed.send(());
        }
        if !self.requests.is_empty() {
            self.is_awaited.notify_one();
        }
    }

    fn take_batch(&self) -> (Arc<Batch>, Vec<oneshot::Sender<()>>) {
        let (mut taken, now) = (self.taken.lock(), Instant::now());
        let (mut own, mut heard, mut receipts) = (Vec::new(), Vec::new(), Vec::new());
        let needs_no_standby = !taken.stands_by && taken.heard.is_empty();
        for mut queued in self.backlog.take() {
            receipts.extend(queued.receipt.take());
            match queued.route {
                Route::Own => own.push(queued),
                Route::Bus if needs_no_standby => heard.push(queued),
                Route::Bus => taken.heard.push(queued, now),
                Route::Relay => taken.relayed.push(queued, now),
            }
        }
        let (seen, wait) =
            (self.confirmations.lock(), if taken.is_draining { Duration::ZERO } else { WAIT });
        own.extend(taken.relayed.release(wait, now, Some(&seen)));
        heard.extend(match taken.stands_by {
            true => taken.heard.release(wait, now, Some(&seen)),
            false => taken.heard.release(Duration::ZERO, now, None),
        });
        let (gaps, noted) = self.backlog.take_gaps();
        let messages = |all: Vec<Queued>| all.into_iter().map(|queued| queued.message).collect();
        taken.batch = Arc::new(Batch {
            since: own.iter().chain(&heard).map(|queued| queued.since).chain(noted).min(),
            own: messages(own),
            heard: messages(heard),
            is_overdue: taken.stands_by,
            // What a worker sheds, a hub still hears.
            gaps: if self.hub.is_some() { gaps } else { Vec::new() },
        });
        (taken.batch.clone(), receipts)
    }

    async fn requested(&self) {
        while self.requests.is_empty() {
            self.is_awaited.notified().await;
        }
    }

    /// Returns whether another hub writes what the bus brings, if that came to light.
    async fn write_with_requests(&self, batch: &Batch) -> Result<Option<bool>, StoreError> {
        let requests = self.requests.take();
        let result = self.write(batch, &requests).await;
        let (mut results, has_heard) = match result {
            Ok((results, has_heard)) => (results.into_iter(), has_heard),
            Err(error) => {
                for request in requests.into_iter().chain(self.requests.take_all()) {
                    let _ = request.answer.send(Err(error.clone().into()));
                }
                return Err(error);
            }
        };
        let mut is_left_to_another = false;
        for accepted in results.by_ref().take(2).flatten() {
            is_left_to_another |= accepted.is_left_to_another;
            accepted.cancel.into_iter().for_each(|run| drop(self.cancellations.send(run)));
        }
        for (request, result) in requests.into_iter().zip(results) {
            let _ = request.answer.send(result);
        }
        Ok(has_heard.then_some(is_left_to_another))
    }

    /// The results of the batch's two parts, then those of the requests. It also says whether
    /// anything from the bus was left to write.
    async fn write(
        &self,
        batch: &Batch,
        requests: &[Request],
    ) -> Result<(Results, bool), StoreError> {
        let unwritten = if batch.is_overdue {
            Some(self.without_recorded_lines(&batch.heard).await?)
        } else {
            None
        };
        let heard = unwritten.as_ref().unwrap_or(&batch.heard);
        {
            let mut taken = self.taken.lock();
            let is_idle = batch.own.is_empty() && heard.is_empty() && batch.gaps.is_empty();
            if is_idle && requests.is_empty() && !taken.is_failing {
                return Ok((Vec::new(), false));
            }
            taken.began = Some(Instant::now());
        }
        let bus = Source::Bus { hub: self.hub.unwrap_or_default(), is_overdue: batch.is_overdue };
        let mut submissions = vec![
            Submission { messages: &batch.own, source: Source::Own },
            Submission { messages: heard, source: bus },
        ];
        for Request { messages, grant, .. } in requests {
            submissions.push(Submission { messages, source: Source::Request(grant) });
        }
        let results = match self.store.write(&submissions, &batch.gaps).await {
            Err(StoreError::Data(_)) => self.write_apart(&submissions, &batch.gaps).await,
            results => results,
        };
        Ok((results?, !heard.is_empty()))
    }

    /// The log does not show log lines, so a hub on standby looks them up, which takes no lock.
    async fn without_recorded_lines(
        &self,
        messages: &[Message],
    ) -> Result<Vec<Message>, StoreError> {
        let key = |message: &Message| {
            matches!(message, Message::Log(_)).then(|| Some(identify(message)?.key))?
        };
        let keys: Vec<_> = messages.iter().filter_map(key).map(Into::into).collect();
        let found =
            if keys.is_empty() { Default::default() } else { self.store.find_lines(keys).await? };
        Ok(messages
            .iter()
            .filter(|it| key(it).is_none_or(|key| !found.contains_key(&key)))
            .cloned()
            .collect())
    }

    /// Finds by halves what the database will never take, so that it cannot hold up the rest.
    async fn write_apart(
        &self,
        submissions: &[Submission<'_>],
        gaps: &[Gap],
    ) -> Result<Results, StoreError> {
        // If it takes not even nothing, then no message is at fault.
        self.store.write(&[], gaps).await?;
        let mut results = Vec::new();
        for submission in submissions {
            if matches!(submission.source, Source::Request(_)) {
                match self.store.write(&[*submission], &[]).await {
                    Err(error @ StoreError::Data(_)) => results.push(Err(error.into())),
                    own => results.extend(own?),
                }
                continue;
            }
            let mut parts = vec![submission.messages];
            while let Some(messages) = parts.pop().filter(|part| !part.is_empty()) {
                match (
                    self.store.write(&[Submission { messages, source: Source::Own }], &[]).await,
                    messages,
                ) {
                    (Err(StoreError::Data(error)), [message]) => {
                        tracing::error!(%error, "the record refused a message, which is lost");
                        self.backlog.count_refused(message);
                    }
                    (Err(StoreError::Data(_)), _) => {
                        let (first, second) = messages.split_at(messages.len() / 2);
                        parts.extend([second, first]);
                    }
                    (result, _) => drop(result?),
                }
            }
            results.push(Ok(Accepted::default()));
        }
        Ok(results)
    }
}
