//! Creating, appending to, closing and deleting a stream.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{OriginalUri, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;

use super::{Address, describe, put};
use crate::event::grant::Grant;
use crate::event::principal::Principal;
use crate::event::stream::{Append, Conflict, Expiry, Format, Opening, Producer};
use crate::event::{Attempt, Text, Timestamp, named};
use crate::record::streams::{Change, Done, Order, Refusal};
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared};

const MOST_HEADER_BYTES: usize = 256;
/// JavaScript's largest whole number.
const MOST_COUNT: u64 = (1 << 53) - 1;

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Problem> {
    let read = |value: &'a axum::http::HeaderValue| {
        let text = str::from_utf8(value.as_bytes()).ok().filter(|it| it.len() <= MOST_HEADER_BYTES);
        text.ok_or_else(|| {
            Problem::bad_request(format!(
                "{name} must be text of {MOST_HEADER_BYTES} bytes at most"
            ))
        })
    };
    headers.get(name).map(read).transpose()
}

fn count(headers: &HeaderMap, name: &str) -> Result<Option<u64>, Problem> {
    let read = |text: &str| {
        let count =
            text.parse().ok().filter(|&it: &u64| it <= MOST_COUNT && it.to_string() == text);
        count.ok_or_else(|| {
            Problem::bad_request(format!("{name} must be a plain whole number, 0 or more"))
        })
    };
    text(headers, name)?.map(read).transpose()
}

fn is_set(headers: &HeaderMap, name: &str) -> bool {
    headers.get(name).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"))
}

fn expiry(headers: &HeaderMap) -> Result<Expiry, Problem> {
    match (count(headers, "stream-ttl")?, text(headers, "stream-expires-at")?) {
        (None, None) => Ok(Expiry::WithRun),
        (Some(seconds), None) => Ok(Expiry::Idle(seconds.try_into().unwrap_or(u32::MAX))),
        (None, Some(time)) => match named::<Timestamp>(time) {
            Ok(at) => Ok(Expiry::At(at.millis())),
            Err(why) => Err(Problem::bad_request(format!("stream-expires-at: {why}"))),
        },
        (Some(_), Some(_)) => {
            Err(Problem::bad_request("give Stream-TTL or Stream-Expires-At, not both"))
        }
    }
}

fn producer(headers: &HeaderMap) -> Result<Option<Producer>, Problem> {
    match (
        text(headers, "producer-id")?,
        count(headers, "producer-epoch")?,
        count(headers, "producer-seq")?,
    ) {
        (None, None, None) => Ok(None),
        (Some(id), Some(epoch), Some(seq)) if !id.is_empty() => {
            Ok(Some(Producer { id: id.into(), epoch, seq }))
        }
        _ => {
            Err(Problem::bad_request("give Producer-Id, Producer-Epoch and Producer-Seq together"))
        }
    }
}

fn stored(content_type: &str, body: &mut Vec<u8>) -> Result<Bytes, Problem> {
    let stored = Format::of(content_type).store(std::mem::take(body).into());
    stored.map_err(|error| Problem::bad_request(format!("the body is not JSON: {error}")))
}

fn refuse(refusal: Refusal) -> Response {
    let mut headers = HeaderMap::new();
    let status = match &refusal {
        Refusal::Store(error) => return Problem::from(error.clone()).into_response(),
        Refusal::NoSuchRun | Refusal::NoSuchStream => StatusCode::NOT_FOUND,
        Refusal::RunHasEnded | Refusal::TooMany(_) => StatusCode::CONFLICT,
        Refusal::Conflict(Conflict::TooLong(_), _) => StatusCode::PAYLOAD_TOO_LARGE,
        Refusal::Conflict(Conflict::EpochBeginsLate, _) => StatusCode::BAD_REQUEST,
        Refusal::Conflict(Conflict::Fenced { epoch }, _) => {
            put(&mut headers, "producer-epoch", epoch);
            StatusCode::FORBIDDEN
        }
        Refusal::Conflict(conflict, head) => {
            headers = describe(head, head.tail);
            if let Conflict::Hole { expected, received } = conflict {
                put(&mut headers, "producer-expected-seq", expected);
                put(&mut headers, "producer-received-seq", received);
            }
            StatusCode::CONFLICT
        }
    };
    (headers, Problem::new(status, refusal)).into_response()
}

