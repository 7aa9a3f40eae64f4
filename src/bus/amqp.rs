//! RabbitMQ, with Trax's exchanges, signatures and `StateChanged` copies.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, TryFutureExt};
use lapin::message::Delivery;
use lapin::options::{
    BasicAckOptions, BasicConsumeOptions, ExchangeDeclareOptions, QueueBindOptions,
    QueueDeclareOptions,
};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::uri::AMQPUri;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Consumer, ExchangeKind};

use super::signature::Signer;
use super::{
    Bus, Destination, LinkError, Listener, PING_INTERVAL, Publisher, Sent, Topic, Transport, within,
};
use crate::SetupError;
use crate::event::write::Wire;
use crate::event::{EventType, InstanceId, Message, Timestamp};

const SIGNATURE: &str = "trax-signature";
/// How many messages the broker may have on their way to a receiver.
const PREFETCH: u16 = 1024;
/// How often a receiver that is leaving asks whether its queue is empty.
const BACKLOG_POLL: Duration = Duration::from_millis(20);
/// How often a message that the broker refuses is tried, as in Trax.
const TRIES: usize = 3;

#[derive(Clone)]
pub(super) struct Amqp {
    uri: AMQPUri,
    events: String,
    steps: String,
    /// For the types of message that Trax does not have.
    own: String,
    control: String,
    signer: Option<Signer>,
    accepts_unsigned: bool,
    patience: Duration,
    /// A broker that is short of memory or disk reads nothing more from a connection that has
    /// published, not even its close. So that one is kept, and no other is opened meanwhile.
    blocked: Arc<parking_lot::Mutex<Option<Arc<Connection>>>>,
}

fn blocked() -> LinkError {
    LinkError("RabbitMQ blocks publishers, since it is short of memory or disk".into())
}

struct Link {
    bus: Amqp,
    channel: Channel,
    /// Dropping it closes the channel.
    connection: Arc<Connection>,
}

fn now_seconds() -> i64 {
    Timestamp::now().millis() / 1000
}

impl Amqp {
    pub(super) fn new(url: &str, bus: &Bus) -> Result<Self, SetupError> {
        // The parser's own message may quote the password.
        let form = "write amqp://USER:PASSWORD@HOST:5672/VHOST, with the vhost `/` as %2f";
        let mut uri: AMQPUri = url.parse().map_err(|_| SetupError::setting("bus.amqp", form))?;
        // By the letter of its standard, `amqp://host/` names a vhost that RabbitMQ cannot have.
        if uri.vhost.is_empty() {
            uri.vhost = "/".into();
        }
        super::tls::prepare_for(url);
        let signer = match &bus.signing.key {
            Some(key) => Some(Signer::new(key).ok_or("it must have at least 32 bytes")),
            None if bus.signing.waived => None,
            None => Some(Err("RabbitMQ needs one; set it, or set bus.allow_unsigned")),
        };
        Ok(Self {
            uri,
            events: Topic::Events.channel(&bus.channel),
            steps: format!("{}.junctions", bus.channel),
            own: format!("{}.trackside", bus.channel),
            control: Topic::Control.channel(&bus.channel),
            signer: signer
                .transpose()
                .map_err(|why| SetupError::setting("bus.signing_key", why))?,
            accepts_unsigned: bus.signing.waived,
            patience: bus.patience(),
            blocked: Arc::default(),
        })
    }

    async fn ask<T>(&self, call: impl Future<Output = lapin::Result<T>>) -> Result<T, LinkError> {
        within(self.patience, async { call.await.map_err(LinkError::from) }).await
    }

    async fn open(&self) -> Result<Link, LinkError> {
        let properties = ConnectionProperties::default().with_connection_name("trackside".into());
        let connection = self.ask(Connection::connect_uri(self.uri.clone(), properties)).await?;
        let channel = self.ask(connection.create_channel()).await?;
        let link = Link { bus: self.clone(), channel, connection: Arc::new(connection) };
        for exchange in [&self.events, &self.steps, &self.own, &self.control] {
            link.declare(exchange).await?;
        }
        Ok(link)
    }

