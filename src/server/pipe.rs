//! A connection of the engine's whose other end is not a socket, but HTTP requests and responses.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc;
use tokio_util::sync::PollSender;

use crate::fanout::Io;

/// How many writes may be on their way to the client before it counts as blocked.
const WRITES_AHEAD: usize = 2;

pub(super) struct Pipe {
    writes: PollSender<Bytes>,
    reads: mpsc::Receiver<Bytes>,
    unread: Bytes,
}

/// Returns the engine's end, what takes the client's bytes, and what gives the engine's. The
/// connection lasts for as long as the second is kept.
pub(super) fn open() -> (Box<Pipe>, mpsc::Sender<Bytes>, mpsc::Receiver<Bytes>) {
    let ((writes, written), (said, reads)) = (mpsc::channel(WRITES_AHEAD), mpsc::channel(1));
    (Box::new(Pipe { writes: PollSender::new(writes), reads, unread: Bytes::new() }), said, written)
}

impl Pipe {
    fn poll_send(
        &mut self,
        cx: &mut Context,
        bytes: impl FnOnce() -> Bytes,
    ) -> Poll<io::Result<usize>> {
        let sent = ready!(self.writes.poll_reserve(cx)).and_then(|()| {
            let bytes = bytes();
            let count = bytes.len();
            self.writes.send_item(bytes).map(|()| count)
        });
        Poll::Ready(sent.map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }
}

impl Io for Pipe {
    fn poll_write_parts(
        &mut self,
        cx: &mut Context,
        parts: &VecDeque<Bytes>,
    ) -> Poll<io::Result<usize>> {
        self.poll_send(cx, || parts.front().cloned().unwrap_or_default())
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            self.unread = ready!(self.reads.poll_recv(cx)).unwrap_or_default();
        }
        let count = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(count));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Pipe {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_send(cx, || Bytes::copy_from_slice(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        self.writes.close();
        Poll::Ready(Ok(()))
    }
}
