//! The bytes of one write. Small frames are copied together, and large ones are shared.

use std::collections::VecDeque;
use std::io::{IoSlice, Write};
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite};

use super::budget::{Budget, Claim};
use super::deflate::{self, Deflate};
use super::form::Frame;
use super::websocket;

/// A write ends with the message that takes it past this. No event is taken in while a
/// connection has more pending, since a larger batch would gain nothing.
pub(super) const WRITE_BYTES: usize = 128 << 10;
const SHARED_FROM_BYTES: usize = 8 << 10;

pub(crate) trait Io: AsyncRead + AsyncWrite + Send + Unpin {
    /// Like a vectored write, for an end that could keep the parts and not copy them.
    fn poll_write_parts(
        &mut self,
        context: &mut Context,
        parts: &VecDeque<Bytes>,
    ) -> Poll<std::io::Result<usize>> {
        let slices: Vec<_> = parts.iter().take(64).map(|part| IoSlice::new(part)).collect();
        Pin::new(self).poll_write_vectored(context, &slices)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Framing {
    WebSocket(Deflate),
    /// Messages follow each other as they are.
    Plain,
    /// Each message is a chunk of an HTTP response.
    Chunked,
}

/// What one subscription wraps each of its events in.
pub(super) struct Envelope<'a> {
    pub(super) opening: &'a str,
    pub(super) sequence: &'a str,
}

struct Owner(Arc<Frame>);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

#[derive(Default)]
pub(super) struct Wire {
    buffer: Vec<u8>,
    /// Each with its place in the buffer.
    shared: Vec<(usize, Arc<Frame>, Range<usize>)>,
    shared_bytes: usize,
}

impl Wire {
    pub(super) fn clear(&mut self) {
        self.buffer.clear();
        self.buffer.shrink_to(WRITE_BYTES * 2);
        self.shared.clear();
        self.shared_bytes = 0;
    }

    pub(super) fn len(&self) -> usize {
        self.buffer.len() + self.shared_bytes
    }

    #[inline]
    fn put(&mut self, frame: &Arc<Frame>, range: Range<usize>) {
        if range.len() < SHARED_FROM_BYTES {
            return self.buffer.extend_from_slice(&frame.bytes[range]);
        }
        self.shared_bytes += range.len();
        self.shared.push((self.buffer.len(), frame.clone(), range));
    }

    #[inline]
    pub(super) fn append(
        &mut self,
        frame: &Arc<Frame>,
        framing: Framing,
        envelope: Option<Envelope>,
    ) {
        let deflate = match framing {
            Framing::WebSocket(deflate) => deflate,
            Framing::Plain => return self.put(frame, 0..frame.bytes.len()),
            Framing::Chunked => {
                let _ = write!(self.buffer, "{:x}\r\n", frame.bytes.len());
                self.put(frame, 0..frame.bytes.len());
                return self.buffer.extend_from_slice(b"\r\n");
            }
        };
        let deflated = (deflate == Deflate::BothWays).then(|| frame.deflated()).flatten();
        match (deflated, envelope) {
            (None, None) => {
                if !frame.is_framed {
                    websocket::write_header(&mut self.buffer, websocket::TEXT, frame.bytes.len());
                }
                self.put(frame, 0..frame.bytes.len());
            }
            (deflated, envelope) => {
                self.splice(deflated.unwrap_or(frame), deflated.is_some(), envelope)
            }
        }
    }

