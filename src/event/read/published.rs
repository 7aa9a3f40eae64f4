//! The fields that a publisher may send, and what a hub makes of them.

use std::sync::{Arc, LazyLock};

use compact_str::CompactString;
use serde::Deserialize;

use super::name::Name;
use super::{Identity, ReadError, ReadLimits, Source, derived_id, is_traceparent, shortened};
use crate::event::course::Anonymous;
use crate::event::kind::named;
use crate::event::{
    Alert, ArtifactChange, Attempt, Checksums, Event, EventType, FailureInfo, HostInfo, Json,
    Junction, LogLine, Manifest, Message, Phase, Progress, Properties, Tags, Text, Timestamp,
    TrainState,
};

/// A message from a publisher. A run's event needs only `eventType`, `externalId` and
/// `trainName`. Unknown fields are ignored, and `null` is the same as leaving a field out.
#[derive(Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(rename = "PublishedEvent"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Published {
    #[cfg_attr(feature = "hub", schemars(with = "String", extend("enum" = PUBLISHED_TYPES)))]
    event_type: CompactString,
    /// Unique; a resend has the same one.
    event_id: Option<Name>,
    /// The run.
    external_id: Option<Name>,
    train_name: Option<Name>,
    /// Follows from `eventType`, so it need not be sent.
    #[cfg_attr(feature = "hub", schemars(with = "Option<String>"))]
    train_state: Option<CompactString>,
    timestamp: Option<Timestamp>,
    /// Counts a run's events from 1.
    seq: Option<u64>,
    /// Names the attempt.
    metadata_id: Option<i64>,
    /// From 1.
    attempt: Option<u32>,
    parent_id: Option<Text>,
    #[cfg_attr(
        feature = "hub",
        schemars(with = "Option<std::collections::BTreeMap<String, String>>")
    )]
    tags: Option<Tags>,
    traceparent: Option<Text>,
    /// The publisher will send a heartbeat at least this often.
    lease_seconds: Option<f64>,
    // These three were once unknown fields of any shape, and on other types they still are.
    /// On `Queued`, `Waiting` and `Retrying`: silence is expected for this long.
    #[cfg_attr(feature = "hub", schemars(with = "Option<f64>"))]
    wait_seconds: Option<Json>,
    /// On `Started`: the queue gives a lost job to another worker within this time.
    #[cfg_attr(feature = "hub", schemars(with = "Option<f64>"))]
    redeliver_seconds: Option<Json>,
    /// On `Waiting`: what the run waits for.
    #[cfg_attr(feature = "hub", schemars(with = "Option<String>"))]
    reason: Option<Json>,
    progress: Option<Progress>,
    junction: Option<Box<Junction>>,
    #[serde(alias = "failureStep")]
    failure_junction: Option<Text>,
    failure_reason: Option<Text>,
    failure_exception: Option<Text>,
    executor: Option<Text>,
    host_name: Option<Text>,
    host_environment: Option<Text>,
    /// Recorded, and not broadcast.
    input: Option<Json>,
    /// Any JSON value. On the bus, a string that holds JSON.
    output: Option<Json>,
    /// Record the run, and keep it off both feeds.
    unlisted: Option<bool>,
    pub(super) instance_id: Option<Name>,
    /// On `Heartbeat`: the runs whose leases are renewed.
    runs: Option<Vec<Text>>,
    /// On `Log`: `trace`, `debug`, `info`, `warn` or `error`.
    level: Option<String>,
    /// On `Log`.
    message: Option<Text>,
    /// On `Log`: where the line comes from.
    target: Option<Text>,
    /// On `Manifest`.
    manifest: Option<Box<Manifest>>,
    /// Only hubs write these. From anyone else they are unknown fields, of any shape.
    #[cfg_attr(feature = "hub", schemars(skip))]
    presumed: Option<Json>,
    #[cfg_attr(feature = "hub", schemars(skip))]
    correction: Option<Json>,
    #[cfg_attr(feature = "hub", schemars(skip))]
    phase: Option<Json>,
}

