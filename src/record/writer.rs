//! The one task that writes what publishers send, many messages to a commit.
//!
//! What runs and the bus bring waits in a shedding queue, and is tried until it is written.
//! What comes over HTTP is tried once, and its publisher is told the truth.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, oneshot};

use super::write::Submission;
use super::{Accepted, Refusal, Store, StoreError};
use crate::event::grant::Grant;
use crate::event::{Event, EventType, Message, Text};
use crate::hook::Receipt;
use crate::queue::{Capacity, Pauses, QueueStatus, Rank, SharedQueue, ShedQueue, Sheddable};

const BATCH: Capacity = Capacity { items: 4096, bytes: 8 << 20 };
/// How long a message that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(40);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// A commit that takes longer shows that the database is as good as down.
const STALL: Duration = Duration::from_secs(2);
const MOST_REQUESTS: usize = 4096;

pub(crate) struct Writer {
    store: Store,
    queue: SharedQueue<Queued>,
    /// Each run's latest progress, until it is due.
    progress: Mutex<ShedQueue<Arc<Event>>>,
    requests: Mutex<Vec<Request>>,
    /// Locked before `progress` and `queue`, so that a message is always seen in one of the three.
    current: Mutex<Current>,
    is_awaited: Notify,
    has_progress: Notify,
    cancellations: broadcast::Sender<Text>,
    default_lease: Duration,
}

#[derive(Default)]
struct Current {
    messages: Arc<Vec<Message>>,
    taken: Option<Instant>,
    /// When the latest try began.
    began: Option<Instant>,
    is_failing: bool,
}

/// Without a message, it only marks a place in the queue.
struct Queued(Option<Message>, Option<oneshot::Sender<()>>);

struct Request {
    messages: Vec<Message>,
    grant: Arc<Grant>,
    answer: oneshot::Sender<Result<Accepted, Refusal>>,
}