    /// In a compressed message, what is one subscriber's own goes between the shared blocks as it is.
    fn splice(&mut self, frame: &Arc<Frame>, is_deflated: bool, envelope: Option<Envelope>) {
        let (opening, sequence, closing) =
            envelope.map_or(("", "", ""), |it| (it.opening, it.sequence, "}"));
        let length_of =
            |text: &str| if is_deflated { deflate::literal_length(text) } else { text.len() };
        let own =
            length_of(opening) + frame.sequence_at.len() * length_of(sequence) + length_of(closing);
        let (flag, end): (_, &[u8]) =
            if is_deflated { (websocket::DEFLATED, deflate::END) } else { (0, &[]) };
        websocket::write_header(
            &mut self.buffer,
            websocket::TEXT | flag,
            frame.bytes.len() + own + end.len(),
        );
        let write = |out: &mut Vec<u8>, text: &str| match is_deflated {
            true => deflate::write_literal(out, text),
            false => out.extend_from_slice(text.as_bytes()),
        };
        write(&mut self.buffer, opening);
        let mut from = 0;
        for &at in &frame.sequence_at {
            self.put(frame, from..at);
            write(&mut self.buffer, sequence);
            from = at;
        }
        self.put(frame, from..frame.bytes.len());
        write(&mut self.buffer, closing);
        self.buffer.extend_from_slice(end);
    }

    /// Returns what the socket has not taken, if anything. It then wakes `context` when it takes more.
    pub(super) fn send(
        &self,
        io: &mut dyn Io,
        context: &mut Context,
        budget: &Arc<Budget>,
    ) -> Result<Option<Unsent>, Broken> {
        if !self.shared.is_empty() {
            let mut unsent = self.unsent(0, budget);
            return Ok((!unsent.send(io, context)?).then_some(unsent));
        }
        let mut done = 0;
        while done < self.buffer.len() {
            match Pin::new(&mut *io).poll_write(context, &self.buffer[done..]) {
                Poll::Ready(Ok(count @ 1..)) => done += count,
                Poll::Ready(_) => return Err(Broken),
                Poll::Pending => return Ok(Some(self.unsent(done, budget))),
            }
        }
        Ok((!flush(io, context)?).then(|| self.unsent(done, budget)))
    }

    /// All of it from a place in the buffer that lies before any shared frame.
    pub(super) fn unsent(&self, from: usize, budget: &Arc<Budget>) -> Unsent {
        let (own, mut at) = (Bytes::copy_from_slice(&self.buffer[from..]), 0);
        let mut unsent = Unsent {
            parts: VecDeque::new(),
            bytes: self.len() - from,
            _claims: vec![budget.claim_bytes(own.len())],
        };
        for (place, frame, range) in &self.shared {
            let shared = Bytes::from_owner(Owner(frame.clone())).slice(range.clone());
            unsent.parts.extend([own.slice(at..place - from), shared]);
            unsent._claims.push(budget.claim_frame(frame));
            at = place - from;
        }
        unsent.parts.push_back(own.slice(at..));
        unsent.parts.retain(|part| !part.is_empty());
        unsent
    }
}

pub(super) struct Broken;

fn flush(io: &mut dyn Io, context: &mut Context) -> Result<bool, Broken> {
    match Pin::new(io).poll_flush(context) {
        Poll::Ready(flushed) => flushed.map(|()| true).map_err(|_| Broken),
        Poll::Pending => Ok(false),
    }
}

/// The rest of a write. It may begin in mid-frame, so none of it can be shed.
pub(super) struct Unsent {
    parts: VecDeque<Bytes>,
    bytes: usize,
    _claims: Vec<Claim>,
}

impl Unsent {
    pub(super) fn len(&self) -> usize {
        self.bytes
    }

    /// Returns whether all of it has gone.
    pub(super) fn send(&mut self, io: &mut dyn Io, context: &mut Context) -> Result<bool, Broken> {
        while !self.parts.is_empty() {
            match io.poll_write_parts(context, &self.parts) {
                Poll::Ready(Ok(count @ 1..)) => self.advance(count),
                Poll::Ready(_) => return Err(Broken),
                Poll::Pending => return Ok(false),
            }
        }
        flush(io, context)
    }

    fn advance(&mut self, mut count: usize) {
        self.bytes -= count;
        while let Some(whole) = self.parts.pop_front_if(|part| part.len() <= count) {
            count -= whole.len();
        }
        self.parts.front_mut().into_iter().for_each(|part| part.advance(count));
    }
}
