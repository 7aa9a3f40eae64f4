//! The task that owns a share of the connections, and the ways to reach it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Wake;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use slotmap::SlotMap;
use tokio::sync::{Notify, mpsc, oneshot};

use super::audience::Audiences;
use super::backlog::QueuedFrame;
use super::budget::Budget;
use super::connection::{Connection, ConnectionKey, Subscription, SubscriptionKey};
use super::counters::Counters;
use super::form::Frame;
use super::output::Output;
use super::streams::StreamReaders;
use super::{Archive, CloseReason, Delivery, FeedPage, Limits, Link, NewConnection, Notice};
use crate::event::cursor::Cursor;
use crate::queue::{SharedQueue, Shed};

/// How much of each kind of work is done before the other kinds, and other tasks, get a turn.
const TURN: usize = 64;

type Command = Box<dyn FnOnce(&mut Shard) + Send>;

pub(super) struct ShardHandle {
    pub(super) inbox: SharedQueue<Arc<Delivery>>,
    pub(super) pages: mpsc::Sender<Arc<FeedPage>>,
    pub(super) counters: Counters,
    pub(super) has_subscriptions: AtomicBool,
    pub(super) has_record_readers: AtomicBool,
    pub(super) has_bus_gap: AtomicBool,
    commands: mpsc::Sender<Command>,
    /// The connections whose sockets have become ready, each once.
    woken: Mutex<VecDeque<Arc<Alarm>>>,
    bell: Notify,
}

impl ShardHandle {
    pub(super) fn has_subscriptions(&self) -> bool {
        self.has_subscriptions.load(SeqCst)
    }

    pub(super) fn announce_gap(&self) {
        self.has_bus_gap.store(true, SeqCst);
        self.bell.notify_one();
    }

    pub(super) async fn tell(&self, command: impl FnOnce(&mut Shard) + Send + 'static) {
        // Once the shard has stopped, it has no connection left to act on.
        let _ = self.commands.send(Box::new(command)).await;
    }

    pub(super) async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Shard) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.tell(move |shard| drop(answer.send(question(shard)))).await;
        answered.await.ok()?
    }
}

/// A connection's waker, in place of a task.
struct Alarm {
    connection: ConnectionKey,
    is_queued: AtomicBool,
    shard: std::sync::Weak<ShardHandle>,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if let Some(shard) = self.shard.upgrade().filter(|_| !self.is_queued.swap(true, SeqCst)) {
            shard.woken.lock().push_back(self);
            shard.bell.notify_one();
        }
    }
}

pub(super) struct Shard {
    pub(super) handle: Arc<ShardHandle>,
    pub(super) limits: Limits,
    pub(super) archive: Arc<dyn Archive>,
    pub(super) connections: SlotMap<ConnectionKey, Connection>,
    pub(super) subscriptions: SlotMap<SubscriptionKey, Subscription>,
    pub(super) audiences: Audiences,
    pub(super) streams: StreamReaders,
    pub(super) output: Output,
    /// Live events that have left the inbox.
    pub(super) taken: VecDeque<Arc<Delivery>>,
    /// What the inbox had shed when subscribers were last told.
    pub(super) inbox_shed: Shed,
    /// The last event of the record feed that has been dispatched, and the page that it is in.
    pub(super) head: Cursor,
    pub(super) page: Option<Arc<FeedPage>>,
    pub(super) pages: mpsc::Receiver<Arc<FeedPage>>,
    /// When the hub began to stop, and how long closing its connections is to take.
    pub(super) leaving: Option<(Instant, Duration)>,
    pub(super) now: Instant,
    pub(super) rounds: usize,
    pub(super) found: Vec<usize>,
    pub(super) read_buffer: Box<[u8]>,
    commands: mpsc::Receiver<Command>,
}

impl Shard {
    pub(super) fn new(
        index: usize,
        limits: Limits,
        budget: Arc<Budget>,
        archive: Arc<dyn Archive>,
        head: Cursor,
    ) -> Self {
        let (commands_in, commands) = mpsc::channel(1024);
        let (pages_in, pages) = mpsc::channel(4);
        let handle = Arc::new(ShardHandle {
            inbox: SharedQueue::new("fanout", limits.inbox),
            pages: pages_in,
            counters: Counters::default(),
            has_subscriptions: AtomicBool::new(false),
            has_record_readers: AtomicBool::new(false),
            has_bus_gap: AtomicBool::new(false),
            commands: commands_in,
            woken: Mutex::default(),
            bell: Notify::new(),
        });
        Self {
            output: Output::new(handle.clone(), budget, index, limits.subscriber_backlog),
            handle,
            limits,
            archive,
            connections: SlotMap::with_key(),
            subscriptions: SlotMap::with_key(),
            audiences: Audiences::default(),
            streams: StreamReaders::default(),
            taken: VecDeque::new(),
            inbox_shed: Shed::default(),
            head,
            page: None,
            pages,
            leaving: None,
            now: Instant::now(),
            rounds: 0,
            found: Vec::new(),
            read_buffer: vec![0; 16 << 10].into(),
            commands,
        }
    }

