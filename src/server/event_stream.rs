//! A response of Server-Sent Events that the fan-out engine writes.
//!
//! On the hub's own listener the engine takes the socket, so the reader costs no task and no buffer.
//! In another program's server it writes to a pipe whose other end is the response.

use std::fmt::Write;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Version};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;

use super::listener::{OwnListener, Socket};
use super::{App, pipe};
use crate::event::principal::Principal;
use crate::fanout::{Dialect, Engine, Framing, Io, Link, NewConnection, Protocol, QuotaPermit};

pub(super) const HEADERS: [(&str, &str); 3] = [
    ("content-type", "text/event-stream"),
    ("cache-control", "no-cache, no-transform"),
    // nginx buffers a response unless it is told not to.
    ("x-accel-buffering", "no"),
];

pub(super) struct Reader {
    engine: Arc<Engine>,
    protocol: Arc<dyn Protocol>,
    principal: Option<Arc<Principal>>,
    quota_permit: Option<QuotaPermit>,
    opened: Box<dyn FnOnce(&mut Link) + Send>,
}

/// In a response, it asks the listener for the socket.
#[derive(Clone)]
pub(super) struct Takeover(Arc<Mutex<Option<Reader>>>);

impl Takeover {
    pub(super) fn asked_by(response: &Response) -> Option<Reader> {
        response.extensions().get::<Self>()?.0.lock().take()
    }
}

impl Reader {
    async fn attach(
        self,
        io: Box<dyn Io>,
        framing: Framing,
        place: Option<[tokio::sync::OwnedSemaphorePermit; 2]>,
    ) {
        let Self { engine, protocol, principal, quota_permit, opened } = self;
        let (unread, dialect) = (Vec::new(), Dialect::Sse);
        engine
            .attach(
                NewConnection {
                    io,
                    unread,
                    place,
                    dialect,
                    framing,
                    protocol,
                    principal,
                    quota_permit,
                },
                opened,
            )
            .await;
    }

    /// The body is chunked, so that a reader can tell its end from a lost connection.
    pub(super) async fn take_over(self, socket: Socket, headers: HeaderMap) -> std::io::Result<()> {
        let Socket { mut io, place, .. } = socket;
        let mut head =
            "HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n".to_owned();
        for (name, value) in headers.iter().filter(|(name, _)| *name != "content-length") {
            let _ = write!(head, "{name}: {}\r\n", value.to_str().unwrap_or_default());
        }
        io.write_all((head + "\r\n").as_bytes()).await?;
        self.attach(io, Framing::Chunked, Some(place)).await;
        Ok(())
    }
}

pub(super) async fn open(
    app: &App,
    request: Request,
    (principal, quota_permit): (Option<Arc<Principal>>, Option<QuotaPermit>),
    protocol: Arc<dyn Protocol>,
    opened: impl FnOnce(&mut Link) + Send + 'static,
) -> Response {
    let reader = Reader {
        engine: app.core.engine.clone(),
        protocol,
        principal,
        quota_permit,
        opened: Box::new(opened),
    };
    let is_plain_get = request.version() == Version::HTTP_11 && request.method() == "GET";
    if is_plain_get && request.extensions().get::<OwnListener>().is_some() {
        return (HEADERS, axum::Extension(Takeover(Arc::new(Mutex::new(Some(reader))))))
            .into_response();
    }
    let (io, said, mut written) = pipe::open();
    reader.attach(io, Framing::Plain, None).await;
    let body = futures_util::stream::poll_fn(move |cx| {
        let _kept = &said;
        written.poll_recv(cx).map(|bytes| bytes.map(Ok::<_, std::io::Error>))
    });
    (HEADERS, Body::from_stream(body)).into_response()
}
