//! One suite for every bus. Run it with `node tests/support/with-services.js cargo test`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{broadcast, mpsc};

use super::receiver::{Inbox, Receiver, Reception};
use super::sender::{Route, Sender};
use super::{Bus, Listener, Topic};
use crate::event::read::ReadLimits;
use crate::event::write::Wire;
use crate::event::{Event, EventType, InstanceId, Json, Message, Timestamp};
use crate::queue::Capacity;

const PATIENCE: Duration = Duration::from_secs(60);

impl Inbox for mpsc::UnboundedSender<Message> {
    fn message(&self, message: Message, _: Option<&str>) {
        // Only RabbitMQ carries Trax's copies.
        if !message.event().is_some_and(|event| event.copy) {
            let _ = self.send(message);
        }
    }

    fn gap(&self, _: crate::event::Timestamp) {}
}

fn receiver() -> (Receiver, mpsc::UnboundedReceiver<Message>) {
    let (inbox, heard) = mpsc::unbounded_channel();
    let (own, limits) = (InstanceId::random(), ReadLimits::DEFAULT);
    (Receiver { own, limits, reception: Arc::default(), inbox: Arc::new(inbox) }, heard)
}

fn sender(bus: &Bus, from: InstanceId) -> Arc<Sender> {
    let sender = Sender::new(Capacity { items: 8192, bytes: 16 << 20 });
    let (destination, cancellations) = (bus.open().unwrap(), broadcast::Sender::new(1));
    let route = Route { destination, from, resends_outcomes: true, cancellations };
    tokio::spawn(sender.clone().run(route));
    sender
}

async fn subscribed(reception: &Reception) {
    while reception.hearing().is_none() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

struct Host {
    sender: Arc<Sender>,
    reception: Arc<Reception>,
    heard: mpsc::UnboundedReceiver<Message>,
}

impl Host {
    async fn join(bus: &Bus, topic: Topic) -> Self {
        let (receiver, heard) = receiver();
        let (sender, reception) = (sender(bus, receiver.own.clone()), receiver.reception.clone());
        tokio::spawn(receiver.run(bus.open().unwrap(), topic));
        subscribed(&reception).await;
        Self { sender, reception, heard }
    }

    /// Returns once the bus has the message, so that later ones come after it.
    async fn say(&self, message: Message) {
        self.sender.send(message);
        self.sender.drained().await;
    }

    async fn expect(&mut self, message: &Message) {
        assert_eq!(text(&self.heard.recv().await.unwrap()), text(message));
    }
}

fn text(message: &Message) -> String {
    static FROM: std::sync::LazyLock<InstanceId> = std::sync::LazyLock::new(InstanceId::random);
    let mut out = Vec::new();
    message.write(Wire::Http, &FROM, &mut out);
    String::from_utf8(out).unwrap()
}

fn event(kind: EventType, run: &str, output: Option<&str>) -> Message {
    let event = Event::new(run.into(), kind, run.into(), "Job".into(), Timestamp::now());
    let output = output.map(|json| Json::parse(json).unwrap());
    Message::Event(Arc::new(Event { output, ..event }))
}

fn start(run: &str) -> Message {
    event(EventType::Started, run, None)
}

async fn every_listener_gets_each_message_once_and_in_order(bus: Bus) {
    let mut hubs = [Host::join(&bus, Topic::Events).await, Host::join(&bus, Topic::Events).await];
    let worker = sender(&bus, InstanceId::random());
    // More than a batch and than RabbitMQ's prefetch, across both of its exchanges.
    let kinds = [EventType::Started, EventType::JunctionStarted, EventType::Retrying];
    let sent: Vec<_> = (0..1200).map(|n| event(kinds[n % 3], &n.to_string(), None)).collect();
    sent.iter().for_each(|message| worker.send(message.clone()));
    for hub in &mut hubs {
        for message in &sent {
            hub.expect(message).await;
        }
        assert_eq!(hub.reception.unreadable.load(Relaxed), 0);
    }
}

async fn outputs_cross_unchanged(bus: Bus) {
    let (mut hub, worker) =
        (Host::join(&bus, Topic::Events).await, sender(&bus, InstanceId::random()));
    let largest = format!("\"{}\"", "é".repeat(ReadLimits::DEFAULT.output / 2 - 1));
    for output in [r#"{"z":0.10000000000000000001,"a":"\"\n"}"#, r#""{\"a\":1}""#, &largest] {
        let outcome = event(EventType::Completed, "run", Some(output));
        worker.send(outcome.clone());
        hub.expect(&outcome).await;
    }
}

async fn a_host_hears_its_replica_and_not_itself(bus: Bus) {
    let mut one = Host::join(&bus, Topic::Events).await;
    let mut other = Host::join(&bus, Topic::Events).await;
    let (first, second) = (start("first"), start("second"));
    one.say(first.clone()).await;
    other.expect(&first).await;
    other.say(second.clone()).await;
    one.expect(&second).await;
}

async fn workers_hear_only_cancellations_and_hubs_all_the_rest(bus: Bus) {
    let mut worker = Host::join(&bus, Topic::Control).await;
    let mut hub = Host::join(&bus, Topic::Events).await;
    let third = sender(&bus, InstanceId::random());
    let (before, cancel, after) = (start("a"), Message::CancelRequested("a".into()), start("b"));
    [&before, &cancel, &after].into_iter().for_each(|message| third.send(message.clone()));
    worker.expect(&cancel).await;
    hub.expect(&before).await;
    hub.expect(&after).await;
    let heartbeat =
        Message::Heartbeat { runs: ["a".into(), "b".into()].into(), lease_seconds: Some(9.0) };
    third.send(heartbeat.clone());
    hub.expect(&heartbeat).await;
}

async fn channels_keep_to_themselves(bus: Bus) {
    let other_channel = bus.clone().channel(format!("{}-other", bus.channel));
    let mut hub = Host::join(&bus, Topic::Events).await;
    Host::join(&other_channel, Topic::Events).await.say(start("theirs")).await;
    let ours = start("ours");
    sender(&bus, InstanceId::random()).send(ours.clone());
    hub.expect(&ours).await;
}

async fn an_outcome_that_nobody_heard_is_sent_again(bus: Bus) {
    let worker = Host::join(&bus, Topic::Control).await;
    let outcome = event(EventType::Completed, "run", Some("1"));
    worker.say(start("run")).await;
    worker.say(outcome.clone()).await;
    let mut hub = Host::join(&bus, Topic::Events).await;
    // The worker asks with an empty heartbeat whether anyone listens.
    let mut heard = hub.heard.recv().await.unwrap();
    while heard.event().is_none() {
        heard = hub.heard.recv().await.unwrap();
    }
    assert_eq!(text(&heard), text(&outcome));
}

/// Stands still now and then, as a hub on a busy machine does.
struct SlowInbox(mpsc::UnboundedSender<Message>);

impl Inbox for SlowInbox {
    fn message(&self, message: Message, _: Option<&str>) {
        if message.event().is_some_and(|event| event.external_id().ends_with("00")) {
            std::thread::sleep(Duration::from_millis(60));
        }
        self.0.message(message, None);
    }

    fn gap(&self, _: crate::event::Timestamp) {}
}

async fn a_receiver_that_is_behind_hears_its_backlog_before_it_leaves(bus: Bus) {
    const BACKLOG: usize = 1500; // More than RabbitMQ's prefetch.
    let (inbox, heard) = mpsc::unbounded_channel();
    let receiver = Receiver { inbox: Arc::new(SlowInbox(inbox)), ..receiver().0 };
    let (reception, transport) = (receiver.reception.clone(), bus.open().unwrap());
    // On threads of its own: it must slow neither the sender nor its own time limit.
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap();
        runtime.block_on(receiver.run(transport, Topic::Events));
    });
    subscribed(&reception).await;
    let worker = sender(&bus, InstanceId::random());
    (0..BACKLOG).for_each(|n| worker.send(event(EventType::Retrying, &n.to_string(), None)));
    worker.drained().await;
    reception.leave().await;
    assert_eq!(heard.len(), BACKLOG);
}

