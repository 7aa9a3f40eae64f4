//! From parcels to sockets: all that is pending for a connection goes in one write.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Buf;
use foldhash::HashSet;
use slotmap::{Key, SlotMap};

use super::backlog::{Backlog, Parcel};
use super::connection::{Connection, ConnectionKey, Subscription, SubscriptionKey};
use super::form::Frame;
use super::shard::{Shard, ShardHandle};
use super::{CloseReason, Dialect, Limits, Notice, websocket};
use crate::queue::{Rank, ShedQueue, Sheddable};

/// A write ends with the message that takes it past this. No event is taken in while a
/// connection has more pending, since a larger batch would gain nothing.
const WRITE_BYTES: usize = 128 << 10;
const SPARE_LISTS: usize = 1024;

pub(super) struct Output {
    handle: Arc<ShardHandle>,
    limits: Limits,
    /// The connections that have something pending, in the order in which they got it.
    line: VecDeque<ConnectionKey>,
    /// How many of them have a full write pending.
    full: usize,
    pub(super) backlogged: HashSet<ConnectionKey>,
    backlog_bytes: usize,
    /// Those that lost an outcome, and the subscriptions that lost something less.
    overflowed: HashSet<ConnectionKey>,
    lost: Vec<SubscriptionKey>,
    pub(super) spare_lists: Vec<Vec<Parcel>>,
    buffer: Vec<u8>,
}

impl Output {
    pub(super) fn new(handle: Arc<ShardHandle>, limits: Limits) -> Self {
        Self {
            handle,
            limits,
            line: VecDeque::new(),
            full: 0,
            backlogged: HashSet::default(),
            backlog_bytes: 0,
            overflowed: HashSet::default(),
            lost: Vec::new(),
            spare_lists: Vec::new(),
            buffer: Vec::new(),
        }
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.full > 0
    }

    #[inline]
    pub(super) fn enqueue(
        &mut self,
        key: ConnectionKey,
        connection: &mut Connection,
        parcel: Parcel,
    ) {
        if let Some(backlog) = &mut connection.backlog {
            return self.hold_back(key, backlog, parcel);
        }
        if connection.pending.is_empty() {
            connection.pending = self.spare_lists.pop().unwrap_or_default();
            self.line.push_back(key);
        }
        let was_full = connection.is_full();
        connection.pending_bytes += parcel.frame.bytes.len();
        connection.pending.push(parcel);
        self.full += usize::from(connection.is_full() && !was_full);
    }

    #[cold]
    fn hold_back(&mut self, key: ConnectionKey, backlog: &mut Backlog, parcel: Parcel) {
        self.backlog_bytes -= backlog.bytes();
        backlog.queue.push_noting(parcel, |lost| self.lose(key, lost.subscription, lost.rank()));
        self.backlog_bytes += backlog.bytes();
    }

    pub(super) fn lose(&mut self, connection: ConnectionKey, of: SubscriptionKey, rank: Rank) {
        self.handle.counters.count_shed(rank);
        match rank {
            Rank::Outcome => drop(self.overflowed.insert(connection)),
            _ => self.lost.push(of),
        }
    }