    pub(super) async fn run(mut self) {
        let handle = self.handle.clone();
        let round = tokio::time::sleep(Duration::ZERO);
        tokio::pin!(round);
        loop {
            self.now = Instant::now();
            if round.deadline().into_std() <= self.now {
                let pause = self.make_round();
                round.as_mut().reset((self.now + pause).into());
            }
            let is_busy =
                self.obey() | self.attend_woken() | self.take_in() | self.write_some(TURN);
            if is_busy {
                tokio::task::yield_now().await;
                continue;
            }
            tokio::select! {
                biased;
                () = handle.inbox.filled() => {}
                () = handle.bell.notified() => {}
                Some(page) = self.pages.recv() => self.turn_to(page),
                Some(command) = self.commands.recv() => {
                    self.now = Instant::now();
                    command(&mut self);
                }
                () = &mut round => {}
            }
            // What woke the shard may be the first of a burst that is still being read.
            if !handle.inbox.is_empty() || !self.commands.is_empty() {
                tokio::task::yield_now().await;
            }
        }
    }

    /// Returns, as each kind of work does, whether more may be waiting.
    fn obey(&mut self) -> bool {
        (0..TURN).all(|_| self.commands.try_recv().map(|command| command(self)).is_ok())
    }

    fn attend_woken(&mut self) -> bool {
        (0..TURN).all(|_| {
            let Some(alarm) = self.handle.woken.lock().pop_front() else { return false };
            alarm.is_queued.store(false, SeqCst);
            self.write_backlog(alarm.connection);
            self.read(alarm.connection);
            true
        })
    }

    /// Serves the front of the line. Returns whether anyone is left in it.
    fn write_some(&mut self, most: usize) -> bool {
        for _ in 0..most {
            let Some(key) = self.output.next_in_line() else { break };
            self.write_pending(key);
        }
        self.close_overflowed();
        self.output.has_line()
    }

    pub(super) fn write_pending(&mut self, key: ConnectionKey) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        if self.output.write_pending(key, connection, &mut self.subscriptions, self.now).is_err() {
            self.remove(key);
        }
    }

    /// Word of what a backlog has shed goes ahead of what it still has.
    fn write_backlog(&mut self, key: ConnectionKey) {
        let Some(connection) = self.connections.get_mut(key).filter(|it| it.backlog.is_some())
        else {
            return;
        };
        let gaps = |connection: &Connection, all: &mut SlotMap<SubscriptionKey, Subscription>| {
            let gap = |key: &SubscriptionKey| {
                let subscription = all.get_mut(*key).filter(|it| it.dropped > 0)?;
                subscription.skips_a_number = true;
                let notice = Notice::gap("slow", Some(std::mem::take(&mut subscription.dropped)));
                let text = self.audiences[subscription.audience]
                    .form
                    .notice(notice, subscription.id.as_deref())?;
                Some(QueuedFrame::bare(Frame::message(text)))
            };
            connection.subscriptions.iter().filter_map(gap).collect()
        };
        match self.output.write_backlog(key, connection, &mut self.subscriptions, self.now, gaps) {
            Ok(()) => self.finish_closing(key),
            Err(_) => self.remove(key),
        }
    }

    pub(super) fn attach(&mut self, new_connection: NewConnection, opened: impl FnOnce(&mut Link)) {
        let NewConnection {
            io,
            unread,
            place,
            dialect,
            framing,
            protocol,
            principal,
            quota_permit,
        } = new_connection;
        let reader = (!unread.is_empty()).then(|| {
            let mut reader = Box::<super::websocket::Reader>::default();
            reader.feed(&unread);
            reader
        });
        let shard = Arc::downgrade(&self.handle);
        let key = self.connections.insert_with_key(|connection| Connection {
            io,
            waker: Arc::new(Alarm { connection, is_queued: AtomicBool::new(false), shard }).into(),
            dialect,
            framing,
            protocol,
            principal,
            quota_permit,
            _place: place,
            subscriptions: Default::default(),
            pending: Vec::new(),
            pending_bytes: 0,
            backlog: None,
            reader,
            is_deferring: false,
            is_closing: false,
            since: self.now,
            written_at: self.now,
        });
        self.handle.counters.connections[dialect as usize].add(1);
        match self.leaving {
            Some(_) => self.close(key, &CloseReason::Restarting),
            None => opened(&mut Link { shard: self, key }),
        }
        self.read(key);
    }

    /// Lets go of the socket at once.
    pub(super) fn remove(&mut self, key: ConnectionKey) {
        self.end_subscriptions(key);
        if let Some(mut connection) = self.connections.remove(key) {
            self.output.forget(key, &mut connection);
            self.handle.counters.connections[connection.dialect as usize].add(-1);
        }
    }

    pub(super) fn end_subscriptions(&mut self, key: ConnectionKey) {
        self.streams.remove(key);
        let connection = self.connections.get_mut(key);
        for subscription in
            connection.map(|it| std::mem::take(&mut it.subscriptions)).unwrap_or_default()
        {
            self.end_subscription(subscription);
        }
    }

    pub(super) fn end_subscription(&mut self, key: SubscriptionKey) {
        if let Some(subscription) = self.subscriptions.remove(key) {
            self.audiences.leave(subscription.audience, key);
            self.count_subscriptions();
        }
    }

    pub(super) fn count_subscriptions(&self) {
        self.handle.counters.subscriptions.set(self.subscriptions.len());
        self.handle.has_record_readers.store(self.audiences.has_record_readers(), SeqCst);
        self.handle.has_subscriptions.store(!self.subscriptions.is_empty(), SeqCst);
    }
}