#[derive(Deserialize)]
struct StoredArtifact {
    repo: Text,
    path: Option<Text>,
    checksums: Option<Checksums>,
    size: Option<u64>,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
struct StoredAlert {
    alert: Box<Alert>,
}

const PUBLISHED_TYPES: [&str; 16] = [
    "Queued",
    "Started",
    "Progress",
    "Waiting",
    "Resumed",
    "Retrying",
    "Completed",
    "Failed",
    "Cancelled",
    "JunctionStarted",
    "JunctionCompleted",
    "JunctionFailed",
    "JunctionCancelled",
    "Heartbeat",
    "Log",
    "Manifest",
];
static PLAIN_STEP: LazyLock<Text> = LazyLock::new(|| "Junction".into());
const MAX_LEASE_SECONDS: f64 = 366.0 * 86_400.0;
const MAX_ATTEMPT: u32 = 1_000_000_000;

fn missing(field: &str) -> ReadError {
    ReadError(format!("missing field `{field}`"))
}

fn required(
    field: &str,
    value: Option<impl Into<Text>>,
    limits: &ReadLimits,
) -> Result<Text, ReadError> {
    let value = value.ok_or_else(|| missing(field))?.into();
    limits.check_name(field, &value)?;
    Ok(value)
}

/// An empty string is how many publishers write "none".
fn optional(
    field: &str,
    value: Option<impl Into<Text>>,
    limits: &ReadLimits,
) -> Result<Option<Text>, ReadError> {
    value
        .map(Into::<Text>::into)
        .filter(|text| !text.is_empty())
        .map(|text| required(field, Some(text), limits))
        .transpose()
}

fn lease(seconds: Option<f64>) -> Result<Option<f64>, ReadError> {
    match seconds.is_some_and(|seconds| seconds <= 0.0 || seconds > MAX_LEASE_SECONDS) {
        true => Err(ReadError("`leaseSeconds` must be above 0, and at most a year".into())),
        false => Ok(seconds),
    }
}

fn span(field: &str, value: Option<Json>) -> Result<Option<f64>, ReadError> {
    let read = |json: Json| {
        let seconds = json.get().parse().ok().filter(|it| (0.0..=MAX_LEASE_SECONDS).contains(it));
        seconds.ok_or_else(|| {
            ReadError(format!("`{field}` must be a number of seconds, from 0 to a year"))
        })
    };
    value.map(read).transpose()
}

fn wait_reason(value: Json) -> Result<Text, ReadError> {
    let mended = super::slips::with_whole_characters(value.get());
    let text = serde_json::from_str::<String>(mended.as_deref().unwrap_or(value.get()));
    text.map(|text| shortened(&text)).map_err(|_| ReadError("`reason` must be a text".into()))
}

/// The phase of an event that a hub wrote.
fn stored_phase(given: Option<Json>, kind: EventType, state: TrainState) -> Phase {
    given.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or(match state {
        TrainState::Pending => Phase::Queued,
        TrainState::InProgress if kind == EventType::Retrying => Phase::Retrying,
        TrainState::InProgress => Phase::Running,
        _ => Phase::Ended,
    })
}

fn within(field: &str, value: Json, limits: &ReadLimits) -> Result<Json, ReadError> {
    let mended = super::slips::with_whole_characters(value.get());
    let value =
        mended.and_then(|text| Json::parse(&text).ok()).unwrap_or(value).capped(limits.output);
    if value.get().len() > limits.nesting && value.is_deeper_than(limits.nesting) {
        let limit = limits.nesting;
        return Err(ReadError(format!(
            "`{field}` is nested deeper than {limit} levels (limits.nesting)"
        )));
    }
    Ok(value)
}

/// Opens the string that an output travels in on the bus. Text that is not JSON stays text.
fn unwrapped(output: Json) -> Json {
    let mended = super::slips::with_whole_characters(output.get());
    let inner = serde_json::from_str::<String>(mended.as_deref().unwrap_or(output.get()));
    inner.and_then(|text| Json::parse(&text)).unwrap_or(output)
}

impl Published {
    pub(super) fn into_message(
        mut self,
        json: &str,
        source: Source,
        limits: &ReadLimits,
        now: Timestamp,
    ) -> Result<Option<Message>, ReadError> {
        let id = |published: &mut Self| {
            let given = optional("eventId", published.event_id.take(), limits)?;
            let undated_at = published.timestamp.is_none().then_some(now);
            Ok::<_, ReadError>(given.unwrap_or_else(|| derived_id(json, undated_at)))
        };
        let copy = self.event_type == "StateChanged";
        let kind = match &*self.event_type {
            "DataChanged" | "Decided" | "DecisionRefused" | "Routed" => return Ok(None),
            "Heartbeat" => return self.into_heartbeat(limits).map(Some),
            "Manifest" => return self.into_manifest(limits).map(Some),
            "Log" => {
                let id = id(&mut self)?;
                return self.into_log(id, limits, now).map(Some);
            }
            "CancelRequested" if source == Source::Bus => {
                let run = required("externalId", self.external_id, limits)?;
                return Ok(Some(Message::CancelRequested(run)));
            }
            "OutcomesRequested" if source == Source::Bus => {
                return Ok(Some(Message::OutcomesRequested));
            }
            "StateChanged" => match self.train_state.as_deref() {
                Some("InProgress") => EventType::Started,
                Some("Completed") => EventType::Completed,
                Some("Failed") => EventType::Failed,
                Some("Cancelled") => EventType::Cancelled,
                _ => return Ok(None),
            },
            other => named(other).map_err(|_| unknown_type(other))?,
        };
        let is_anonymous =
            self.timestamp.is_none() && self.event_id.as_ref().is_none_or(|id| id.0.is_empty());
        let (id, at) = (id(&mut self)?, self.timestamp.unwrap_or(now));
        let event = match kind.is_about_run() {
            false if source == Source::Hub && kind.is_alert() => {
                let StoredAlert { alert } =
                    serde_json::from_str(json).map_err(|error| ReadError(error.to_string()))?;
                let train = required("trainName", self.train_name, limits)?;
                Event { alert: Some(alert), ..Event::new(id, kind, Text::default(), train, at) }
            }
            false if source == Source::Hub => stored_artifact_event(json, id, kind, at)?,
            false if kind.is_alert() => {
                return Err(ReadError(format!("`eventType`: only hubs make {kind:?}")));
            }
            false => {
                return Err(ReadError(format!(
                    "`eventType`: only repositories make {kind:?}; change a file under /artifactory/"
                )));
            }
            true => {
                let request = || Anonymous { request: Identity::of("", &id).key, index: 0 };
                let anonymous = is_anonymous.then(request);
                Event { copy, anonymous, ..self.into_run_event(id, kind, at, source, limits)? }
            }
        };
        Ok(Some(Message::Event(Arc::new(event))))
    }