    fn take_pending(&mut self, connection: &mut Connection) -> Vec<Parcel> {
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

    /// Appends parcels to the buffer until it holds a full write.
    fn gather(
        &mut self,
        parcels: &mut impl Iterator<Item = Parcel>,
        dialect: Dialect,
        subscriptions: &mut SlotMap<SubscriptionKey, Subscription>,
    ) {
        let mut delivered = 0;
        while self.buffer.len() < WRITE_BYTES
            && let Some(parcel) = parcels.next()
        {
            if parcel.subscription.is_null() {
                append_bare(&mut self.buffer, &parcel.frame, dialect);
            } else if let Some(subscription) = subscriptions.get_mut(parcel.subscription) {
                append_event(&mut self.buffer, &parcel.frame, dialect, subscription);
                delivered += 1;
            }
        }
        self.handle.counters.deliveries.add(delivered);
    }

    fn clear_buffer(&mut self) {
        self.buffer.clear();
        self.buffer.shrink_to(WRITE_BYTES * 2);
    }
}

fn append_bare(out: &mut Vec<u8>, frame: &Frame, dialect: Dialect) {
    if dialect != Dialect::Sse && !frame.is_framed {
        websocket::write_header(out, websocket::TEXT, frame.bytes.len());
    }
    out.extend_from_slice(&frame.bytes);
}

#[inline]
fn append_event(
    out: &mut Vec<u8>,
    frame: &Frame,
    dialect: Dialect,
    subscription: &mut Subscription,
) {
    if subscription.envelope.is_empty() {
        return append_bare(out, frame, dialect);
    }
    subscription.sequence += 1 + u64::from(std::mem::take(&mut subscription.skips_a_number));
    let mut digits = itoa::Buffer::new();
    let sequence =
        if frame.sequence_at.is_empty() { "" } else { digits.format(subscription.sequence) };
    let spliced = frame.bytes.len() + frame.sequence_at.len() * sequence.len();
    websocket::write_header(out, websocket::TEXT, subscription.envelope.len() + spliced + 1);
    out.extend_from_slice(subscription.envelope.as_bytes());
    let mut from = 0;
    for &at in &frame.sequence_at {
        out.extend_from_slice(&frame.bytes[from..at]);
        out.extend_from_slice(sequence.as_bytes());
        from = at;
    }
    out.extend_from_slice(&frame.bytes[from..]);
    out.push(b'}');
}

enum Written {
    All,
    /// The socket took this many bytes, and will wake the connection when it takes more.
    Part(usize),
    Broken,
}

impl Connection {
    pub(super) fn is_full(&self) -> bool {
        self.pending_bytes >= WRITE_BYTES
    }

    fn write(&mut self, bytes: &[u8]) -> Written {
        let (mut context, mut done) = (Context::from_waker(&self.waker), 0);
        let mut io = Pin::new(&mut *self.io);
        while done < bytes.len() {
            match io.as_mut().poll_write(&mut context, &bytes[done..]) {
                Poll::Ready(Ok(count @ 1..)) => done += count,
                Poll::Ready(_) => return Written::Broken,
                Poll::Pending => return Written::Part(done),
            }
        }
        match io.poll_flush(&mut context) {
            Poll::Ready(Ok(())) => Written::All,
            Poll::Ready(Err(_)) => Written::Broken,
            Poll::Pending => Written::Part(done),
        }
    }
}

impl Shard {
    /// Serves the front of the line. Returns whether anyone is left in it.
    pub(super) fn write_some(&mut self, most: usize) -> bool {
        for _ in 0..most {
            let Some(key) = self.output.line.pop_front() else { break };
            self.write_pending(key);
        }
        self.close_overflowed();
        !self.output.line.is_empty()
    }

    pub(super) fn write_pending(&mut self, key: ConnectionKey) {
        let output = &mut self.output;
        let Some(connection) = self.connections.get_mut(key) else { return };
        let mut pending = output.take_pending(connection);
        if let Some(since) = pending.first().and_then(|parcel| parcel.frame.since) {
            output.handle.counters.observe(self.now.saturating_duration_since(since));
        }
        let mut parcels = pending.drain(..);
        while parcels.len() > 0 {
            output.clear_buffer();
            output.gather(&mut parcels, connection.dialect, &mut self.subscriptions);
            connection.written_at = self.now;
            match connection.write(&output.buffer) {
                Written::All => {}
                Written::Broken => return self.remove(key),
                Written::Part(done) => {
                    let most_bytes = output.limits.subscriber_backlog;
                    let backlog = Backlog::new(&output.buffer[done..], most_bytes, self.now);
                    output.put_backlog(key, connection, backlog);
                    parcels.by_ref().for_each(|parcel| output.enqueue(key, connection, parcel));
                }
            }
        }
        drop(parcels);
        if output.spare_lists.len() < SPARE_LISTS && pending.capacity() > 0 {
            output.spare_lists.push(pending);
        }
    }

    pub(super) fn write_backlog(&mut self, key: ConnectionKey) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        let Some(mut backlog) = self.output.take_backlog(key, connection) else { return };
        match connection.write(&backlog.unsent) {
            Written::Broken => return self.remove(key),
            Written::Part(0) => {}
            Written::Part(done) => {
                backlog.unsent.advance(done);
                backlog.moved_at = self.now;
            }
            Written::All => {
                connection.written_at = self.now;
                self.refill(key, &mut backlog.queue);
                if self.output.buffer.is_empty() && backlog.queue.is_empty() {
                    return self.finish_closing(key);
                }
                (backlog.unsent, backlog.moved_at) = (self.output.buffer.clone().into(), self.now);
                // The next write waits its turn, so that one reader cannot keep the shard.
                self.connections[key].waker.wake_by_ref();
            }
        }
        self.output.put_backlog(key, &mut self.connections[key], backlog);
    }

