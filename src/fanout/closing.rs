//! Ending connections: whom the hub gives up, and how their last words get out.

use std::pin::Pin;
use std::task::Context;

use super::backlog::QueuedFrame;
use super::connection::{Connection, ConnectionKey};
use super::form::Frame;
use super::shard::Shard;
use super::{CloseReason, Framing, websocket};

impl Shard {
    /// Acts on what backlogs have shed, and keeps all of them together under their limit.
    pub(super) fn close_overflowed(&mut self) {
        for key in self.output.take_losses(&mut self.subscriptions) {
            self.close(key, &CloseReason::TooSlow);
        }
        while let Some(key) = self.output.costliest(&self.connections, self.now) {
            match self.connections[key].is_closing {
                true => self.remove(key),
                false => self.close(key, &CloseReason::TooSlow),
            }
        }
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
        (connection.reader, connection.quota_permit, connection.is_deferring) = (None, None, false);
        self.output.cut_backlog(key, connection, self.now);
        let close_frame = match connection.framing {
            Framing::WebSocket(_) => Some(Frame::framed(close_frame)),
            Framing::Chunked => Some(Frame::message(String::new())),
            Framing::Plain => None,
        };
        for frame in farewell.map(Frame::message).into_iter().chain(close_frame) {
            self.output.enqueue(key, connection, QueuedFrame::bare(frame));
        }
        connection.waker.wake_by_ref();
        self.write_pending(key);
        self.finish_closing(key);
    }

    /// Ends the stream once all is written. The socket stays until the client has closed its
    /// end, since dropping it with bytes unread would reset it and destroy the last words.
    pub(super) fn finish_closing(&mut self, key: ConnectionKey) {
        let is_written = |it: &&mut Connection| it.is_closing && it.backlog.is_none();
        if let Some(connection) = self.connections.get_mut(key).filter(is_written) {
            let mut context = Context::from_waker(&connection.waker);
            let _ = Pin::new(&mut *connection.io).poll_shutdown(&mut context);
        }
    }
}