    fn exchange_for(&self, message: &Message) -> &str {
        match message {
            Message::Event(event) if event.kind.is_step() => &self.steps,
            Message::CancelRequested(_) | Message::OutcomesRequested => &self.control,
            Message::Event(event)
                if event.kind == EventType::Started || event.kind.is_outcome() =>
            {
                &self.events
            }
            _ => &self.own,
        }
    }

    fn verified<'a>(&self, delivery: &'a Delivery) -> Result<&'a [u8], &'static str> {
        let headers = delivery.properties.headers().as_ref();
        let header = match headers.and_then(|headers| headers.inner().get(SIGNATURE)) {
            Some(AMQPValue::LongString(text)) => Some(text.as_bytes()),
            Some(AMQPValue::ByteArray(bytes)) => Some(bytes.as_slice()),
            _ => None,
        };
        match (&self.signer, header) {
            (Some(signer), Some(header)) => {
                signer.verify(header, delivery.exchange.as_str(), &delivery.data, now_seconds())?;
            }
            _ if self.accepts_unsigned => {}
            _ => return Err("it has no signature"),
        }
        Ok(&delivery.data)
    }

    fn exchanges_of(&self, topic: Topic) -> Vec<&str> {
        match topic {
            Topic::Events => vec![&self.events, &self.steps, &self.own],
            Topic::Control => vec![&self.control],
        }
    }
}

impl Link {
    /// Returns the consumer of a queue that is this link's own.
    async fn subscribe(&self, topic: Topic) -> lapin::Result<Consumer> {
        let (channel, none) = (&self.channel, FieldTable::default);
        let own = QueueDeclareOptions { exclusive: true, auto_delete: true, ..Default::default() };
        let queue = channel.queue_declare("".into(), own, none()).await?.name().clone();
        for exchange in self.bus.exchanges_of(topic) {
            let options = QueueBindOptions::default();
            channel.queue_bind(queue.clone(), exchange.into(), "".into(), options, none()).await?;
        }
        channel.basic_qos(PREFETCH, Default::default()).await?;
        channel.basic_consume(queue, "".into(), BasicConsumeOptions::default(), none()).await
    }

    /// Returns once the consumer has been cancelled, and all that it was sent has been heard.
    async fn feed(&self, mut consumer: Consumer, listener: &dyn Listener) -> Result<(), LinkError> {
        let (mut received, mut acknowledged) = (0, 0);
        loop {
            // A lull is acknowledged too, or the broker's `consumer_timeout` would end this.
            let most_owed = match tokio::time::timeout(PING_INTERVAL, consumer.next()).await {
                Ok(Some(delivery)) => {
                    let delivery = delivery.map_err(LinkError::from)?;
                    listener.message(self.bus.verified(&delivery));
                    received = delivery.delivery_tag;
                    u64::from(PREFETCH / 8)
                }
                Ok(None) => return Ok(()),
                Err(_) => 0,
            };
            if received > acknowledged + most_owed {
                let all = BasicAckOptions { multiple: true };
                self.bus.ask(self.channel.basic_ack(received, all)).await?;
                acknowledged = received;
            }
        }
    }

    /// Lets no more into the consumer's queue, and cancels the consumer when that is empty.
    async fn unsubscribe(
        &self,
        topic: Topic,
        queue: ShortString,
        tag: ShortString,
    ) -> lapin::Result<()> {
        let (channel, none) = (&self.channel, FieldTable::default);
        for exchange in self.bus.exchanges_of(topic) {
            channel.queue_unbind(queue.clone(), exchange.into(), "".into(), none()).await?;
        }
        let only_ask = QueueDeclareOptions { passive: true, ..Default::default() };
        while channel.queue_declare(queue.clone(), only_ask, none()).await?.message_count() > 0 {
            tokio::time::sleep(BACKLOG_POLL).await;
        }
        channel.basic_cancel(tag, Default::default()).await
    }

    /// Also serves as a question that the broker must answer.
    async fn declare(&self, exchange: &str) -> Result<(), LinkError> {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        let (name, none) = (exchange.into(), FieldTable::default());
        self.bus.ask(self.channel.exchange_declare(name, ExchangeKind::Fanout, durable, none)).await
    }

