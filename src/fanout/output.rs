//! From parcels to sockets: all that is pending for a connection goes in one write.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Context;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use slotmap::{Key, SlotMap};

use super::backlog::{Backlog, QueuedFrame};
use super::budget::Budget;
use super::connection::{Connection, ConnectionKey, Subscription, SubscriptionKey};
use super::shard::ShardHandle;
use super::wire::{Broken, Envelope, Framing, WRITE_BYTES, Wire};
use crate::queue::Rank;

const SPARE_LISTS: usize = 1024;
/// When room is short, those who have taken nothing for this long are closed first.
const IDLE: Duration = Duration::from_secs(1);

type Connections = SlotMap<ConnectionKey, Connection>;
type Subscriptions = SlotMap<SubscriptionKey, Subscription>;

pub(super) struct Output {
    handle: Arc<ShardHandle>,
    budget: Arc<Budget>,
    shard: usize,
    most_backlog: usize,
    /// The connections that have something pending, in the order in which they got it.
    line: VecDeque<ConnectionKey>,
    /// How many of them have a full write pending.
    full: usize,
    backlogged: HashSet<ConnectionKey>,
    backlog_bytes: usize,
    /// Those that lost an outcome, and the subscriptions that lost something less.
    overflowed: HashSet<ConnectionKey>,
    lost: Vec<SubscriptionKey>,
    spare_lists: Vec<Vec<QueuedFrame>>,
    wire: Wire,
}

impl Output {
    pub(super) fn new(
        handle: Arc<ShardHandle>,
        budget: Arc<Budget>,
        shard: usize,
        most_backlog: usize,
    ) -> Self {
        Self {
            handle,
            budget,
            shard,
            most_backlog,
            line: VecDeque::new(),
            full: 0,
            backlogged: HashSet::default(),
            backlog_bytes: 0,
            overflowed: HashSet::default(),
            lost: Vec::new(),
            spare_lists: Vec::new(),
            wire: Wire::default(),
        }
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.full > 0
    }

    pub(super) fn has_line(&self) -> bool {
        !self.line.is_empty()
    }

    pub(super) fn next_in_line(&mut self) -> Option<ConnectionKey> {
        self.line.pop_front()
    }

    #[inline]
    pub(super) fn enqueue(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
        queued_frame: QueuedFrame,
    ) {
        if let Some(backlog) = &mut connection.backlog {
            return self.hold_back(key, backlog, queued_frame);
        }
        if connection.pending.is_empty() {
            connection.pending = self.spare_lists.pop().unwrap_or_default();
            self.line.push_back(key);
        }
        let was_full = connection.is_full();
        connection.pending_bytes += queued_frame.frame.bytes.len();
        connection.pending.push(queued_frame);
        self.full += usize::from(connection.is_full() && !was_full);
    }

    #[cold]
    fn hold_back(&mut self, key: ConnectionKey, backlog: &mut Backlog, queued_frame: QueuedFrame) {
        self.backlog_bytes -= backlog.bytes();
        backlog.push(queued_frame, &self.budget.clone(), |lost| {
            self.lose(key, lost.subscription, lost.frame.rank)
        });
        self.backlog_bytes += backlog.bytes();
    }

    pub(super) fn lose(&mut self, connection: ConnectionKey, of: SubscriptionKey, rank: Rank) {
        self.handle.counters.count_shed(rank);
        match rank {
            Rank::Outcome => drop(self.overflowed.insert(connection)),
            _ => self.lost.push(of),
        }
    }

    /// Tells subscriptions what they have lost. Returns the connections that have lost an outcome.
    pub(super) fn take_losses(
        &mut self,
        subscriptions: &mut Subscriptions,
    ) -> HashSet<ConnectionKey> {
        for key in self.lost.drain(..) {
            if let Some(subscription) = subscriptions.get_mut(key) {
                subscription.dropped = subscription.dropped.saturating_add(1);
            }
        }
        std::mem::take(&mut self.overflowed)
    }

    /// The connection to give up, if backlogs hold too much and it is for this shard to act.
    pub(super) fn costliest(
        &self,
        connections: &Connections,
        now: Instant,
    ) -> Option<ConnectionKey> {
        let cost = |key: &ConnectionKey| {
            connections[*key].backlog.as_ref().map(|it| (now - it.moved_at >= IDLE, it.bytes()))
        };
        let is_overdrawn = self.budget.is_overdrawn_by(self.shard, self.backlog_bytes);
        is_overdrawn.then(|| self.backlogged.iter().copied().max_by_key(cost))?
    }

    /// Counts what waits, and lets go of what is only kept for speed.
    pub(super) fn tidy(&mut self, connections: &Connections) {
        let backlogs = self.backlogged.iter().flat_map(|&key| &connections[key].backlog);
        self.handle.counters.backlog_depth.set(backlogs.map(|backlog| backlog.depth()).sum());
        self.spare_lists = Vec::new();
        self.wire.clear();
    }

