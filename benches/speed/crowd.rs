//! Subscribers on one thread, each of which must get exactly its events, in order.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;

use crate::dialect::Dialect;
use crate::events::number_in;
use crate::rig::{PATIENCE, trust_in_certificate};
use crate::tally::Tally;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Everyone gets every event.
    Broadcast,
    BroadcastOverTls,
    /// Events go to one subscriber after another.
    InTurn,
    /// A worker makes the ids, whose numbers rise but are not dense.
    OfWorker,
}

pub struct Crowd {
    shared: Rc<Shared>,
    _subscribers: JoinSet<()>,
}

struct Shared {
    address: SocketAddr,
    kind: Kind,
    size: usize,
    tls: TlsConnector,
    tally: RefCell<Tally>,
    moved: Notify,
    buffer: RefCell<Vec<u8>>,
}

impl Crowd {
    /// Connects them all at once, and waits until each is subscribed.
    pub async fn gather(address: SocketAddr, kind: Kind, dialects: Vec<Dialect>) -> Result<Self> {
        let shared = Rc::new(Shared {
            address,
            kind,
            size: dialects.len(),
            tls: Arc::new(trust_in_certificate()?).into(),
            tally: RefCell::default(),
            moved: Notify::new(),
            buffer: RefCell::new(vec![0; 256 << 10]),
        });
        let mut subscribers = JoinSet::new();
        for (index, dialect) in dialects.into_iter().enumerate() {
            let shared = shared.clone();
            subscribers.spawn_local(async move {
                let fault = shared.subscribe(index as u64, dialect).await.err();
                let mut tally = shared.tally.borrow_mut();
                tally.fault = tally.fault.take().or(fault);
                shared.moved.notify_one();
            });
        }
        let crowd = Self { shared, _subscribers: subscribers };
        crowd.until(|tally| tally.subscribed == crowd.shared.size).await?;
        Ok(crowd)
    }

    pub fn tally(&self) -> std::cell::RefMut<'_, Tally> {
        self.shared.tally.borrow_mut()
    }

    /// Notes that one more event is on its way, and returns its number.
    pub fn expect(&self) -> u64 {
        self.tally().send(if self.shared.kind == Kind::InTurn { 1 } else { self.shared.size })
    }

    pub async fn until(&self, holds: impl Fn(&Tally) -> bool) -> Result<()> {
        while !holds(&self.tally()) && self.tally().fault.is_none() {
            let moved = tokio::time::timeout(PATIENCE, self.shared.moved.notified()).await;
            moved.with_context(|| format!("{} events are missing", self.tally().in_flight()))?;
        }
        self.tally().fault.take().map_or(Ok(()), Err)
    }

    pub async fn settle(&self) -> Result<()> {
        self.until(|tally| tally.in_flight() == 0).await
    }
}

/// Makes the dialect's request and says its greeting.
pub async fn open(io: &mut (impl AsyncRead + AsyncWrite + Unpin), to: &Dialect) -> Result<Vec<u8>> {
    let mut unread = Vec::new();
    if let Some(request) = &to.request {
        io.write_all(request.as_bytes()).await?;
        let end = loop {
            unread.reserve(512);
            ensure!(io.read_buf(&mut unread).await? > 0, "the request was not answered");
            if let Some(end) = memmem::find(&unread, b"\r\n\r\n") {
                break end + 4;
            }
        };
        ensure!(matches!(unread.get(9), Some(b'1' | b'2')), "{}", unread.escape_ascii());
        unread.drain(..end);
    }
    io.write_all(&to.greeting).await?;
    Ok(unread)
}

impl Shared {
    async fn subscribe(&self, index: u64, dialect: Dialect) -> Result<()> {
        let socket = TcpStream::connect(self.address).await?;
        // Leaves nothing in TIME_WAIT, so that rounds do not run out of ports.
        socket.set_zero_linger()?;
        if self.kind != Kind::BroadcastOverTls {
            return self.listen(socket, index, dialect).await;
        }
        let secured = self.tls.connect("localhost".try_into()?, socket).await?;
        self.listen(secured, index, dialect).await
    }

    async fn listen(
        &self,
        mut io: impl AsyncRead + AsyncWrite + Unpin,
        index: u64,
        dialect: Dialect,
    ) -> Result<()> {
        let mut unread = open(&mut io, &dialect).await?;
        let (next, stride) =
            if self.kind == Kind::InTurn { (index, self.size as u64) } else { (0, 1) };
        let mut reader = Reader { shared: self, dialect, next, stride, last: None };
        unread = reader.take(&unread)?.to_vec();
        std::future::poll_fn(|context| -> Poll<Result<()>> {
            let mut buffer = self.buffer.borrow_mut();
            loop {
                let mut buffer = ReadBuf::new(&mut buffer);
                buffer.put_slice(&unread);
                ready!(Pin::new(&mut io).poll_read(context, &mut buffer))?;
                if buffer.filled().len() == unread.len() {
                    return Poll::Ready(Err(anyhow::anyhow!("a subscriber was disconnected")));
                }
                unread = reader.take(buffer.filled())?.to_vec();
            }
        })
        .await
    }
}

struct Reader<'a> {
    shared: &'a Shared,
    dialect: Dialect,
    next: u64,
    stride: u64,
    last: Option<u64>,
}

impl Reader<'_> {
    /// Returns the start of a message whose end has not come.
    fn take<'b>(&mut self, mut bytes: &'b [u8]) -> Result<&'b [u8]> {
        let (mut tally, now) = (self.shared.tally.borrow_mut(), Instant::now());
        let before = (tally.in_flight(), tally.subscribed);
        while let Some(message) = self.dialect.framing.next(&mut bytes)? {
            let Some(number) = number_in(message) else {
                let has = |text: &str| memmem::find(message, text.as_bytes()).is_some();
                ensure!(!has(r#""gap""#) && !has(r#""error"#), "{}", message.escape_ascii());
                tally.subscribed += usize::from(has(self.dialect.confirmation));
                continue;
            };
            let is_next = match self.shared.kind {
                Kind::OfWorker => self.last.replace(number) < Some(number),
                _ => number == self.next,
            };
            ensure!(is_next, "event {number} came in place of {}", self.next);
            tally.receive(self.next, now)?;
            self.next += self.stride;
        }
        if before != (tally.in_flight(), tally.subscribed) {
            self.shared.moved.notify_one();
        }
        Ok(bytes)
    }
}
