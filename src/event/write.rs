//! Messages as JSON: for subscribers, for the record, for a hub's API and for the bus.

use std::borrow::Cow;

use serde::Serialize;

use super::cursor::Cursor;
use super::{
    Alert, Checksums, Event, EventType, InstanceId, Json, Junction, LogLevel, Manifest, Message,
    Phase, Progress, Properties, Tags, Text, Timestamp, TrainState,
};

/// How much of an event a reader gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    /// Hosts, executors and failure text.
    pub(crate) operator: bool,
    pub(crate) output: bool,
}

impl View {
    pub(crate) const OPERATOR: Self = Self { operator: true, output: true };
}

/// The bus carries an output as a string that holds JSON, as Trax does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    Bus,
    Http,
}

#[derive(Serialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(inline))]
#[serde(untagged)]
enum Output<'a> {
    Value(&'a Json),
    Text(&'a str),
}

/// An event as subscribers get it. Fields without a value are left out.
#[derive(Serialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(rename = "Event"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Written<'a> {
    event_type: EventType,
    event_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    external_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    train_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    train_state: Option<TrainState>,
    /// Only if it is `Waiting` or `Retrying`. Otherwise it follows from `trainState`.
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<Phase>,
    timestamp: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(
        feature = "hub",
        schemars(with = "Option<std::collections::BTreeMap<String, String>>")
    )]
    tags: Option<&'a Tags>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lease_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    redeliver_seconds: Option<f64>,
    /// What a `Waiting` run waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<&'a Progress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    junction: Option<Cow<'a, Junction>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_junction: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_exception: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    presumed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    executor: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host_environment: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repo: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checksums: Option<&'a Checksums>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<&'a Properties>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alert: Option<&'a Alert>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Output<'a>>,
    /// The event's place in the record, on the record feed.
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<Cursor>,
    /// State from before the subscription.
    #[serde(skip_serializing_if = "Option::is_none")]
    snapshot: Option<bool>,
    /// The run's state as the record has it, in place of what the live feed has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    correction: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "hub", schemars(skip))]
    unlisted: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "hub", schemars(skip))]
    input: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "hub", schemars(skip))]
    instance_id: Option<&'a str>,
}

impl Event {
    pub(crate) fn written(&self, view: View) -> Written<'_> {
        let artifact = self.artifact.as_deref();
        let of_run = self.kind.is_about_run();
        let host = self.host.as_deref().filter(|_| view.operator);
        Written {
            event_type: self.kind,
            event_id: &self.id,
            seq: self.seq,
            external_id: of_run.then_some(&self.run),
            train_name: artifact.is_none().then_some(&self.train),
            train_state: of_run.then_some(self.state),
            phase: matches!(self.phase, Phase::Waiting | Phase::Retrying).then_some(self.phase),
            timestamp: self.timestamp,
            metadata_id: self.metadata_id,
            attempt: self.attempt.map(|attempt| attempt.0),
            parent_id: self.parent_id(),
            tags: self.tags.as_ref(),
            traceparent: self.traceparent(),
            lease_seconds: self.lease_seconds,
            wait_seconds: self.wait_seconds,
            redeliver_seconds: self.redeliver_seconds,
            reason: self.wait_reason(),
            progress: self.progress(),
            junction: self.junction().map(|junction| match view.operator {
                true => Cow::Borrowed(junction),
                false => Cow::Owned(junction.for_customers()),
            }),
            failure_junction: self.failure_junction(),
            failure_exception: self.failure_exception(),
            failure_reason: self.failure_reason().filter(|_| view.operator),
            presumed: self.presumed.then_some(true),
            executor: host.and_then(|host| host.executor.as_deref()),
            host_name: host.and_then(|host| host.name.as_deref()),
            host_environment: host.and_then(|host| host.environment.as_deref()),
            repo: self.repo(),
            path: self.path(),
            checksums: artifact.and_then(|change| change.checksums.as_ref()),
            size: artifact.and_then(|change| change.size),
            properties: artifact.and_then(|change| change.properties.as_ref()),
            alert: self.alert(),
            output: self.output.as_ref().filter(|_| view.output).map(Output::Value),
            cursor: None,
            snapshot: None,
            correction: self.correction.then_some(true),
            unlisted: self.unlisted.then_some(true),
            input: None,
            instance_id: None,
        }
    }
}

impl Written<'_> {
    pub(crate) fn at(self, cursor: Option<Cursor>, snapshot: bool) -> Self {
        Self { cursor, snapshot: snapshot.then_some(true), ..self }
    }

    pub(crate) fn to_json(&self) -> String {
        let mut out = Vec::with_capacity(512);
        append_json(&mut out, self);
        String::from_utf8(out).unwrap_or_default()
    }
}

/// Serialises a value whose keys are all strings, which cannot fail.
pub(crate) fn append_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    if let Err(error) = serde_json::to_writer(out, value) {
        tracing::error!(%error, "a message could not be written as JSON");
    }
}

#[derive(Serialize)]
#[serde(tag = "eventType", rename_all_fields = "camelCase")]
enum Service<'a> {
    Heartbeat {
        runs: &'a [Text],
        #[serde(skip_serializing_if = "Option::is_none")]
        lease_seconds: Option<f64>,
        instance_id: &'a str,
    },
    Log {
        event_id: &'a str,
        external_id: &'a str,
        timestamp: Timestamp,
        level: LogLevel,
        target: Option<&'a str>,
        message: &'a str,
        instance_id: &'a str,
    },
    Manifest {
        train_name: &'a str,
        manifest: &'a Manifest,
        instance_id: &'a str,
    },
    CancelRequested {
        external_id: &'a str,
        instance_id: &'a str,
    },
    OutcomesRequested {
        instance_id: &'a str,
    },
}

impl Message {
    /// Appends the message as the host `from` sends it.
    pub(crate) fn write(&self, wire: Wire, from: &InstanceId, out: &mut Vec<u8>) {
        let instance_id = from.as_str();
        let service = match self {
            Self::Event(event) => {
                let mut written = event.written(View::OPERATOR);
                written.input = event.input.as_ref();
                written.instance_id = Some(instance_id);
                if wire == Wire::Bus {
                    written.output = event.output_json().map(Output::Text);
                }
                return append_json(out, &written);
            }
            Self::Heartbeat { runs, lease_seconds } => {
                Service::Heartbeat { runs, lease_seconds: *lease_seconds, instance_id }
            }
            Self::Log(line) => Service::Log {
                event_id: &line.id,
                external_id: &line.run,
                timestamp: line.timestamp,
                level: line.level,
                target: line.target.as_deref(),
                message: &line.message,
                instance_id,
            },
            Self::Manifest(manifest) => {
                Service::Manifest { train_name: &manifest.train_name, manifest, instance_id }
            }
            Self::CancelRequested(run) => {
                Service::CancelRequested { external_id: run, instance_id }
            }
            Self::OutcomesRequested => Service::OutcomesRequested { instance_id },
        };
        append_json(out, &service);
    }
}