impl App {
    pub(super) async fn change_stream(
        &self,
        address: Address,
        grant: &Arc<Grant>,
        change: Change,
    ) -> Result<Done, Refusal> {
        let Address { run, name } = address;
        self.streams.change(Order { run, name, grant: grant.clone(), change }).await
    }
}

pub(in crate::server) async fn create(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    OriginalUri(uri): OriginalUri,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    if headers.contains_key("stream-forked-from") {
        return Err(Problem::bad_request("this hub does not fork streams"));
    }
    let content_type = text(&headers, "content-type")?.filter(|it| !it.is_empty());
    let content_type: Text = content_type.unwrap_or("application/octet-stream").into();
    let mut body = app.bodies.read(body, app.options.stream_chunk, "limits.stream_chunk").await?;
    let opening = Opening {
        expiry: expiry(&headers)?,
        bytes: stored(&content_type, &mut body.bytes)?,
        closes: is_set(&headers, "stream-closed"),
        will_close: is_set(&headers, "trackside-will-close"),
        attempt: Attempt(
            count(&headers, "trackside-attempt")?.unwrap_or(0).try_into().unwrap_or(u32::MAX),
        ),
        content_type: content_type.clone(),
    };
    // The run's start may have come by the bus just now.
    app.core.write_what_is_heard().await;
    let Done { head, is_new, .. } =
        match app.change_stream(address, &principal.grant, Change::Open(opening)).await {
            Ok(done) => done,
            Err(refusal) => return Ok(refuse(refusal)),
        };
    let mut answer = describe(&head, head.tail);
    put(&mut answer, "content-type", content_type);
    put(&mut answer, "location", format_args!("{}{uri}", app.options.origin(&headers)));
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, answer).into_response())
}

pub(in crate::server) async fn append(
    State(app): Shared,
    address: Address,
    request: Request,
) -> Result<Response, Problem> {
    let (mut request, body) = request.into_parts();
    let principal: Arc<Principal> =
        request.extensions.remove().ok_or_else(crate::server::access::no_token)?;
    let headers = &request.headers;
    let (content_type, closes) =
        (text(headers, "content-type")?.unwrap_or_default(), is_set(headers, "stream-closed"));
    let (seq, producer) = (text(headers, "stream-seq")?.map(Into::into), producer(headers)?);
    let mut body = app.bodies.read(body, app.options.stream_chunk, "limits.stream_chunk").await?;
    let has_body = !body.bytes.is_empty();
    if has_body && content_type.is_empty() {
        return Err(Problem::bad_request("an append needs the stream's Content-Type"));
    }
    let bytes = stored(content_type, &mut body.bytes)?;
    if bytes.is_empty() && (has_body || !closes) {
        return Err(Problem::bad_request("there is nothing to append"));
    }
    let append = Append {
        content_type: content_type.into(),
        bytes,
        closes,
        seq,
        producer: producer.clone(),
    };
    let Done { head, is_new, highest_seq } =
        match app.change_stream(address, &principal.grant, Change::Append(append)).await {
            Ok(done) => done,
            Err(refusal) => return Ok(refuse(refusal)),
        };
    let mut answer = describe(&head, head.tail);
    if let Some(producer) = &producer {
        put(&mut answer, "producer-epoch", producer.epoch);
        put(&mut answer, "producer-seq", highest_seq.unwrap_or(producer.seq));
    }
    let status = if producer.is_some() && is_new && has_body {
        StatusCode::OK
    } else {
        StatusCode::NO_CONTENT
    };
    Ok((status, answer).into_response())
}

pub(in crate::server) async fn delete(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
) -> Response {
    let deleted = app.change_stream(address, &principal.grant, Change::Delete).await;
    deleted.map_or_else(refuse, |_| StatusCode::NO_CONTENT.into_response())
}
