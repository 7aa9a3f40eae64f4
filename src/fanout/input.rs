//! From a socket's bytes to its protocol.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::ReadBuf;

use super::backlog::QueuedFrame;
use super::connection::ConnectionKey;
use super::form::Frame;
use super::shard::Shard;
use super::websocket::{self, Fault, Incoming};
use super::{CloseReason, Deflate, Framing, Link};

/// After this many reads and messages, a talkative client waits for its next turn.
const TURN: usize = 32;

impl Shard {
    pub(super) fn read(&mut self, key: ConnectionKey) {
        for _ in 0..TURN {
            let Some(connection) = self.connections.get_mut(key) else { return };
            if connection.is_deferring {
                return;
            }
            let inflates =
                matches!(connection.framing, Framing::WebSocket(it) if it != Deflate::Off);
            let next =
                connection.reader.as_mut().map(|reader| reader.next(self.limits.frame, inflates));
            connection.reader.take_if(|reader| reader.is_empty());
            if let Some(incoming) = next.and_then(Result::transpose) {
                self.hear(key, incoming);
                continue;
            }
            let mut buffer = ReadBuf::new(&mut self.read_buffer);
            let mut context = Context::from_waker(&connection.waker);
            match Pin::new(&mut *connection.io).poll_read(&mut context, &mut buffer) {
                Poll::Pending => return,
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => {
                    if !connection.is_closing && connection.framing != Framing::Chunked {
                        connection.reader.get_or_insert_default().feed(buffer.filled());
                    }
                }
                Poll::Ready(_) => return self.remove(key),
            }
        }
        self.connections.get(key).inspect(|connection| connection.waker.wake_by_ref());
    }

    fn hear(&mut self, key: ConnectionKey, incoming: Result<Incoming, Fault>) {
        let connection = &mut self.connections[key];
        let violation = |code, why: &str| CloseReason::Violation(code, why.into());
        match incoming {
            Ok(Incoming::Text(text)) => {
                connection.protocol.clone().message(&text, &mut Link { shard: self, key });
            }
            Ok(Incoming::Ping(payload)) => {
                let pong = Frame::framed(websocket::frame(websocket::PONG, &payload));
                self.output.enqueue(key, connection, QueuedFrame::bare(pong));
            }
            Ok(Incoming::Close(code)) => {
                self.close_with(key, None, websocket::close_frame(code, ""))
            }
            Ok(Incoming::Binary(ref bytes))
                if connection.protocol.takes_binary()
                    && let Ok(text) = str::from_utf8(bytes) =>
            {
                connection.protocol.clone().message(text, &mut Link { shard: self, key });
            }
            Ok(Incoming::Binary(_)) => {
                self.close(key, &violation(1003, "only text frames are read"))
            }
            Err(Fault::TooLarge) => self.close(key, &CloseReason::TooLarge),
            Err(Fault::Broken(code, why)) => self.close(key, &violation(code, why)),
        }
    }
}