    /// Fills the buffer from a backlog's queue, beginning with word of what it has shed.
    fn refill(&mut self, key: ConnectionKey, queue: &mut ShedQueue<Parcel>) {
        let connection = &self.connections[key];
        self.output.clear_buffer();
        for &subscription in &connection.subscriptions {
            let subscription = &mut self.subscriptions[subscription];
            if subscription.dropped > 0 {
                let dropped = Some(std::mem::take(&mut subscription.dropped));
                subscription.skips_a_number = true;
                let form = &self.audiences[subscription.audience].form;
                if let Some(text) =
                    form.notice(Notice::gap("slow", dropped), subscription.id.as_deref())
                {
                    append_bare(&mut self.output.buffer, &Frame::message(text), connection.dialect);
                }
            }
        }
        let mut parcels = std::iter::from_fn(|| queue.pop());
        self.output.gather(&mut parcels, connection.dialect, &mut self.subscriptions);
    }

    /// Acts on what backlogs have shed, and keeps all of them together under their limit.
    pub(super) fn close_overflowed(&mut self) {
        for key in self.output.lost.drain(..) {
            if let Some(subscription) = self.subscriptions.get_mut(key) {
                subscription.dropped = subscription.dropped.saturating_add(1);
            }
        }
        for key in std::mem::take(&mut self.output.overflowed) {
            self.close(key, &CloseReason::TooSlow);
        }
        while self.output.backlog_bytes > self.limits.total_backlog {
            let bytes =
                |key: &ConnectionKey| self.connections[*key].backlog.as_ref().map(|it| it.bytes());
            let Some(largest) = self.output.backlogged.iter().copied().max_by_key(bytes) else {
                break;
            };
            match self.connections[largest].is_closing {
                true => self.remove(largest),
                false => self.close(largest, &CloseReason::TooSlow),
            }
        }
        self.handle.counters.backlog_bytes.set(self.output.backlog_bytes);
    }

    pub(super) fn close(&mut self, key: ConnectionKey, reason: &CloseReason) {
        let Some(connection) = self.connections.get(key).filter(|it| !it.is_closing) else {
            return;
        };
        self.handle.counters.closed[reason.index()].add(1);
        let farewell = connection.protocol.farewell(reason);
        self.close_with(
            key,
            farewell,
            websocket::close_frame(Some(reason.code()), reason.message()),
        );
    }

    /// Sends what the socket will take of what is pending, and then the last words.
    pub(super) fn close_with(
        &mut self,
        key: ConnectionKey,
        farewell: Option<String>,
        close_frame: Vec<u8>,
    ) {
        self.write_pending(key);
        self.end_subscriptions(key);
        let Some(connection) = self.connections.get_mut(key) else { return };
        (connection.is_closing, connection.since) = (true, self.now);
        (connection.reader, connection.seat, connection.is_deferring) = (None, None, false);
        if let Some(mut backlog) = self.output.take_backlog(key, connection) {
            let unsent = Backlog::new(&backlog.unsent, 4096, self.now);
            let given_up = std::iter::from_fn(|| backlog.queue.pop());
            let events = given_up.filter(|parcel| !parcel.subscription.is_null());
            events.for_each(|parcel| self.handle.counters.count_shed(parcel.rank()));
            self.output.put_backlog(key, connection, unsent);
        }
        let close_frame = (connection.dialect != Dialect::Sse).then(|| Frame::framed(close_frame));
        for frame in farewell.map(Frame::message).into_iter().chain(close_frame) {
            self.output.enqueue(key, connection, Parcel::bare(frame));
        }
        connection.waker.wake_by_ref();
        self.write_pending(key);
        self.finish_closing(key);
    }

    /// Ends the stream once all is written. The socket stays until the client has closed its
    /// end, since dropping it with bytes unread would reset it and destroy the last words.
    fn finish_closing(&mut self, key: ConnectionKey) {
        let is_written = |it: &&mut Connection| it.is_closing && it.backlog.is_none();
        if let Some(connection) = self.connections.get_mut(key).filter(is_written) {
            let mut context = Context::from_waker(&connection.waker);
            let _ = Pin::new(&mut *connection.io).poll_shutdown(&mut context);
        }
    }
}