    fn take_pending(&mut self, connection: &mut Connection) -> Vec<QueuedFrame> {
        self.full -= usize::from(connection.is_full());
        connection.pending_bytes = 0;
        std::mem::take(&mut connection.pending)
    }

    fn take_backlog(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
    ) -> Option<Box<Backlog>> {
        let backlog = connection.backlog.take()?;
        self.backlog_bytes -= backlog.bytes();
        self.backlogged.remove(&key);
        Some(backlog)
    }

    fn put_backlog(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
        backlog: Box<Backlog>,
    ) {
        self.backlog_bytes += backlog.bytes();
        self.backlogged.insert(key);
        connection.backlog = Some(backlog);
    }

    pub(super) fn forget(&mut self, key: ConnectionKey, connection: &mut Connection) {
        self.take_pending(connection);
        self.take_backlog(key, connection);
    }

    /// Gives up a backlog's events, and leaves room for last words.
    pub(super) fn cut_backlog(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
        now: Instant,
    ) {
        let Some(mut backlog) = self.take_backlog(key, connection) else { return };
        let events = std::iter::from_fn(|| backlog.pop())
            .filter(|queued_frame| !queued_frame.subscription.is_null());
        events.for_each(|queued_frame| self.handle.counters.count_shed(queued_frame.frame.rank));
        self.put_backlog(key, connection, Backlog::new(backlog.unsent, 4096, now));
    }

    /// Makes one write of the parcels, or of as many as fill it.
    fn gather(
        &mut self,
        queued_frames: &mut impl Iterator<Item = QueuedFrame>,
        framing: Framing,
        subscriptions: &mut Subscriptions,
    ) {
        self.wire.clear();
        let (mut delivered, mut digits) = (0, itoa::Buffer::new());
        while self.wire.len() < WRITE_BYTES
            && let Some(QueuedFrame { frame, subscription }) = queued_frames.next()
        {
            if subscription.is_null() {
                self.wire.append(&frame, framing, None);
            } else if let Some(subscription) = subscriptions.get_mut(subscription) {
                let envelope = (!subscription.envelope.is_empty()).then(|| {
                    subscription.sequence +=
                        1 + u64::from(std::mem::take(&mut subscription.skips_a_number));
                    let sequence = if frame.sequence_at.is_empty() {
                        ""
                    } else {
                        digits.format(subscription.sequence)
                    };
                    Envelope { opening: &subscription.envelope, sequence }
                });
                self.wire.append(&frame, framing, envelope);
                delivered += 1;
            }
        }
        self.handle.counters.deliveries.add(delivered);
    }

    pub(super) fn write_pending(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
        subscriptions: &mut Subscriptions,
        now: Instant,
    ) -> Result<(), Broken> {
        let mut pending = self.take_pending(connection);
        if let Some(since) = pending.first().and_then(|queued_frame| queued_frame.frame.since) {
            self.handle.counters.observe(now.saturating_duration_since(since));
        }
        let mut queued_frames = pending.drain(..);
        while queued_frames.len() > 0 {
            self.gather(&mut queued_frames, connection.framing, subscriptions);
            connection.written_at = now;
            let mut context = Context::from_waker(&connection.waker);
            if let Some(unsent) = self.wire.send(&mut *connection.io, &mut context, &self.budget)? {
                self.put_backlog(key, connection, Backlog::new(unsent, self.most_backlog, now));
                queued_frames
                    .by_ref()
                    .for_each(|queued_frame| self.enqueue(key, connection, queued_frame));
            }
        }
        drop(queued_frames);
        if self.spare_lists.len() < SPARE_LISTS && pending.capacity() > 0 {
            self.spare_lists.push(pending);
        }
        Ok(())
    }

    /// Goes on with a backlog. Each new write begins with what `notices` gives.
    pub(super) fn write_backlog(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
        subscriptions: &mut Subscriptions,
        now: Instant,
        notices: impl FnOnce(&Connection, &mut Subscriptions) -> Vec<QueuedFrame>,
    ) -> Result<(), Broken> {
        let Some(mut backlog) = self.take_backlog(key, connection) else { return Ok(()) };
        let before = backlog.unsent.len();
        if backlog.unsent.send(&mut *connection.io, &mut Context::from_waker(&connection.waker))? {
            (connection.written_at, backlog.moved_at) = (now, now);
            let notices = notices(connection, subscriptions).into_iter();
            self.gather(
                &mut notices.chain(std::iter::from_fn(|| backlog.pop())),
                connection.framing,
                subscriptions,
            );
            if self.wire.len() == 0 {
                return Ok(());
            }
            backlog.unsent = self.wire.unsent(0, &self.budget);
            // The next write waits its turn, so that one reader cannot keep the shard.
            connection.waker.wake_by_ref();
        } else if backlog.unsent.len() < before {
            backlog.moved_at = now;
        }
        self.put_backlog(key, connection, backlog);
        Ok(())
    }
}
