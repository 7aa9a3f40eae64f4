//! The live feed between hosts: fast, and best effort.
//!
//! A transport only moves messages. Queueing, reconnection and shutdown are written once, in
//! [`sender`] and [`receiver`].

#[cfg(feature = "amqp")]
mod amqp;
mod in_process;
pub(crate) mod receiver;
#[cfg(feature = "redis")]
mod redis;
pub(crate) mod sender;
#[cfg(feature = "amqp")]
mod signature;
#[cfg(test)]
mod tests;
#[cfg(feature = "tls")]
pub(crate) mod tls;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::SetupError;
use crate::event::{InstanceId, Message, Text};

/// Which bus a host uses. Nothing connects until a worker or a hub is built with it.
///
/// ```
/// let bus = trackside::Bus::redis("redis://127.0.0.1:6379").channel("orders.lifecycle");
/// ```
#[derive(Clone)]
pub struct Bus {
    kind: Kind,
    channel: String,
    signing: Signing,
    pub(crate) silence: Duration,
}

#[derive(Clone)]
enum Kind {
    InProcess(Arc<in_process::InProcess>),
    #[cfg(feature = "redis")]
    Redis(String),
    #[cfg(feature = "amqp")]
    Amqp(String),
}

#[derive(Clone, Default)]
struct Signing {
    key: Option<Vec<u8>>,
    waived: bool,
}

impl Bus {
    pub(crate) const DEFAULT_CHANNEL: &str = "trax.lifecycle";
    pub(crate) const DEFAULT_SILENCE: Duration = Duration::from_secs(10);

    fn of(kind: Kind) -> Self {
        let channel = Self::DEFAULT_CHANNEL.into();
        Self { kind, channel, signing: Signing::default(), silence: Self::DEFAULT_SILENCE }
    }

    /// A bus between the hosts of this process that are given clones of it.
    pub fn in_process() -> Self {
        Self::of(Kind::InProcess(Arc::default()))
    }

    /// Redis or Valkey pub/sub: `redis://`, `redis+sentinel://HOST,HOST/MASTER` or
    /// `redis+cluster://HOST,HOST`. With the `tls` feature, `rediss` serves for `redis`.
    #[cfg(feature = "redis")]
    pub fn redis(url: impl Into<String>) -> Self {
        Self::of(Kind::Redis(url.into()))
    }

    /// RabbitMQ, as Trax uses it. It needs [`Self::signing_key`] or [`Self::allow_unsigned`].
    #[cfg(feature = "amqp")]
    pub fn amqp(url: impl Into<String>) -> Self {
        Self::of(Kind::Amqp(url.into()))
    }

    /// The Redis channel or RabbitMQ exchange. The default is `trax.lifecycle`.
    #[must_use]
    pub fn channel(self, name: impl Into<String>) -> Self {
        Self { channel: name.into(), ..self }
    }

    /// The key, of at least 32 bytes, that signs and verifies messages on RabbitMQ.
    #[must_use]
    pub fn signing_key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.signing.key = Some(key.into());
        self
    }

    /// Accepts messages from RabbitMQ that have no signature.
    #[must_use]
    pub fn allow_unsigned(mut self) -> Self {
        self.signing.waived = true;
        self
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Transport>, SetupError> {
        if self.channel.is_empty() || self.channel.len() > 200 {
            return Err(SetupError::setting("bus.channel", "it must have 1 to 200 bytes"));
        }
        Ok(match &self.kind {
            Kind::InProcess(bus) => Arc::new(bus.on_channel(&self.channel)),
            #[cfg(feature = "redis")]
            Kind::Redis(_) if self.signing.key.is_some() => {
                let problem = "only RabbitMQ carries signatures; guard Redis with a password";
                return Err(SetupError::setting("bus.signing_key", problem));
            }
            #[cfg(feature = "redis")]
            Kind::Redis(url) => Arc::new(redis::Redis::new(url, self)?),
            #[cfg(feature = "amqp")]
            Kind::Amqp(url) => Arc::new(amqp::Amqp::new(url, self)?),
        })
    }

    /// How long a link may go unanswered. Less than `silence`, which is a promise.
    fn patience(&self) -> Duration {
        self.silence.mul_f32(0.7)
    }
}

impl std::fmt::Debug for Bus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bus").field("channel", &self.channel).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// From workers to hubs, and between hubs.
    Events,
    /// From hubs to workers.
    Control,
}

impl Topic {
    fn of(message: &Message) -> Self {
        if matches!(message, Message::CancelRequested(_) | Message::OutcomesRequested) {
            Self::Control
        } else {
            Self::Events
        }
    }

    fn channel(self, base: &str) -> String {
        match self {
            Self::Events => base.to_owned(),
            Self::Control => format!("{base}.control"),
        }
    }
}

/// A link that failed. Its text never holds a password.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct LinkError(pub(crate) String);

impl LinkError {
    pub(crate) fn from(error: impl std::error::Error) -> Self {
        Self(crate::error::with_causes(&error))
    }
}

async fn within<T>(
    patience: Duration,
    answer: impl Future<Output = Result<T, LinkError>>,
) -> Result<T, LinkError> {
    let silent = |_| LinkError(format!("no answer within {patience:.1?}"));
    tokio::time::timeout(patience, answer).await.map_err(silent)?
}

/// Somewhere that a sender can send to: a bus, or a hub's URL.
#[async_trait]
pub(crate) trait Destination: Send + Sync {
    fn name(&self) -> &'static str;

    async fn connect(&self) -> Result<Box<dyn Publisher>, LinkError>;
}

#[async_trait]
pub(crate) trait Publisher: Send {
    /// Sends the messages in order. An empty batch only checks the link.
    async fn publish(&mut self, batch: &[Message], from: &InstanceId) -> Result<Sent, LinkError>;
}

#[derive(Debug, Default)]
pub(crate) struct Sent {
    /// It is known that no hub was listening.
    pub(crate) unheard: bool,
    /// The places in the batch of messages that will never be accepted.
    pub(crate) refused: Vec<usize>,
    /// Runs that are asked to stop.
    pub(crate) cancel: Vec<Text>,
}

#[async_trait]
pub(crate) trait Transport: Destination {
    /// Subscribes, and feeds the listener until the link is lost. If the listener leaves, this
    /// returns `Ok` once it has had every message that the bus took for it.
    async fn listen(&self, topic: Topic, listener: Arc<dyn Listener>) -> Result<(), LinkError>;
}

/// No method may wait: Redis cuts off a subscriber that falls behind.
pub(crate) trait Listener: Send + Sync {
    /// The subscription stands. Called at first, and every [`PING_INTERVAL`] after.
    fn alive(&self);

    fn message(&self, bytes: Result<&[u8], &str>);

    /// Cancelled when the listener wants what is on its way, and no more.
    fn leaving(&self) -> CancellationToken {
        CancellationToken::new()
    }
}

pub(crate) const PING_INTERVAL: Duration = Duration::from_millis(500);