impl Writer {
    pub(crate) fn new(
        store: Store,
        capacity: Capacity,
        default_lease: Duration,
        cancellations: broadcast::Sender<Text>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            queue: SharedQueue::new("record", capacity),
            progress: Mutex::new(ShedQueue::new(capacity)),
            requests: Mutex::default(),
            current: Mutex::default(),
            is_awaited: Notify::new(),
            has_progress: Notify::new(),
            cancellations,
            default_lease,
        })
    }

    /// Queues a message that nobody waits for.
    pub(crate) fn submit(&self, message: Message) {
        match message {
            Message::Event(event) if event.kind == EventType::Progress => {
                let mut progress = self.progress.lock();
                if progress.is_empty() {
                    self.has_progress.notify_one();
                }
                let lost = |event: &Arc<Event>| self.queue.count_lost(event.rank());
                progress.push_noting(event, lost);
            }
            message => self.enqueue(message, None),
        }
    }

    /// Queues an event, to be written at once. There is no receipt while the database is down.
    pub(crate) fn commit(&self, event: Arc<Event>) -> Option<Receipt> {
        let (committed, receipt) = oneshot::channel();
        self.enqueue(Message::Event(event), Some(committed));
        self.is_awaited.notify_one();
        self.is_up().then_some(receipt)
    }

    fn enqueue(&self, message: Message, committed: Option<oneshot::Sender<()>>) {
        // A run's last progress goes before its ending, after which it would be refused.
        let is_ending =
            |event: &&Arc<Event>| event.kind.is_outcome() || event.kind == EventType::Retrying;
        if let Some(ending) = message.event().filter(is_ending) {
            let mut progress = self.progress.lock();
            if let Some(last) = progress.take_replaceable(ending.progress_key()) {
                self.queue.push(Queued(Some(Message::Event(last)), None));
            }
        }
        self.queue.push(Queued(Some(message), committed));
    }

    /// Records all the messages or none, as far as the grant allows.
    pub(crate) async fn request(
        &self,
        messages: Vec<Message>,
        grant: Arc<Grant>,
    ) -> Result<Accepted, Refusal> {
        let unavailable = |why: &str| StoreError::Unavailable(why.into());
        let (answer, answered) = oneshot::channel();
        {
            let mut requests = self.requests.lock();
            if requests.len() >= MOST_REQUESTS {
                return Err(unavailable("too many requests are waiting for it").into());
            }
            requests.push(Request { messages, grant, answer });
        }
        self.is_awaited.notify_one();
        answered.await.map_err(|_| unavailable("the hub is stopping"))?
    }

    /// Waits until what is queued now has been written. Returns false if that may take long.
    pub(crate) async fn settled(&self) -> bool {
        let is_idle = {
            let current = self.current.lock();
            current.messages.is_empty() && self.queue.is_empty()
        };
        is_idle || self.is_up() && tokio::time::timeout(STALL, self.mark()).await.unwrap_or(false)
    }

    async fn mark(&self) -> bool {
        let (passed, receipt) = oneshot::channel();
        self.queue.push(Queued(None, Some(passed)));
        self.is_awaited.notify_one();
        receipt.await.is_ok()
    }

    /// Waits until everything has been written, however long that takes.
    pub(crate) async fn drained(&self) {
        self.release_progress();
        while self.unwritten() > 0 && !self.mark().await {
            tokio::time::sleep(LINGER).await;
        }
    }

    pub(crate) fn is_up(&self) -> bool {
        let current = self.current.lock();
        !current.is_failing && current.began.is_none_or(|began| began.elapsed() < STALL)
    }

    pub(crate) fn unwritten(&self) -> usize {
        let current = self.current.lock();
        let held = self.progress.lock().len();
        let queued = self.queue.inspect(|queue| queue.find(|queued| queued.0.is_some()).len());
        current.messages.len() + held + queued
    }

    /// The size of the batch that is being written, and how long that has taken.
    pub(crate) fn lag(&self) -> (usize, Duration) {
        let current = self.current.lock();
        (current.messages.len(), current.taken.map_or(Duration::ZERO, |at| at.elapsed()))
    }

    pub(crate) fn status(&self) -> QueueStatus {
        self.queue.status()
    }

    /// The events that are on their way to the record and that `wanted` picks, oldest first.
    pub(crate) fn pending(&self, wanted: impl Fn(&Event) -> bool) -> Vec<Arc<Event>> {
        let pick = |message: &Message| message.event().filter(|event| wanted(event)).cloned();
        let (current, progress) = (self.current.lock(), self.progress.lock());
        let mut pending: Vec<_> = current.messages.iter().filter_map(pick).collect();
        self.queue.inspect(|queue| {
            let found = queue.find(|queued| queued.0.as_ref().and_then(pick).is_some());
            pending.extend(found.into_iter().filter_map(|queued| pick(queued.0.as_ref()?)));
        });
        pending.extend(progress.find(|event| wanted(event)).into_iter().cloned());
        pending
    }

    fn release_progress(&self) {
        let mut progress = self.progress.lock();
        while let Some(event) = progress.pop() {
            self.queue.push(Queued(Some(Message::Event(event)), None));
        }
    }

    pub(crate) async fn run(self: Arc<Self>) {
        let progress = async {
            loop {
                self.has_progress.notified().await;
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                self.release_progress();
            }
        };
        let commits = async {
            loop {
                self.wait_for_work().await;
                self.write_next_batch().await;
            }
        };
        tokio::join!(progress, commits);
    }

    async fn wait_for_work(&self) {
        let lingered = async {
            self.queue.filled().await;
            if self.status().depth < BATCH.items / 4 {
                tokio::time::sleep(LINGER).await;
            }
        };
        tokio::select! { () = self.is_awaited.notified() => {}, () = lingered => {} }
    }

    async fn write_next_batch(&self) {
        let (mut queued, mut receipts) = (Vec::new(), Vec::new());
        let messages = {
            let mut current = self.current.lock();
            self.queue.take(BATCH, &mut queued);
            current.taken = Some(Instant::now());
            receipts.extend(queued.iter_mut().filter_map(|queued| queued.1.take()));
            current.messages = Arc::new(queued.into_iter().filter_map(|queued| queued.0).collect());
            current.messages.clone()
        };
        let mut pauses = Pauses::new();
        // Once a write has failed, even an empty one is tried, to learn when the outage ends.
        while let Err(error) = self.write_with_requests(&messages).await {
            receipts.clear();
            if !std::mem::replace(&mut self.current.lock().is_failing, true) {
                tracing::warn!(%error, "cannot write to the record; trying again");
            }
            let _ = tokio::time::timeout(pauses.next(), self.requested()).await;
        }
        if std::mem::take(&mut *self.current.lock()).is_failing {
            tracing::info!("writing to the record again");
        }
        for committed in receipts {
            let _ = committed.send(());
        }
        if !self.requests.lock().is_empty() {
            self.is_awaited.notify_one();
        }
    }

    async fn requested(&self) {
        while self.requests.lock().is_empty() {
            self.is_awaited.notified().await;
        }
    }

    fn take_requests(&self) -> Vec<Request> {
        let (mut requests, mut room) = (self.requests.lock(), BATCH.items);
        let fitting = requests.iter().take_while(|request| {
            let had_room = room > 0;
            room = room.saturating_sub(request.messages.len());
            had_room
        });
        let count = fitting.count();
        requests.drain(..count).collect()
    }

    async fn write_with_requests(&self, messages: &[Message]) -> Result<(), StoreError> {
        let requests = self.take_requests();
        {
            let mut current = self.current.lock();
            if messages.is_empty() && requests.is_empty() && !current.is_failing {
                return Ok(());
            }
            current.began = Some(Instant::now());
        }
        let mut submissions = vec![Submission { messages, grant: None }];
        for Request { messages, grant, .. } in &requests {
            submissions.push(Submission { messages, grant: Some(grant) });
        }
        let results = match self.write(&submissions).await {
            Err(StoreError::Data(_)) => self.write_apart(&submissions).await,
            results => results,
        };
        let mut results = match results {
            Ok(results) => results.into_iter(),
            Err(error) => {
                let waiting = std::mem::take(&mut *self.requests.lock());
                for request in requests.into_iter().chain(waiting) {
                    let _ = request.answer.send(Err(error.clone().into()));
                }
                return Err(error);
            }
        };
        for run in results.next().into_iter().flatten().flat_map(|accepted| accepted.cancel) {
            let _ = self.cancellations.send(run);
        }
        for (request, result) in requests.into_iter().zip(results) {
            let _ = request.answer.send(result);
        }
        Ok(())
    }

    async fn write(&self, submissions: &[Submission<'_>]) -> Result<Results, StoreError> {
        self.store.write(submissions, self.default_lease.as_millis() as i64).await
    }

    /// Finds what the database will never take, so that it cannot hold up the rest for ever.
    async fn write_apart(&self, submissions: &[Submission<'_>]) -> Result<Results, StoreError> {
        let mut results = vec![Ok(Accepted::default())];
        let singles =
            submissions[0].messages.chunks(1).map(|messages| Submission { messages, grant: None });
        for submission in singles.chain(submissions[1..].iter().copied()).collect::<Vec<_>>() {
            match (self.write(&[submission]).await, submission.grant) {
                (Err(error @ StoreError::Unavailable(_)), _) => return Err(error),
                (Err(error), Some(_)) => results.push(Err(error.into())),
                (Ok(own), Some(_)) => results.extend(own),
                (Err(error), None) => {
                    tracing::error!(%error, "the record refused a message, which is lost");
                    self.queue.count_lost(submission.messages[0].rank());
                }
                (Ok(_), None) => {}
            }
        }
        Ok(results)
    }
}

type Results = Vec<Result<Accepted, Refusal>>;

impl Sheddable for Queued {
    fn rank(&self) -> Rank {
        self.0.as_ref().map_or(Rank::Step, Sheddable::rank)
    }

    fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, Sheddable::bytes)
    }

    fn replacement_key(&self) -> Option<u64> {
        self.0.as_ref()?.replacement_key()
    }

    fn can_slim(&self) -> bool {
        self.0.as_ref().is_some_and(Sheddable::can_slim)
    }

    fn slim(&mut self) {
        self.0.iter_mut().for_each(Sheddable::slim);
    }
}