    fn into_run_event(
        self,
        id: Text,
        kind: EventType,
        at: Timestamp,
        source: Source,
        limits: &ReadLimits,
    ) -> Result<Event, ReadError> {
        let run = required("externalId", self.external_id, limits)?;
        let train = required("trainName", self.train_name, limits)?;
        let mut event = Event::new(id, kind, run, train, at);
        // A hub counts on from the highest attempt that it is given.
        if source != Source::Hub
            && self.attempt.is_some_and(|attempt| !(1..=MAX_ATTEMPT).contains(&attempt))
        {
            return Err(ReadError(format!("`attempt` must be from 1 to {MAX_ATTEMPT}")));
        }
        if let Some(tags) = self.tags.filter(|tags| !tags.is_empty()) {
            limits.check_tags(&tags)?;
            event.tags = Some(tags);
        }
        event.seq = self.seq;
        event.attempt = self.attempt.map(Attempt);
        event.metadata_id = self.metadata_id.filter(|&id| id != 0);
        event.lease_seconds = lease(self.lease_seconds)?;
        match kind {
            EventType::Started => {
                event.redeliver_seconds = span("redeliverSeconds", self.redeliver_seconds)?
            }
            EventType::Queued | EventType::Waiting | EventType::Retrying => {
                event.wait_seconds = span("waitSeconds", self.wait_seconds)?;
            }
            _ => {}
        }
        event.reason =
            self.reason.filter(|_| kind == EventType::Waiting).map(wait_reason).transpose()?;
        event.unlisted = self.unlisted == Some(true);
        event.parent = optional("parentId", self.parent_id, limits)?;
        event.traceparent = self.traceparent.filter(|text| is_traceparent(text));
        event.progress = self.progress.map(|progress| Progress {
            message: progress.message.as_deref().map(shortened),
            ..progress
        });
        if let Some(mut junction) = self.junction.filter(|_| kind.is_step()) {
            limits.check_name("junction.name", &junction.name)?;
            for (field, label) in junction.labels() {
                label.iter().try_for_each(|label| limits.check_text(field, label))?;
            }
            junction.answer = junction.answer.as_deref().map(shortened);
            junction.state = kind.step_state();
            junction.kind.get_or_insert_with(|| PLAIN_STEP.clone());
            match kind {
                EventType::JunctionStarted => junction.started_at.get_or_insert(at),
                _ => junction.ended_at.get_or_insert(at),
            };
            event.junction = Some(junction);
        }
        let failure = FailureInfo {
            junction: optional("failureJunction", self.failure_junction, limits)?,
            exception: optional("failureException", self.failure_exception, limits)?,
            reason: self.failure_reason.as_deref().map(shortened),
        };
        if failure.junction.is_some() || failure.exception.is_some() || failure.reason.is_some() {
            event.failure = Some(Box::new(failure));
        }
        let host = HostInfo {
            executor: optional("executor", self.executor, limits)?,
            name: optional("hostName", self.host_name, limits)?,
            environment: optional("hostEnvironment", self.host_environment, limits)?,
        };
        if host.executor.is_some() || host.name.is_some() || host.environment.is_some() {
            event.host = Some(Arc::new(host));
        }
        let output = if source == Source::Bus { self.output.map(unwrapped) } else { self.output };
        event.output = output.map(|json| within("output", json, limits)).transpose()?;
        event.input = self.input.map(|json| within("input", json, limits)).transpose()?;
        if source == Source::Hub {
            event.presumed = self.presumed.is_some();
            event.state =
                self.train_state.and_then(|name| named(&name).ok()).unwrap_or(event.state);
            event.phase = stored_phase(self.phase, kind, event.state);
            event.correction = self.correction.is_some();
        }
        Ok(event)
    }

