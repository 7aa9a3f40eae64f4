//! What waits to be written. When it must shed, a run still keeps its tags and its outcome for as
//! long as anything of it is kept, and the loss is noted for the log.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::{BATCH, Route};
use crate::event::cursor::{Gap, GapReason};
use crate::event::{Event, EventType, Message, Tags, Text, Timestamp};
use crate::queue::{Capacity, QueueStatus, Rank, Recent, SharedQueue, ShedQueue, Sheddable, Span};

const REMEMBERED: Span = Span {
    usual: 200_000,
    least_age: Duration::ZERO,
    most: 200_000,
    most_age: Duration::from_secs(86_400),
};
const SPARED: Capacity = Capacity { items: 100_000, bytes: 64 << 20 };
/// While messages are being shed, the log says so this often.
const GAP_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Queued {
    pub(super) message: Message,
    pub(super) route: Route,
    pub(super) since: Instant,
    pub(super) receipt: Option<oneshot::Sender<()>>,
}

impl Queued {
    pub(super) fn new(
        message: Message,
        route: Route,
        receipt: Option<oneshot::Sender<()>>,
    ) -> Self {
        Self { message, route, since: Instant::now(), receipt }
    }
}

/// Its locks are taken in the order of its fields.
pub(super) struct Backlog {
    /// Each run's latest progress, until it is due.
    progress: Mutex<ShedQueue<Queued>>,
    losses: Mutex<Losses>,
    queue: SharedQueue<Queued>,
    pub(super) has_progress: Notify,
}

struct Losses {
    /// The runs of which something other than an outcome has been taken.
    begun: Recent<()>,
    /// The tags and parents of starts that were shed.
    labels: Recent<(Option<Tags>, Option<Text>)>,
    /// The outcomes of begun runs for which the queue had no room.
    spared: VecDeque<Queued>,
    spared_bytes: usize,
    gaps: Vec<Gap>,
    /// When the first of `gaps` was noted.
    noted: Option<Instant>,
    written_at: Option<Instant>,
}

impl Losses {
    /// Returns whether it is an outcome that is kept after all.
    fn note(&mut self, lost: &Queued) -> bool {
        let Some(event) = lost.message.event() else { return false };
        let run = event.progress_key();
        if event.kind.is_opening() && (event.tags.is_some() || event.parent.is_some()) {
            self.labels.insert(run, (event.tags.clone(), event.parent.clone()), lost.since);
        }
        let has_room = self.spared.len() < SPARED.items && self.spared_bytes < SPARED.bytes;
        if event.kind.is_outcome() && has_room && self.begun.get(run).is_some() {
            let mut spared = Queued { message: lost.message.clone(), receipt: None, ..*lost };
            if spared.can_slim() {
                spared.slim();
            }
            self.spared_bytes += spared.bytes();
            self.spared.push_back(spared);
            return true;
        }
        let since = Timestamp::from_millis(
            Timestamp::now().millis() - lost.since.elapsed().as_millis() as i64,
        );
        self.note_gap(
            GapReason::Record,
            since,
            event.kind.changes_state() && !event.kind.is_opening(),
        );
        false
    }

    fn note_gap(&mut self, reason: GapReason, since: Timestamp, may_hide_outcomes: bool) {
        self.noted.get_or_insert_with(Instant::now);
        match self.gaps.iter_mut().find(|gap| gap.reason == reason) {
            Some(gap) => {
                (gap.since, gap.may_hide_outcomes) =
                    (gap.since.min(since), gap.may_hide_outcomes | may_hide_outcomes)
            }
            None => self.gaps.push(Gap { reason, since, until: since, may_hide_outcomes }),
        }
    }

    fn note_begun(&mut self, run: u64, event: &Event, now: Instant) {
        match event.kind.is_outcome() {
            true => drop(self.begun.remove(run)),
            false if self.begun.get(run).is_none() => self.begun.insert(run, (), now),
            false => {}
        }
    }

    fn note_taken(&mut self, taken: &mut Queued) {
        let Message::Event(event) = &mut taken.message else { return };
        let run = event.progress_key();
        self.note_begun(run, event, taken.since);
        if let Some((tags, parent)) = self.labels.remove(run) {
            let event = Arc::make_mut(event);
            (event.tags, event.parent) =
                (event.tags.take().or(tags), event.parent.take().or(parent));
        }
    }
}

impl Backlog {
    pub(super) fn new(capacity: Capacity) -> Self {
        Self {
            progress: Mutex::new(ShedQueue::new(capacity)),
            losses: Mutex::new(Losses {
                begun: Recent::new(REMEMBERED),
                labels: Recent::new(Span { usual: 50_000, most: 50_000, ..REMEMBERED }),
                spared: VecDeque::new(),
                spared_bytes: 0,
                gaps: Vec::new(),
                noted: None,
                written_at: None,
            }),
            queue: SharedQueue::new("record", capacity),
            has_progress: Notify::new(),
        }
    }