#[cfg(any(feature = "redis", feature = "amqp"))]
fn service(variable: &str) -> String {
    let advice = "run `node tests/support/with-services.js cargo test`";
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; {advice}"))
}

macro_rules! cases {
    ($bus:expr, $($case:ident),*) => {$(
        #[tokio::test]
        async fn $case() {
            let bus = $bus.channel(uuid::Uuid::new_v4().to_string());
            tokio::time::timeout(super::PATIENCE, super::$case(bus)).await.unwrap();
        }
    )*};
}

macro_rules! suite {
    ($bus:expr $(, $only_here:ident)*) => {
        cases!(
            $bus,
            every_listener_gets_each_message_once_and_in_order,
            outputs_cross_unchanged,
            a_host_hears_its_replica_and_not_itself,
            workers_hear_only_cancellations_and_hubs_all_the_rest,
            channels_keep_to_themselves,
            a_receiver_that_is_behind_hears_its_backlog_before_it_leaves
            $(, $only_here)*
        );
    };
}

mod in_process {
    suite!(super::Bus::in_process(), an_outcome_that_nobody_heard_is_sent_again);
}

#[cfg(feature = "redis")]
mod redis {
    use super::{Bus, service};

    suite!(Bus::redis(service("TRACKSIDE_TEST_REDIS")), an_outcome_that_nobody_heard_is_sent_again);
}

/// A fanout exchange does not tell a publisher whether anyone listened.
#[cfg(feature = "amqp")]
mod amqp {
    use super::{Bus, service};

    suite!(Bus::amqp(service("TRACKSIDE_TEST_AMQP")).signing_key([7; 32]));
}

#[test]
fn a_sender_in_a_hurry_gives_up_steps_if_they_are_many_and_counts_them() {
    for (steps, unsent, shed) in [(10, 12, 0), (1000, 2, 1000)] {
        let sender = Sender::new(Capacity { items: 8192, bytes: 16 << 20 });
        sender.send(start("run"));
        (0..steps).for_each(|_| sender.send(event(EventType::JunctionStarted, "run", None)));
        sender.send(event(EventType::Completed, "run", None));
        sender.hurry();
        assert_eq!((sender.unsent(), sender.status().shed.step), (unsent, shed));
    }
}

#[test]
fn a_receiver_counts_what_it_cannot_read_and_delivers_what_has_no_instance_id() {
    let (receiver, mut heard) = receiver();
    receiver.message(Ok(b"{"));
    receiver.message(Err("it has no signature"));
    receiver.message(Ok(br#"{"eventType":"Started","externalId":"a","trainName":"Job"}"#));
    assert_eq!(receiver.reception.unreadable.load(Relaxed), 2);
    assert_eq!(heard.try_recv().unwrap().event().unwrap().external_id(), "a");
    assert!(heard.is_empty());
}