    fn into_heartbeat(self, limits: &ReadLimits) -> Result<Message, ReadError> {
        let runs = self.runs.ok_or_else(|| missing("runs"))?;
        runs.iter().try_for_each(|run| limits.check_name("runs", run))?;
        Ok(Message::Heartbeat { runs: runs.into(), lease_seconds: lease(self.lease_seconds)? })
    }

    fn into_manifest(self, limits: &ReadLimits) -> Result<Message, ReadError> {
        let mut manifest = self.manifest.ok_or_else(|| missing("manifest"))?;
        manifest.train_name = required("trainName", self.train_name, limits)?;
        for value in manifest.properties.values() {
            within("manifest.properties", value.clone(), limits)?;
        }
        if manifest.weight() > limits.output {
            let limit = limits.output;
            return Err(ReadError(format!("`manifest` is over {limit} bytes (limits.output)")));
        }
        Ok(Message::Manifest(manifest.into()))
    }

    fn into_log(self, id: Text, limits: &ReadLimits, now: Timestamp) -> Result<Message, ReadError> {
        let level = self.level.map(|name| named(&name.to_lowercase())).transpose();
        let level = level.map_err(|_| {
            ReadError("`level` must be trace, debug, info, warn or error".to_owned())
        })?;
        Ok(Message::Log(Arc::new(LogLine {
            id,
            run: required("externalId", self.external_id, limits)?,
            timestamp: self.timestamp.unwrap_or(now),
            level: level.unwrap_or_default(),
            target: optional("target", self.target, limits)?,
            message: shortened(&self.message.ok_or_else(|| missing("message"))?),
        })))
    }
}

fn unknown_type(name: &str) -> ReadError {
    let name = &name[..name.floor_char_boundary(80)];
    ReadError(format!(
        "`eventType`: unknown type {name:?}; use one of {}",
        PUBLISHED_TYPES.join(", ")
    ))
}

fn stored_artifact_event(
    json: &str,
    id: Text,
    kind: EventType,
    at: Timestamp,
) -> Result<Event, ReadError> {
    let StoredArtifact { repo, path, checksums, size, properties } =
        serde_json::from_str(json).map_err(|error| ReadError(error.to_string()))?;
    let artifact = Some(Box::new(ArtifactChange { repo, path, checksums, size, properties }));
    Ok(Event { artifact, ..Event::new(id, kind, Text::default(), Text::default(), at) })
}
