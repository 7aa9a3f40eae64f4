//! SignalR without WebSockets: Server-Sent Events or long polling towards the client, and POST from
//! it. A connection lives in the hub that got its first request, so these need a sticky session.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use crate::event::Text;
use crate::event::principal::Principal;
use crate::fanout::{Dialect, Framing, NewConnection, Protocol, as_sent_by_a_client};
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared, event_stream, pipe, upgrade};

const RECORD_END: u8 = 0x1e;
/// Under the 60 s for which proxies usually wait.
const LONGEST_POLL: Duration = Duration::from_secs(45);
/// How long a client may take to poll again.
const BETWEEN_POLLS: Duration = Duration::from_secs(15);
const POLL_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(in crate::server) struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

struct Session {
    subject: Option<Text>,
    said: mpsc::Sender<Bytes>,
    /// What is yet to be polled. An event stream has taken it.
    written: tokio::sync::Mutex<Option<Written>>,
    polled: Notify,
}

struct Written {
    chunks: mpsc::Receiver<Bytes>,
    /// A poll that is given up leaves here what it has taken.
    taken: Vec<Bytes>,
}

/// Ends its session when it is dropped.
struct SessionGuard(Arc<App>, String);

impl Drop for SessionGuard {
    fn drop(&mut self) {
        self.0.signalr.0.lock().remove(&self.1);
    }
}

fn id_of(query: &Query) -> Result<&str, Problem> {
    let missing =
        || Problem::bad_request("this route takes a WebSocket, or the `id` that negotiation gave");
    query.last("id").filter(|id| id.len() == 32).ok_or_else(missing)
}

impl Sessions {
    fn find(&self, query: &Query, principal: &Principal) -> Result<Arc<Session>, Problem> {
        let found =
            self.0.lock().get(id_of(query)?).filter(|it| it.subject == principal.subject).cloned();
        let why =
            "this hub has no such connection; without WebSockets, SignalR needs a sticky session";
        found.ok_or_else(|| Problem::not_found(why))
    }
}

/// A GET that is no WebSocket: it opens a connection, or polls one.
pub(super) async fn receive(
    app: Arc<App>,
    query: &Query,
    request: Request,
    protocol: Arc<dyn Protocol>,
) -> Result<Response, Problem> {
    let (id, is_stream) =
        (id_of(query)?, upgrade::lists(request.headers(), ACCEPT, "text/event-stream"));
    let known = request
        .extensions()
        .get::<Arc<Principal>>()
        .and_then(|principal| app.signalr.find(query, principal).ok());
    if let Some(session) = known {
        return poll(&session).await;
    }
    let (principal, quota_permit) = match upgrade::admit(&app, &request) {
        // The engine says `restarting`, and ends the connection.
        Err(_) if app.core.is_stopping() => {
            (request.extensions().get::<Arc<Principal>>().cloned(), None)
        }
        admitted => admitted?,
    };
    let place = app.place_for_a_file()?;
    let (io, said, chunks) = pipe::open();
    let mut written = Some(Written { chunks, taken: Vec::new() });
    let streamed = written.take_if(|_| is_stream);
    let subject = principal.as_ref().and_then(|principal| principal.subject.clone());
    let session =
        Arc::new(Session { subject, said, written: written.into(), polled: Notify::new() });
    if !Arc::ptr_eq(
        app.signalr.0.lock().entry(id.into()).or_insert_with(|| session.clone()),
        &session,
    ) {
        return Err(Problem::new(StatusCode::CONFLICT, "the connection's id is in use"));
    }
    let tenure = SessionGuard(app.clone(), id.into());
    let (dialect, framing) = (Dialect::SignalR, Framing::Plain);
    let new_connection = NewConnection {
        io,
        unread: Vec::new(),
        place: None,
        dialect,
        framing,
        protocol,
        principal,
        quota_permit,
    };
    app.core.engine.attach(new_connection, |_| {}).await;
    if let Some(written) = streamed {
        return Ok(event_stream(written.chunks, tenure));
    }
    tokio::spawn(async move {
        // The permit bounds these connections as it does those that have a socket.
        let _kept = (tenure, place);
        while timeout(BETWEEN_POLLS, session.polled.notified()).await.is_ok()
            || session.written.try_lock().is_err()
        {}
    });
    // The first poll only tells the client that it is connected.
    Ok(polled(Vec::new()))
}

/// Each record becomes one event.
fn event_stream(mut chunks: mpsc::Receiver<Bytes>, tenure: SessionGuard) -> Response {
    let chunks = stream::poll_fn(move |cx| {
        let _kept: &SessionGuard = &tenure;
        chunks.poll_recv(cx)
    });
    let events = chunks.flat_map(|chunk: Bytes| {
        let mut parts = Vec::new();
        for part in chunk.split_inclusive(|&byte| byte == RECORD_END) {
            parts.push(chunk.slice_ref(part));
            parts
                .extend(part.ends_with(&[RECORD_END]).then_some(Bytes::from_static(b"\n\ndata: ")));
        }
        stream::iter(parts)
    });
    let body = stream::iter([Bytes::from_static(b":\n\ndata: ")]).chain(events);
    (event_stream::HEADERS, Body::from_stream(body.map(Ok::<_, std::io::Error>))).into_response()
}

fn polled(chunks: Vec<Bytes>) -> Response {
    let headers =
        [(CONTENT_TYPE, "application/octet-stream"), (CACHE_CONTROL, "no-cache, no-store")];
    (headers, Body::from_stream(stream::iter(chunks).map(Ok::<_, std::io::Error>))).into_response()
}

/// Answers with whole records only, since the client throws on part of one.
async fn poll(session: &Session) -> Result<Response, Problem> {
    let busy = || Problem::new(StatusCode::CONFLICT, "the connection is being read already");
    let mut written = session.written.try_lock().map_err(|_| busy())?;
    let Written { chunks, taken } = written.as_mut().ok_or_else(busy)?;
    let gather = async {
        let mut bytes = 0;
        loop {
            let is_whole = taken.last().is_some_and(|last| last.ends_with(&[RECORD_END]));
            if is_whole && (chunks.is_empty() || bytes > POLL_BYTES) {
                return true;
            }
            let Some(chunk) = chunks.recv().await else { return is_whole };
            bytes += chunk.len();
            taken.push(chunk);
        }
    };
    let gathered = timeout(LONGEST_POLL, gather).await;
    session.polled.notify_one();
    Ok(match gathered {
        Ok(true) => polled(std::mem::take(taken)),
        Ok(false) => StatusCode::NO_CONTENT.into_response(),
        Err(_) => polled(Vec::new()),
    })
}

pub(in crate::server) async fn send(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
    body: Body,
) -> Result<(), Problem> {
    let session = app.signalr.find(&query, &principal)?;
    let body = app.bodies.read(body, app.core.options.fanout.frame, "limits.frame").await?;
    let sent = session.said.send(as_sent_by_a_client(Some(&body.bytes)).into()).await;
    sent.map_err(|_| Problem::not_found("the connection has ended"))
}

pub(in crate::server) async fn end(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Result<StatusCode, Problem> {
    let _ = app.signalr.find(&query, &principal)?.said.send(as_sent_by_a_client(None).into()).await;
    Ok(StatusCode::ACCEPTED)
}
