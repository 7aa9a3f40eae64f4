//! `/v1/events`: publishing, and reading the log by pages.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, Caller};
use crate::event::cursor::{After, Content, Cursor, Gap};
use crate::event::grant::Scope;
use crate::event::read::{Published, count_messages, read_batch};
use crate::event::write::{View, Written};
use crate::event::{Text, Timestamp};
use crate::fanout::Wanted;
use crate::queue::Capacity;
use crate::record::Index;
use crate::server::query::Query;
use crate::server::{Problem, Shared};

/// A larger body is read on a thread of its own, so that it holds up no socket.
const READ_IN_PLACE: usize = 32 << 10;
/// How many pages of the log one request looks through for events that match.
const MOST_PAGES: usize = 16;
const PAGE_BYTES: usize = 4 << 20;

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the body")]
pub(in crate::server) enum Batch {
    One(Box<Published>),
    Many(Vec<Published>),
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct Receipt {
    /// How many messages are now in the record, those that were already there included.
    accepted: usize,
    cursor: Cursor,
    /// The runs in the request that are asked to stop.
    cancel: Vec<Text>,
}

pub(in crate::server) async fn publish(
    State(app): Shared,
    Extension(principal): Caller,
    body: Body,
) -> Answer<Receipt> {
    let limits = app.core.options.reading;
    let mut body = app.bodies.read(body, limits.message, "limits.request").await?;
    let bytes = std::mem::take(&mut body.bytes);
    // Counted without parsing, which is the work that a refusal saves. Heartbeats always get in.
    let count = |word: &str| memchr::memmem::find_iter(&bytes, word).count();
    let (all, heartbeats) = (count("\"eventType\""), count("\"Heartbeat\""));
    let items = all.saturating_sub(heartbeats);
    if all > limits.batch && count_messages(&bytes) > limits.batch {
        let why = format!(
            "the body has over {} events (limits.request_events); send it in parts",
            limits.batch
        );
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why));
    }
    let busy = || Problem::unavailable("the hub is busy with other posts; try again");
    let size = Capacity { items: items.max(1), bytes: bytes.len() };
    let is_only_heartbeats = items == 0 && heartbeats > 0;
    let ticket =
        (!is_only_heartbeats).then(|| app.core.admit(size).ok_or_else(busy)).transpose()?;
    let in_place = bytes.len() <= READ_IN_PLACE;
    let read = move || {
        let messages =
            read_batch(&bytes, &limits, Timestamp::now()).map_err(Problem::bad_request)?;
        Ok::<Vec<_>, Problem>(messages.into_iter().map(|(message, _)| message).collect())
    };
    let messages = match in_place {
        true => read()?,
        false => tokio::task::spawn_blocking(read).await.map_err(Problem::unavailable)??,
    };
    let accepted = messages.len();
    let answer = app.core.clone().publish(messages, principal.grant.clone(), ticket).await?;
    Ok(Json(Receipt { accepted, cursor: answer.cursor, cancel: answer.cancel }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct EventPage {
    #[schemars(with = "Vec<Written<'static>>")]
    events: Vec<Box<serde_json::value::RawValue>>,
    /// Where to go on. The reader has caught up once this no longer changes.
    cursor: Cursor,
    /// Where a hub lost messages, in the stretch of the record that this page spans.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    gaps: Vec<RecordedGap>,
}

#[derive(Serialize, JsonSchema)]
struct RecordedGap {
    cursor: Cursor,
    #[serde(flatten)]
    gap: Gap,
}

pub(in crate::server) async fn page(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<EventPage> {
    let Wanted { filter, after, output, .. } = query.wanted(&app.core.options.reading)?;
    let (limit, store) = (query.paging().limit(100, 1000)?, &app.core.store);
    let cursor = match after.unwrap_or(After::Start) {
        After::Cursor(cursor) => cursor,
        After::Start => store.bounds().await?.horizon,
        After::Now => store.bounds().await?.head,
    };
    let view = View { operator: principal.grant.has(Scope::Operate), output };
    let (mut answer, mut bytes) = (EventPage { events: Vec::new(), cursor, gaps: Vec::new() }, 0);
    let index = Index::serving(&filter, &principal.grant);
    for pages in 0..MOST_PAGES {
        let gone = "`after`: the cursor has expired, or is from another record; begin again from `start` or `now`";
        let page = store
            .replay(answer.cursor, if pages == 0 { limit } else { 1000 }, index.as_ref())
            .await?;
        let page = page.ok_or_else(|| Problem::new(StatusCode::GONE, gone))?;
        for entry in &page.entries {
            answer.cursor = entry.cursor;
            let event = match &entry.content {
                Content::Event(recorded) => &*recorded.event,
                Content::Gap(gap) => {
                    answer.gaps.push(RecordedGap { cursor: entry.cursor, gap: *gap });
                    continue;
                }
                Content::Erasure | Content::Blank => continue,
            };
            if !event.unlisted && filter.matches(event) && principal.grant.covers(event) {
                let json = serde_json::value::to_raw_value(
                    &event.written(view).at(Some(entry.cursor), false),
                );
                answer.events.extend(json.inspect(|json| bytes += json.get().len()));
            }
            if answer.events.len() == limit || bytes > PAGE_BYTES {
                return Ok(Json(answer));
            }
        }
        answer.cursor = page.end;
        if page.end == page.after {
            break;
        }
    }
    Ok(Json(answer))
}
