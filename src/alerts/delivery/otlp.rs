//! Attempts and their steps as spans, in OTLP's JSON encoding.

use std::collections::BTreeMap;

use bytes::Bytes;
use foldhash::HashMap;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::Message;
use crate::SetupError;
use crate::client::http;
use crate::event::cursor::Entry;
use crate::event::grant::Grant;
use crate::event::{Event, EventType, Junction, Timestamp, TrainState};
use crate::record::runs::RunRow;
use crate::record::{Store, StoreError};
use crate::setting::Secret;

/// A request ends with the attempt that takes it past this.
const SPANS_AT_ONCE: usize = 256;
const MOST_STEPS: usize = 1000;
const KIND_INTERNAL: u8 = 1;
const KIND_CONSUMER: u8 = 5;
const STATUS_ERROR: u8 = 2;

/// The settings under `otlp`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    endpoint: Option<Secret>,
    headers: BTreeMap<String, Secret>,
}

pub(crate) struct Collector {
    url: Url,
    headers: HeaderMap,
    client: reqwest::Client,
}

impl Collector {
    pub(crate) fn new(options: &Options) -> Result<Option<Self>, SetupError> {
        let Some(endpoint) = &options.endpoint else { return Ok(None) };
        let base = endpoint.0.trim().trim_end_matches("/v1/traces");
        let url = http::below(&http::parse_url("otlp.endpoint", base)?, ["v1", "traces"]);
        let header =
            |(name, value): (&String, &Secret)| Some((name.parse().ok()?, value.0.parse().ok()?));
        let headers = options.headers.iter().map(header).collect::<Option<_>>();
        let headers = headers
            .ok_or_else(|| SetupError::setting("otlp.headers", "one is not an HTTP header"))?;
        Ok(Some(Self { url, headers, client: http::client()? }))
    }

    pub(super) fn request(&self, body: Bytes) -> reqwest::RequestBuilder {
        self.client.post(self.url.clone()).headers(self.headers.clone()).body(body)
    }

