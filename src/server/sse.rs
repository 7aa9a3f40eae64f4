//! `/sse`: Server-Sent Events. The engine writes to a pipe whose other end is the response.

use std::io;
use std::sync::{Arc, LazyLock};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::ACCEPT;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::query::Query;
use super::{Problem, Shared, pipe, upgrade};
use crate::event::Text;
use crate::event::cursor::Cursor;
use crate::event::write::View;
use crate::fanout::{
    CloseReason, Delivery, Dialect, Encoded, Form, Framing, Link, Newcomer, Notice, Protocol,
};

const RETRY: &str = "retry: 1000\n\n";
pub(super) const HEADERS: [(&str, &str); 3] = [
    ("content-type", "text/event-stream"),
    ("cache-control", "no-cache, no-transform"),
    // nginx buffers a response unless it is told not to.
    ("x-accel-buffering", "no"),
];

static STREAM: LazyLock<Arc<Stream>> = LazyLock::new(|| Arc::new(Stream("sse".into())));

struct Stream(Text);

fn message(cursor: Option<Cursor>, json: &str) -> String {
    match cursor {
        Some(cursor) => format!("id: {cursor}\ndata: {json}\n\n"),
        None => ["data: ", json, "\n\n"].concat(),
    }
}

impl Form for Stream {
    fn key(&self) -> &Text {
        &self.0
    }

    fn event(&self, delivery: &Delivery, view: View) -> Option<Encoded> {
        Some(message(delivery.cursor, delivery.json(view)).into())
    }

    fn notice(&self, notice: Notice, _: Option<&str>) -> Option<String> {
        let cursor = match notice {
            Notice::Cursor { cursor } => Some(cursor),
            Notice::Gap { cursor, .. } => cursor,
            _ => None,
        };
        Some(message(cursor, &notice.to_json()))
    }
}

impl Protocol for Stream {
    fn message(self: Arc<Self>, _: &str, _: &mut Link) {}

    fn ping(&self) -> Option<&'static str> {
        Some(": ping\n\n")
    }

    fn farewell(&self, reason: &CloseReason) -> Option<String> {
        self.notice(reason.notice(), None)
    }
}

pub(super) async fn open(
    State(app): Shared,
    mut query: Query,
    request: Request,
) -> Result<Response, Problem> {
    let last_id = request.headers().get("last-event-id").filter(|id| !id.is_empty());
    query.add("after", last_id.map(|id| String::from_utf8_lossy(id.as_bytes())));
    let wanted = query.wanted(&app.core.options.reading)?;
    let (pass, seat) = match upgrade::admit(&app, &request) {
        // The engine says `restarting`, and ends the stream.
        Err(_) if app.core.is_stopping() => (None, None),
        admitted => admitted?,
    };
    let (io, said, mut written) = pipe::open();
    let (dialect, framing, protocol) = (Dialect::Sse, Framing::Plain, STREAM.clone());
    let newcomer =
        Newcomer { io, unread: Vec::new(), place: None, dialect, framing, protocol, pass, seat };
    let opened = |link: &mut Link| {
        link.send(RETRY);
        let _ = link.subscribe(None, wanted, STREAM.clone());
    };
    app.core.engine.attach(newcomer, opened).await;
    let body = futures_util::stream::poll_fn(move |cx| {
        let _kept = &said;
        written.poll_recv(cx).map(|bytes| bytes.map(Ok::<_, io::Error>))
    });
    Ok((HEADERS, Body::from_stream(body)).into_response())
}

/// EventSource gives up for good on any status but 200, and tries again after an end. So a
/// refusal that will pass is sent to it as a stream of one notice.
pub(super) async fn refuse_for_now(request: Request, next: Next) -> Response {
    let is_event_source = request.uri().path() == "/sse"
        && upgrade::lists(request.headers(), ACCEPT, "text/event-stream");
    let response = next.run(request).await;
    let (code, problem) = match response.extensions().get::<Problem>().filter(|_| is_event_source) {
        Some(problem @ Problem { status: 429, .. }) => ("too_many_requests", problem),
        Some(problem @ Problem { status: 503, .. }) => ("unavailable", problem),
        _ => return response,
    };
    let notice = Notice::Error { code, message: &problem.detail };
    (HEADERS, [RETRY, &message(None, &notice.to_json())].concat()).into_response()
}
