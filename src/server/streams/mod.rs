//! `/v1/runs/ID/streams`: the Durable Streams protocol.

pub(super) mod read;
pub(super) mod write;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::Response;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::query::{Query, Segment};
use super::rest::{Answer, Caller};
use super::{App, Problem, Shared};
use crate::event::stream::page::Offset;
use crate::event::stream::{Ending, Head};
use crate::event::{Text, Timestamp};

/// What a page of another origin may read of an answer.
pub(super) const EXPOSED_HEADERS: [&str; 13] = [
    "producer-epoch",
    "producer-expected-seq",
    "producer-received-seq",
    "producer-seq",
    "stream-closed",
    "stream-cursor",
    "stream-expires-at",
    "stream-next-offset",
    "stream-sse-data-encoding",
    "stream-ttl",
    "stream-up-to-date",
    "trackside-attempt-offset",
    "trackside-stream-ending",
];

/// A stream may say that it is HTML, and must still never run as a page.
pub(super) fn defuse(mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (name, value) in [
        ("x-content-type-options", "nosniff"),
        ("content-security-policy", "sandbox; default-src 'none'"),
        ("content-disposition", "attachment"),
        ("cross-origin-resource-policy", "same-origin"),
    ] {
        headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

pub(super) struct Address {
    run: Text,
    name: Text,
}

impl FromRequestParts<std::sync::Arc<App>> for Address {
    type Rejection = Problem;

    async fn from_request_parts(
        parts: &mut Parts,
        app: &std::sync::Arc<App>,
    ) -> Result<Self, Problem> {
        let segments = Path::<Vec<String>>::from_request_parts(parts, app).await;
        let mut segments =
            segments.map_err(|rejection| Problem::bad_request(rejection.body_text()))?.0;
        let (name, run) = (segments.pop().unwrap_or_default(), segments.pop().unwrap_or_default());
        let run = Query::of(&parts.uri).in_place_of(run);
        app.core.options.reading.check_name("name", &name).map_err(Problem::bad_request)?;
        Ok(Self { run: crate::query::run_id(&run)?.into(), name: name.into() })
    }
}

fn put(headers: &mut HeaderMap, name: &'static str, value: impl ToString) {
    headers.extend(
        HeaderValue::try_from(value.to_string()).map(|it| (HeaderName::from_static(name), it)),
    );
}

/// For a reader or a writer who has come as far as `next`.
fn describe(head: &Head, next: u64) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(12);
    put(&mut headers, "stream-next-offset", Offset(head.id, next));
    if let Some(ending) = head.ending.filter(|_| next == head.tail) {
        put(&mut headers, "stream-closed", true);
        put(&mut headers, "trackside-stream-ending", format_args!("{ending:?}"));
    }
    head.attempt_offset
        .inspect(|&at| put(&mut headers, "trackside-attempt-offset", Offset(head.id, at)));
    headers
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Streams {
    /// By name.
    streams: Vec<RunStream>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunStream {
    name: String,
    content_type: Text,
    size: u64,
    closed: bool,
    ending: Option<Ending>,
    /// Where the bytes of the latest attempt begin, if an earlier one created the stream.
    attempt_offset: Option<String>,
    next_offset: String,
    created_at: Timestamp,
    expires_at: Option<Timestamp>,
}

pub(super) async fn list(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(id): Segment,
) -> Answer<Streams> {
    let run = app.queries(&principal.grant).run(&id).await?;
    let streams = app.core.store.streams_of(&run.row, &principal.grant).await?.into_iter();
    let streams = streams.map(|(name, stream)| {
        let Head { id, tail, ending, attempt_offset, .. } = stream.head;
        RunStream {
            name,
            size: tail,
            closed: ending.is_some(),
            ending,
            attempt_offset: attempt_offset.map(|at| Offset(id, at).to_string()),
            next_offset: Offset(id, tail).to_string(),
            created_at: Timestamp::from_millis(stream.created_at),
            expires_at: stream.expires_at().map(Timestamp::from_millis),
            content_type: stream.content_type,
        }
    });
    Ok(Json(Streams { streams: streams.collect() }))
}