    async fn put(&self, exchange: &str, body: &[u8]) -> lapin::Result<lapin::PublisherConfirm> {
        let mut properties =
            BasicProperties::default().with_content_type("application/json".into());
        if let Some(signer) = &self.bus.signer {
            let signature = signer.sign(exchange, body, now_seconds());
            let mut headers = FieldTable::default();
            headers.insert(SIGNATURE.into(), AMQPValue::LongString(signature.into()));
            properties = properties.with_headers(headers);
        }
        let options = Default::default();
        self.channel.basic_publish(exchange.into(), "".into(), options, body, properties).await
    }

    /// Sends all the chosen messages before it awaits a confirm. Returns those that were refused.
    async fn put_all(
        &self,
        batch: &[Message],
        chosen: Vec<usize>,
        from: &InstanceId,
    ) -> lapin::Result<Vec<usize>> {
        let mut confirms = Vec::with_capacity(chosen.len());
        for index in chosen {
            let (message, mut body) = (&batch[index], Vec::new());
            message.write(Wire::Bus, from, &mut body);
            let exchange = self.bus.exchange_for(message);
            confirms.push((index, self.put(exchange, &body).await?));
            if let Some(copy) = state_changed_copy(message, &body) {
                confirms.push((index, self.put(exchange, &copy).await?));
            }
        }
        let mut refused = Vec::new();
        for (index, confirm) in confirms {
            refused.extend(confirm.await?.is_nack().then_some(index));
        }
        refused.dedup();
        Ok(refused)
    }
}

/// Trax's `onTrainStateChanged` is fed by a second copy of each start and outcome.
fn state_changed_copy(message: &Message, body: &[u8]) -> Option<Vec<u8>> {
    message.event().filter(|event| event.kind == EventType::Started || event.kind.is_outcome())?;
    // `eventType` is written first.
    let rest = &body[body.iter().position(|&byte| byte == b',')?..];
    Some([br#"{"eventType":"StateChanged""#, rest].concat())
}

#[async_trait]
impl Destination for Amqp {
    fn name(&self) -> &'static str {
        "amqp"
    }

    async fn connect(&self) -> Result<Box<dyn Publisher>, LinkError> {
        let is_blocked = |it: &Arc<Connection>| it.status().connected() && it.status().blocked();
        self.blocked.lock().take_if(|it| !is_blocked(it));
        if self.blocked.lock().is_some() {
            return Err(blocked());
        }
        let link = self.open().await?;
        self.ask(link.channel.confirm_select(Default::default())).await?;
        Ok(Box::new(link))
    }
}

#[async_trait]
impl Publisher for Link {
    async fn publish(&mut self, batch: &[Message], from: &InstanceId) -> Result<Sent, LinkError> {
        let sent = async {
            if batch.is_empty() {
                self.declare(&self.bus.events).await?;
            }
            let mut refused: Vec<_> = (0..batch.len()).collect();
            for _ in 0..TRIES {
                refused = self.bus.ask(self.put_all(batch, refused, from)).await?;
            }
            Ok(Sent { refused, ..Sent::default() })
        };
        let sent = sent.await;
        if sent.is_err() && self.connection.status().blocked() {
            *self.bus.blocked.lock() = Some(self.connection.clone());
            return Err(blocked());
        }
        sent
    }
}

#[async_trait]
impl Transport for Amqp {
    async fn listen(&self, topic: Topic, listener: Arc<dyn Listener>) -> Result<(), LinkError> {
        let leaving = listener.leaving();
        let Some(link) = leaving.run_until_cancelled(self.open()).await.transpose()? else {
            return Ok(());
        };
        let consumer = self.ask(link.subscribe(topic)).await?;
        let (queue, tag) = (consumer.queue(), consumer.tag());
        let mut deliveries = pin!(link.feed(consumer, &*listener));
        let pulses = async {
            loop {
                listener.alive();
                tokio::time::sleep(PING_INTERVAL).await;
                link.declare(&self.events).await?;
            }
        };
        tokio::select! {
            ended = &mut deliveries => {
                return ended.and(Err(LinkError("RabbitMQ ended the subscription".into())));
            }
            failed = pulses => return failed,
            () = leaving.cancelled() => {}
        }
        let unsubscribed = link.unsubscribe(topic, queue, tag).map_err(LinkError::from);
        tokio::try_join!(unsubscribed, deliveries).map(|_| ())
    }
}
