//! Redis pub/sub.
//!
//! The crate's own pub/sub types neither reconnect nor bound their buffers, and none notices a
//! silent peer. So this uses one RESP3 connection, whose push callback runs in place, and asks
//! it a question every pulse.

mod address;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, PushInfo, PushKind, Value};
use tokio::sync::Notify;
use tokio::task::unconstrained;
use tokio_util::task::AbortOnDropHandle;

use self::address::Address;
use super::{
    Bus, Destination, LinkError, Listener, PING_INTERVAL, Publisher, Sent, Topic, Transport, within,
};
use crate::SetupError;
use crate::event::write::Wire;
use crate::event::{InstanceId, Message};

/// How many messages go in one pipeline.
const PART: usize = 128;

pub(super) struct Redis {
    address: Arc<Address>,
    channel: String,
    patience: Duration,
}

struct Connection {
    inner: MultiplexedConnection,
    events: String,
    control: String,
    patience: Duration,
    /// Ends when Sentinel names another primary.
    failover: AbortOnDropHandle<()>,
    /// A replica takes PUBLISH, and tells only its own subscribers, unless it is in a cluster.
    must_be_primary: bool,
    checked_at: Instant,
    /// In a cluster, PUBLISH counts the subscribers of one node only.
    counts_listeners: bool,
}

impl Redis {
    pub(super) fn new(url: &str, bus: &Bus) -> Result<Self, SetupError> {
        let address = Address::parse(url).map_err(|why| SetupError::setting("bus.redis", why))?;
        #[cfg(feature = "tls")]
        super::tls::prepare_for(url);
        Ok(Self {
            address: Arc::new(address),
            channel: bus.channel.clone(),
            patience: bus.patience(),
        })
    }

    async fn open(&self, config: AsyncConnectionConfig) -> Result<Connection, LinkError> {
        let config = config.set_connection_timeout(None).set_response_timeout(None);
        let connect = async {
            let client = self.address.resolve().await?;
            let server = client.get_connection_info().addr().clone();
            client
                .get_multiplexed_async_connection_with_config(&config)
                .await
                .map(|it| (it, server))
        };
        let patience = self.patience.min(Duration::from_secs(3));
        let (inner, server) =
            within(patience, async { connect.await.map_err(LinkError::from) }).await?;
        let (address, is_cluster) =
            (self.address.clone(), matches!(*self.address, Address::Cluster { .. }));
        let mut connection = Connection {
            inner,
            events: Topic::Events.channel(&self.channel),
            control: Topic::Control.channel(&self.channel),
            patience: self.patience,
            failover: AbortOnDropHandle::new(tokio::spawn(async move {
                address.moved_from(&server).await
            })),
            must_be_primary: false,
            checked_at: Instant::now(),
            counts_listeners: !is_cluster,
        };
        // One that was a replica from the start was chosen so, and is not left for it.
        let is_sentinel = matches!(*self.address, Address::Sentinel { .. });
        connection.must_be_primary = is_sentinel || !is_cluster && connection.is_primary().await?;
        Ok(connection)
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

    /// Unlike PING, HELLO is answered while Redis cannot save. Unlike ROLE, no ACL forbids it.
    async fn is_primary(&self) -> Result<bool, LinkError> {
        let answer = self.ask(redis::pipe().cmd("HELLO").arg(3)).await?;
        let is = |value: &Value, text: &str| matches!(value, Value::BulkString(it) if it == text.as_bytes());
        let mut facts = answer.iter().filter_map(Value::as_map_iter).flatten();
        Ok(!facts.any(|(name, value)| is(name, "role") && !is(value, "master")))
    }

    async fn check(&mut self) -> Result<(), LinkError> {
        if self.failover.is_finished() {
            return Err(LinkError("Sentinel names another primary".into()));
        }
        if !self.is_primary().await? && self.must_be_primary {
            return Err(LinkError("the server is no longer the primary".into()));
        }
        self.checked_at = Instant::now();
        Ok(())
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
        if self.checked_at.elapsed() > PING_INTERVAL {
            self.check().await?;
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
                tokio::time::sleep(PING_INTERVAL).await;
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
