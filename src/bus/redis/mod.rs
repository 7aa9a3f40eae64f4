//! Redis pub/sub.
//!
//! The crate's own pub/sub types neither reconnect nor bound their buffers, and none notices a
//! silent peer. So this uses one RESP3 connection, whose push callback runs in place, and asks
//! it a question every pulse.

mod address;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, PushInfo, PushKind, Value};
use tokio::sync::Notify;
use tokio::task::unconstrained;

use self::address::Address;
use super::{
    Bus, Destination, LinkError, Listener, PULSE, Publisher, Sent, Topic, Transport, within,
};
use crate::SetupError;
use crate::event::write::Wire;
use crate::event::{InstanceId, Message};

/// How many messages go in one pipeline.
const PART: usize = 128;

pub(super) struct Redis {
    address: Address,
    channel: String,
    patience: Duration,
}

struct Connection {
    inner: MultiplexedConnection,
    events: String,
    control: String,
    patience: Duration,
    must_be_master: bool,
    /// In a cluster, PUBLISH counts the subscribers of one node only.
    counts_listeners: bool,
}

impl Redis {
    pub(super) fn new(url: &str, bus: &Bus) -> Result<Self, SetupError> {
        let address = Address::parse(url).map_err(|why| SetupError::setting("bus.redis", why))?;
        #[cfg(feature = "tls")]
        super::tls::prepare_for(url);
        Ok(Self { address, channel: bus.channel.clone(), patience: bus.patience() })
    }

    async fn open(&self, config: AsyncConnectionConfig) -> Result<Connection, LinkError> {
        let config = config.set_connection_timeout(None).set_response_timeout(None);
        let connect = async {
            let client = self.address.resolve().await?;
            client.get_multiplexed_async_connection_with_config(&config).await
        };
        let patience = self.patience.min(Duration::from_secs(3));
        Ok(Connection {
            inner: within(patience, async { connect.await.map_err(LinkError::from) }).await?,
            events: Topic::Events.channel(&self.channel),
            control: Topic::Control.channel(&self.channel),
            patience: self.patience,
            must_be_master: matches!(self.address, Address::Sentinel { .. }),
            counts_listeners: !matches!(self.address, Address::Cluster { .. }),
        })
    }
}

impl Connection {
    async fn ask(&self, pipeline: &redis::Pipeline) -> Result<Vec<Value>, LinkError> {
        let mut connection = self.inner.clone();
        let answer = pipeline.query_async(&mut connection);
        within(self.patience, async { answer.await.map_err(LinkError::from) }).await
    }

    fn pipeline(&self, messages: &[Message], from: &InstanceId) -> redis::Pipeline {
        let (mut pipeline, mut bytes) =
            (redis::Pipeline::with_capacity(messages.len()), Vec::new());
        for message in messages {
            bytes.clear();
            message.write(Wire::Bus, from, &mut bytes);
            let channel = match Topic::of(message) {
                Topic::Events => &self.events,
                Topic::Control => &self.control,
            };
            let mut command = redis::Cmd::with_capacity(3, bytes.len() + channel.len() + 8);
            command.arg("PUBLISH").arg(channel).arg(&bytes[..]);
            pipeline.add_command(command);
        }
        pipeline
    }

    /// A master that has been demoted still takes PUBLISH, and tells only its own subscribers.
    async fn check(&self) -> Result<(), LinkError> {
        let question = if self.must_be_master { "ROLE" } else { "PING" };
        let answer = self.ask(redis::pipe().cmd(question)).await?;
        let role = answer.first().and_then(Value::as_sequence).and_then(<[_]>::first);
        match role {
            Some(Value::BulkString(role)) if self.must_be_master && role != b"master" => {
                Err(LinkError("the server is no longer the master".into()))
            }
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Destination for Redis {
    fn name(&self) -> &'static str {
        "redis"
    }

    async fn connect(&self) -> Result<Box<dyn Publisher>, LinkError> {
        Ok(Box::new(self.open(AsyncConnectionConfig::new()).await?))
    }
}

#[async_trait]
impl Publisher for Connection {
    async fn publish(&mut self, batch: &[Message], from: &InstanceId) -> Result<Sent, LinkError> {
        if batch.is_empty() {
            return self.check().await.map(|()| Sent::default());
        }
        // Redis works on one part while the next is encoded. A part joins the connection's queue
        // when it is first polled, so they keep their order, and the yield lets it be written.
        let this = &*self;
        let parts = stream::iter((0..batch.len()).step_by(PART)).then(|start| async move {
            if start > 0 {
                tokio::task::yield_now().await;
            }
            this.pipeline(&batch[start..batch.len().min(start + PART)], from)
        });
        let answers = parts.boxed().map(|part| unconstrained(async move { this.ask(&part).await }));
        let listeners: Vec<_> = answers.buffered(batch.len()).boxed().try_concat().await?;
        let reached_nobody = |(message, count): (&Message, &Value)| {
            Topic::of(message) == Topic::Events && *count == Value::Int(0)
        };
        let unheard = self.counts_listeners && batch.iter().zip(&listeners).any(reached_nobody);
        Ok(Sent { unheard, ..Sent::default() })
    }
}

#[async_trait]
impl Transport for Redis {
    async fn listen(&self, topic: Topic, listener: Arc<dyn Listener>) -> Result<(), LinkError> {
        let lost = Arc::new(Notify::new());
        let on_push = {
            let (listener, lost) = (listener.clone(), lost.clone());
            move |push: PushInfo| {
                match (push.kind, push.data.get(1)) {
                    (PushKind::Message, Some(Value::BulkString(bytes))) => {
                        listener.message(Ok(bytes));
                    }
                    (PushKind::Disconnection | PushKind::Unsubscribe, _) => lost.notify_one(),
                    _ => {}
                }
                Ok::<_, Infallible>(())
            }
        };
        let leaving = listener.leaving();
        let open = self.open(AsyncConnectionConfig::new().set_push_sender(on_push));
        let Some(mut connection) = leaving.run_until_cancelled(open).await.transpose()? else {
            return Ok(());
        };
        let subscribe = connection.inner.subscribe(topic.channel(&self.channel));
        within(self.patience, async { subscribe.await.map_err(LinkError::from) }).await?;
        let pulses = async {
            loop {
                listener.alive();
                tokio::time::sleep(PULSE).await;
                connection.check().await?;
            }
        };
        tokio::select! {
            failed = pulses => return failed,
            () = lost.notified() => return Err(LinkError("Redis closed the connection".into())),
            () = leaving.cancelled() => {}
        }
        // The answer comes after every message that PUBLISH has counted as heard. The crate reads
        // before it writes, so this may not be sent until the listener has caught up.
        connection.inner.unsubscribe(topic.channel(&self.channel)).await.map_err(LinkError::from)
    }
}
