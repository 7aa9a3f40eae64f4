//! The settings under `limits`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;

use crate::SetupError;
use crate::event::read::ReadLimits;
use crate::fanout;
use crate::queue::Capacity;
use crate::server::GraphQlLimits;
use crate::server::access::Quotas;
use crate::setting::{duration, size};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    #[serde(deserialize_with = "size")]
    output: usize,
    #[serde(deserialize_with = "size")]
    request: usize,
    request_events: usize,
    nesting: usize,
    name: usize,
    tags: usize,
    #[serde(deserialize_with = "size")]
    frame: usize,
    subscriptions: usize,
    #[serde(deserialize_with = "size")]
    subscriber_backlog: usize,
    #[serde(deserialize_with = "size")]
    total_backlog: usize,
    #[serde(deserialize_with = "duration")]
    stall: Duration,
    #[serde(deserialize_with = "duration")]
    ping: Duration,
    pub(crate) connections: usize,
    connections_per_subject: Option<NonZeroUsize>,
    requests_per_second: Option<NonZeroU32>,
    #[serde(deserialize_with = "duration")]
    pub(crate) headers: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) idle: Duration,
    #[serde(deserialize_with = "duration")]
    handshake: Duration,
    #[serde(deserialize_with = "size")]
    pub(crate) artifact: usize,
    graphql_depth: usize,
    graphql_complexity: usize,
    #[serde(deserialize_with = "size")]
    graphql_body: usize,
    #[serde(deserialize_with = "size")]
    graphql_answer: usize,
    #[serde(deserialize_with = "size")]
    pub(super) stream_chunk: usize,
    #[serde(deserialize_with = "size")]
    stream: usize,
    run_streams: usize,
    #[serde(deserialize_with = "duration")]
    pub(super) long_poll: Duration,
    pub(super) metric_trains: usize,
    queue_events: usize,
    #[serde(deserialize_with = "size")]
    queue_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let ReadLimits { message, output, nesting, name, tags, batch } = ReadLimits::DEFAULT;
        Self {
            output,
            request: message,
            request_events: batch,
            nesting,
            name,
            tags,
            frame: 64 << 10,
            subscriptions: 100,
            subscriber_backlog: 4 << 20,
            total_backlog: 256 << 20,
            stall: Duration::from_secs(10),
            ping: Duration::from_secs(15),
            connections: 100_000,
            connections_per_subject: None,
            requests_per_second: None,
            headers: Duration::from_secs(10),
            idle: Duration::from_secs(75),
            handshake: Duration::from_secs(10),
            artifact: usize::try_from(100_u64 << 30).unwrap_or(usize::MAX),
            graphql_depth: 16,
            graphql_complexity: 2000,
            graphql_body: 256 << 10,
            graphql_answer: 16 << 20,
            stream_chunk: 16 << 20,
            stream: 256 << 20,
            run_streams: 2000,
            long_poll: Duration::from_secs(4),
            metric_trains: 200,
            queue_events: 65_536,
            queue_bytes: 64 << 20,
        }
    }
}

impl Limits {
    pub(super) fn check(&self) -> Result<(), SetupError> {
        let millis = |duration: Duration| duration.as_millis() as usize;
        let floors = [
            ("request", self.request, 1),
            ("request_events", self.request_events, 1),
            ("idle", millis(self.idle), 1),
            ("nesting", self.nesting, 1),
            ("name", self.name, 1),
            ("frame", self.frame, 1),
            ("subscriptions", self.subscriptions, 1),
            ("subscriber_backlog", self.subscriber_backlog, 1024),
            ("total_backlog", self.total_backlog, 1024),
            ("connections", self.connections, 1),
            ("queue_events", self.queue_events, 1),
            ("queue_bytes", self.queue_bytes, 4096),
            ("stall", millis(self.stall), 1),
            ("ping", millis(self.ping), 1),
            ("headers", millis(self.headers), 1),
            ("handshake", millis(self.handshake), 1),
        ];
        match floors.into_iter().find(|(_, value, least)| value < least) {
            Some((key, _, least)) => Err(SetupError::setting(
                &format!("limits.{key}"),
                format!("it must be above {}", least - 1),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn reading(&self) -> ReadLimits {
        let Self { output, nesting, name, tags, .. } = *self;
        ReadLimits {
            message: self.request,
            batch: self.request_events,
            output,
            nesting,
            name,
            tags,
        }
    }

    pub(crate) fn queue(&self) -> Capacity {
        Capacity { items: self.queue_events, bytes: self.queue_bytes }
    }

    pub(crate) fn fanout(&self) -> fanout::Limits {
        let Self {
            frame,
            subscriptions,
            subscriber_backlog,
            total_backlog,
            stall,
            ping,
            handshake,
            ..
        } = *self;
        let inbox = self.queue();
        fanout::Limits {
            frame,
            subscriptions,
            subscriber_backlog,
            total_backlog,
            stall,
            ping,
            handshake,
            inbox,
        }
    }

    pub(crate) fn streams(&self) -> crate::record::streams::Limits {
        crate::record::streams::Limits { bytes: self.stream as u64, per_run: self.run_streams }
    }

    pub(crate) fn graphql(&self) -> GraphQlLimits {
        GraphQlLimits {
            depth: self.graphql_depth,
            complexity: self.graphql_complexity,
            body: self.graphql_body,
            answer: self.graphql_answer,
        }
    }

    pub(crate) fn quotas(&self) -> Quotas {
        Quotas::new(self.requests_per_second, self.connections_per_subject.map(Into::into))
    }
}