    pub(super) fn push(&self, queued: Queued) {
        let Some(event) = queued.message.event() else { return self.enqueue(queued) };
        if event.kind == EventType::Progress && queued.receipt.is_none() {
            let mut progress = self.progress.lock();
            if progress.is_empty() {
                self.has_progress.notify_one();
            }
            progress.push_noting(queued, |lost| self.queue.count_lost(lost.rank()));
            return;
        }
        // A run's last progress goes before a change of state, after which it might be refused.
        if event.kind.changes_state() {
            let mut progress = self.progress.lock();
            progress
                .take_replaceable(event.progress_key())
                .into_iter()
                .for_each(|last| self.enqueue(last));
        }
        self.enqueue(queued);
    }

    fn enqueue(&self, queued: Queued) {
        let (mut losses, mut spared) = (self.losses.lock(), 0);
        self.queue.push_noting(queued, |lost| spared += u64::from(losses.note(lost)));
        if spared > 0 {
            self.queue.uncount_outcomes(spared);
        }
    }

    pub(super) fn release_progress(&self) {
        let mut progress = self.progress.lock();
        while let Some(queued) = progress.pop() {
            self.enqueue(queued);
        }
    }

    /// Spared outcomes are newer than all that was queued when they came, so they go last.
    pub(super) fn take(&self) -> Vec<Queued> {
        let (mut losses, mut batch) = (self.losses.lock(), Vec::new());
        self.queue.take(BATCH, &mut batch);
        let next = self.queue.inspect(|queue| queue.oldest().map(|queued| queued.since));
        while let Some(spared) =
            losses.spared.pop_front_if(|it| next.is_none_or(|next| it.since <= next))
        {
            losses.spared_bytes -= spared.bytes();
            batch.push(spared);
        }
        batch.iter_mut().for_each(|taken| losses.note_taken(taken));
        batch
    }

    /// The gaps that are due to be written, and when the first was noted.
    pub(super) fn take_gaps(&self) -> (Vec<Gap>, Option<Instant>) {
        let mut losses = self.losses.lock();
        if losses.gaps.is_empty() || losses.written_at.is_some_and(|at| at.elapsed() < GAP_INTERVAL)
        {
            return (Vec::new(), None);
        }
        // A gap goes behind what was heard before it. Else those runs would seem to have fallen
        // silent only afterwards, and their workers would be blamed.
        let oldest = self.queue.inspect(|queue| queue.oldest().map(|queued| queued.since));
        if oldest.is_some() && oldest <= losses.noted {
            return (Vec::new(), None);
        }
        losses.written_at = Some(Instant::now());
        let until = Timestamp::now();
        (losses.gaps.drain(..).map(|gap| Gap { until, ..gap }).collect(), losses.noted.take())
    }

    /// For events that have reached the record by another way.
    #[cfg(feature = "hub")]
    pub(super) fn note_begun<'a>(&self, events: impl Iterator<Item = &'a Event>) {
        let (mut losses, now) = (self.losses.lock(), Instant::now());
        events.for_each(|event| losses.note_begun(event.progress_key(), event, now));
    }

    pub(super) fn has_gaps(&self) -> bool {
        !self.losses.lock().gaps.is_empty()
    }

    pub(super) fn note_gap(&self, reason: GapReason, since: Timestamp, may_hide_outcomes: bool) {
        self.losses.lock().note_gap(reason, since, may_hide_outcomes);
    }

    pub(super) fn count_refused(&self, message: &Message) {
        self.queue.count_lost(message.rank());
        if let Some(event) = message.event() {
            self.note_gap(GapReason::Record, Timestamp::now(), event.kind.is_outcome());
        }
    }

    pub(super) async fn filled(&self) {
        self.queue.filled().await;
    }

    pub(super) fn len(&self) -> usize {
        let (progress, losses) = (self.progress.lock(), self.losses.lock());
        progress.len() + losses.spared.len() + self.queue.status().depth
    }

    pub(super) fn status(&self) -> QueueStatus {
        self.queue.status()
    }

    /// When the oldest thing came that is still to be written.
    #[cfg(feature = "hub")]
    pub(super) fn since(&self) -> Option<Instant> {
        let (progress, losses) = (self.progress.lock(), self.losses.lock());
        let queued = self.queue.inspect(|queue| queue.oldest().map(|queued| queued.since));
        let others = [progress.oldest(), losses.spared.front()].map(|it| it.map(|it| it.since));
        others.into_iter().chain([queued, losses.noted]).flatten().min()
    }

    #[cfg(feature = "hub")]
    pub(super) fn find(&self, wanted: impl Fn(&Event) -> bool) -> Vec<Arc<Event>> {
        let is_wanted = |queued: &Queued| queued.message.event().is_some_and(|event| wanted(event));
        let events = |found: Vec<&Queued>| -> Vec<_> {
            found.iter().filter_map(|it| it.message.event().cloned()).collect()
        };
        let (progress, losses) = (self.progress.lock(), self.losses.lock());
        let mut found = self.queue.inspect(|queue| events(queue.find(is_wanted)));
        found.extend(events(progress.find(is_wanted)));
        found.extend(events(losses.spared.iter().filter(|it| is_wanted(it)).collect()));
        found
    }
}

impl Sheddable for Queued {
    fn rank(&self) -> Rank {
        self.message.rank()
    }

    fn bytes(&self) -> usize {
        self.message.bytes()
    }

    fn replacement_key(&self) -> Option<u64> {
        self.message.replacement_key()
    }

    fn can_slim(&self) -> bool {
        self.message.can_slim()
    }

    fn slim(&mut self) {
        self.message.slim();
    }
}
