//! Reading a stream: its head, a page, a long poll, or Server-Sent Events.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::IF_NONE_MATCH;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::broadcast::error::RecvError;

use super::{Address, describe, put};
use crate::event::Timestamp;
use crate::event::stream::page::{Offset, Page, cursor};
use crate::event::stream::{Expiry, Format, Stream, StreamId};
use crate::fanout::{CloseReason, Link, Protocol, StreamRequest};
use crate::record::streams::Change;
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared, event_stream, upgrade};

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Beginning,
    Now,
    At(Offset),
}

#[derive(Clone, Copy, PartialEq)]
enum Live {
    LongPoll,
    Sse,
}

fn no_stream() -> Problem {
    Problem::not_found("there is no such stream")
}

fn start_and_mode(query: &Query) -> Result<(Start, Option<Live>), Problem> {
    let start = query.parsed("offset", |text| match text {
        _ if query.all("offset").count() > 1 => Err("give it once".into()),
        "-1" => Ok(Start::Beginning),
        "now" => Ok(Start::Now),
        _ => Offset::parse(text)
            .map(Start::At)
            .ok_or("it must be -1, now, or an offset that a hub gave".into()),
    })?;
    let live = query.parsed("live", |text| match text {
        "long-poll" => Ok(Live::LongPoll),
        "sse" => Ok(Live::Sse),
        _ => Err("it must be long-poll or sse".into()),
    })?;
    match (start, live) {
        (None, Some(_)) => Err(Problem::bad_request("`offset`: a live read needs one")),
        _ => Ok((start.unwrap_or(Start::Beginning), live)),
    }
}

fn place(start: Start, stream: &Stream) -> Result<u64, Problem> {
    match start {
        Start::Beginning | Start::At(Offset(StreamId(0), 0)) => Ok(0),
        Start::Now => Ok(stream.head.tail),
        Start::At(Offset(id, _)) if id != stream.head.id => Err(Problem::new(
            StatusCode::GONE,
            "`offset`: the stream has been replaced; read from -1",
        )),
        Start::At(Offset(_, at)) if at > stream.head.tail => {
            Err(Problem::bad_request("`offset`: it is past the stream's end"))
        }
        Start::At(Offset(_, at)) => Ok(at),
    }
}

fn metadata(stream: &Stream) -> Response {
    let mut headers = describe(&stream.head, stream.head.tail);
    put(&mut headers, "content-type", &stream.content_type);
    put(&mut headers, "cache-control", "no-store");
    match stream.expiry {
        Expiry::WithRun => {}
        Expiry::Idle(seconds) => put(&mut headers, "stream-ttl", seconds),
        Expiry::At(at) => put(&mut headers, "stream-expires-at", Timestamp::from_millis(at)),
    }
    headers.into_response()
}

pub(in crate::server) async fn read(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    query: Query,
    request: Request,
) -> Result<Response, Problem> {
    let (start, live) = start_and_mode(&query)?;
    let stream = app
        .core
        .store
        .stream(&address.run, &address.name, &principal.grant)
        .await?
        .ok_or_else(no_stream)?;
    if request.method() == Method::HEAD {
        return Ok(metadata(&stream));
    }
    let from = place(start, &stream)?;
    if matches!(stream.expiry, Expiry::Idle(_)) {
        // A read does not fail for want of a longer life.
        let _ = app.change_stream(address, &principal.grant, Change::Touch).await;
    }
    let echoed_cursor = query.last("cursor").and_then(|text| text.parse().ok());
    if live == Some(Live::Sse) {
        let in_base64 =
            stream.head.format == Format::Binary || query.last("encoding") == Some("base64");
        let source = app.streams.source(app.streams.watch(stream.head.id, stream.head.tail));
        let reader =
            StreamRequest { stream: stream.head.id, from, in_base64, echoed_cursor, source };
        let admitted = upgrade::admit(&app, &request)?;
        let opened = |link: &mut Link| link.read_stream(reader);
        let response = event_stream::open(&app, request, admitted, Arc::new(Events), opened).await;
        return Ok((in_base64.then_some([("stream-sse-data-encoding", "base64")]), response)
            .into_response());
    }
    let page = match live {
        Some(_) if from == stream.head.tail && stream.head.ending.is_none() => {
            poll(&app, &stream).await?
        }
        _ => app.core.store.stream_page(&stream, from).await?.ok_or_else(no_stream)?,
    };
    let mut headers = describe(&page.head, page.end());
    if page.is_up_to_date() {
        put(&mut headers, "stream-up-to-date", true);
    }
    if live.is_some() && page.ending().is_none() {
        put(&mut headers, "stream-cursor", cursor(Timestamp::now().millis(), echoed_cursor));
    }
    put(&mut headers, "cache-control", "private, no-store");
    if live.is_some() && page.bytes.is_empty() {
        return Ok((StatusCode::NO_CONTENT, headers).into_response());
    }
    if start != Start::Now && is_known(&page, request.headers(), &mut headers) {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    put(&mut headers, "content-type", &stream.content_type);
    Ok((headers, page.body()).into_response())
}

/// Gives the answer its tag, and returns whether the reader has that.
fn is_known(page: &Page, request: &HeaderMap, answer: &mut HeaderMap) -> bool {
    let version = if page.is_up_to_date() { page.head.version } else { 0 };
    let tag = format!("\"{}:{}:{}:{version}\"", page.head.id.0, page.from, page.end());
    put(answer, "etag", &tag);
    upgrade::lists(request, IF_NONE_MATCH, &tag)
        || upgrade::lists(request, IF_NONE_MATCH, &format!("W/{tag}"))
}

/// Waits for anything new at the tail, or else gives an empty page.
async fn poll(app: &App, stream: &Stream) -> Result<Page, Problem> {
    let (id, from) = (stream.head.id, stream.head.tail);
    let watch = app.streams.watch(id, from);
    let mut news = watch.news().ok_or_else(no_stream)?;
    let (deadline, mut pushed) = (tokio::time::Instant::now() + app.options.long_poll, None);
    loop {
        let page = match pushed {
            Some(page) => page,
            None => app.streams.read(id, from).await?.ok_or_else(no_stream)?,
        };
        if page.head.version > stream.head.version {
            return Ok(page);
        }
        pushed = match tokio::time::timeout_at(deadline, news.recv()).await {
            Err(_) | Ok(Err(RecvError::Closed)) => return Ok(page),
            Ok(Ok(news)) => news.ok_or_else(no_stream)?.since(from),
            Ok(Err(RecvError::Lagged(_))) => None,
        };
    }
}

struct Events;

impl Protocol for Events {
    fn message(self: Arc<Self>, _: &str, _: &mut Link) {}

    fn ping(&self) -> Option<&'static str> {
        Some(": ping\n\n")
    }

    /// The protocol has no word for it. The reader asks again, and is told then.
    fn farewell(&self, _: &CloseReason) -> Option<String> {
        None
    }
}
