//! `/sse`: Server-Sent Events.

use std::sync::{Arc, LazyLock};

use axum::extract::{Request, State};
use axum::http::header::ACCEPT;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::event_stream::{self, HEADERS};
use super::query::Query;
use super::{Problem, Shared, upgrade};
use crate::event::Text;
use crate::event::cursor::Cursor;
use crate::event::write::View;
use crate::fanout::{CloseReason, Delivery, Encoded, Form, Link, Notice, Protocol};

const RETRY: &str = "retry: 1000\n\n";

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
    let admitted = match upgrade::admit(&app, &request) {
        // The engine says `restarting`, and ends the stream.
        Err(_) if app.core.is_stopping() => (None, None),
        admitted => admitted?,
    };
    let opened = |link: &mut Link| {
        link.send(RETRY);
        let _ = link.subscribe(None, wanted, STREAM.clone());
    };
    Ok(event_stream::open(&app, request, admitted, STREAM.clone(), opened).await)
}

/// EventSource gives up for good on any status but 200, and tries again after an end. So a
/// refusal that will pass is sent to it as a stream of one notice.
pub(super) async fn refuse_for_now(request: Request, next: Next) -> Response {
    let is_event_source = upgrade::lists(request.headers(), ACCEPT, "text/event-stream");
    let response = next.run(request).await;
    let (code, problem) = match response.extensions().get::<Problem>().filter(|_| is_event_source) {
        Some(problem @ Problem { status: 429, .. }) => ("too_many_requests", problem),
        Some(problem @ Problem { status: 503, .. }) => ("unavailable", problem),
        _ => return response,
    };
    let notice = Notice::Error { code, message: &problem.detail };
    (HEADERS, [RETRY, &message(None, &notice.to_json())].concat()).into_response()
}