    /// Sends no spans, to learn whether they would be taken.
    #[cfg(feature = "cli")]
    pub(crate) async fn probe(&self) -> Result<(), String> {
        let request = self.request(Bytes::from_static(br#"{"resourceSpans":[]}"#));
        super::retry::send(request).await.map_err(|refusal| refusal.why)
    }

    pub(super) async fn compose(
        &self,
        store: &Store,
        entries: &[Entry],
    ) -> Result<Option<(Message, usize)>, StoreError> {
        let endings = entries.iter().zip(1..).filter_map(|(entry, count)| {
            let event = &*entry.recorded().filter(|it| it.is_news)?.event;
            (event.kind.is_outcome() || event.kind == EventType::Retrying).then_some((event, count))
        });
        let endings: Vec<_> = endings.take(SPANS_AT_ONCE).collect();
        if endings.is_empty() {
            return Ok(None);
        }
        let runs: Vec<_> = endings.iter().map(|(event, _)| event.run.clone()).collect();
        let rows = store.rows(&runs).await?;
        let rows: HashMap<_, _> = rows.iter().map(|row| (&row.external_id, row)).collect();
        let (mut spans, mut last) = (Vec::new(), endings[0]);
        for (ending, count) in endings {
            if spans.len() >= SPANS_AT_ONCE {
                break;
            }
            let (start, steps) = match rows.get(&ending.run) {
                Some(row) => read_attempt(store, row, ending.attempt()).await?,
                None => (None, Vec::new()),
            };
            spans.extend(spans_of(ending, start, &steps));
            last = (ending, count);
        }
        let body = json!({ "resourceSpans": [{
            "resource": { "attributes": [attribute("service.name", "trackside")] },
            "scopeSpans": [{
                "scope": { "name": "trackside", "version": env!("CARGO_PKG_VERSION") },
                "spans": spans,
            }],
        }] });
        let (event_id, event_type, body) =
            (last.0.id.clone(), last.0.kind, body.to_string().into());
        Ok(Some((Message { event_id, event_type, id: String::new(), body }, last.1)))
    }
}

/// When the attempt started, and its steps.
async fn read_attempt(
    store: &Store,
    row: &RunRow,
    attempt: u32,
) -> Result<(Option<Timestamp>, Vec<Junction>), StoreError> {
    let (grant, mut steps) = (Grant::everything(), Vec::new());
    let start = match row.course().attempt.0 == attempt {
        true => row.body.current.started_us.map(Timestamp::from_micros),
        false => {
            let mut attempts = store.attempts(row, &grant).await?.into_iter();
            attempts.find(|it| it.number == attempt).and_then(|it| Some(it.start?.timestamp))
        }
    };
    if row.may_have_steps() {
        steps =
            store.junctions(row, &grant, (i64::from(attempt) << 32) - 1, MOST_STEPS).await?.items;
        steps.retain(|step| step.attempt == Some(attempt));
    }
    Ok((start, steps))
}

fn attribute(key: &str, value: &str) -> Value {
    json!({ "key": key, "value": { "stringValue": value } })
}

/// The same whenever a span is sent again.
fn derived_id(run: &str, part: std::fmt::Arguments, bytes: usize) -> String {
    hex::encode(&Sha256::digest(format!("{run}\0{part}"))[..bytes])
}

fn nanoseconds(at: Timestamp) -> String {
    at.micros().max(0).unsigned_abs().saturating_mul(1000).to_string()
}

fn spans_of(ending: &Event, start: Option<Timestamp>, steps: &[Junction]) -> Vec<Value> {
    let (run, attempt, end) = (&*ending.run, ending.attempt(), ending.timestamp);
    let context = ending.traceparent().and_then(|text| Some((text.get(3..35)?, text.get(36..52)?)));
    let (trace, parent) = match context.filter(|(trace, _)| trace.contains(|digit| digit != '0')) {
        Some((trace, parent)) => (trace.to_owned(), parent),
        None => (derived_id(run, format_args!("trace"), 16), ""),
    };
    let id = derived_id(run, format_args!("{attempt}"), 8);
    let status = |has_failed: bool, message: Option<&str>| match has_failed {
        true => json!({ "code": STATUS_ERROR, "message": message.unwrap_or_default() }),
        false => json!({}),
    };
    let mut attributes = vec![
        attribute("trackside.run.id", run),
        json!({ "key": "trackside.attempt", "value": { "intValue": attempt.to_string() } }),
        attribute("trackside.state", &format!("{:?}", ending.kind)),
    ];
    let tags = ending.tags().map(|(key, value)| attribute(&format!("trackside.tag.{key}"), value));
    attributes.extend(tags.chain(ending.failure_exception().map(|it| attribute("error.type", it))));
    let has_failed = matches!(ending.kind, EventType::Failed | EventType::Retrying);
    let mut spans = vec![json!({
        "traceId": trace, "spanId": id, "parentSpanId": parent,
        "name": ending.train, "kind": KIND_CONSUMER,
        "startTimeUnixNano": nanoseconds(start.unwrap_or(end).min(end)),
        "endTimeUnixNano": nanoseconds(end),
        "attributes": attributes,
        "status": status(has_failed, ending.failure_reason()),
    })];
    spans.extend(steps.iter().enumerate().map(|(index, step)| {
        let end = step.ended_at.unwrap_or(end);
        let by_duration = end.micros().saturating_sub((step.duration_ms.unwrap_or(0.0) * 1e3) as i64);
        let error = step.failure_exception.as_deref();
        json!({
            "traceId": trace, "spanId": derived_id(run, format_args!("{attempt}.{index}"), 8),
            "parentSpanId": id, "name": step.name, "kind": KIND_INTERNAL,
            "startTimeUnixNano":
                nanoseconds(step.started_at.unwrap_or(Timestamp::from_micros(by_duration)).min(end)),
            "endTimeUnixNano": nanoseconds(end),
            "attributes": Vec::from_iter(error.map(|it| attribute("error.type", it))),
            "status": status(step.state == TrainState::Failed, error),
        })
    }));
    spans
}
