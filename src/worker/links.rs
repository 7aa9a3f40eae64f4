//! The event sink of a worker that has its own links: to a bus, to a database, or to a hub's URL.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::{ShutdownReport, WorkerBuilder};
use crate::SetupError;
use crate::bus::receiver::{Inbox, Receiver};
use crate::bus::sender::{Route, Sender};
use crate::bus::{Destination, Topic};
use crate::event::read::ReadLimits;
use crate::event::{Event, InstanceId, Message, Text, Timestamp};
use crate::hook::{EventSink, Receipt};
#[cfg(feature = "record")]
use crate::record::{self, Store, Writer};

pub(super) struct Links {
    sender: Option<Arc<Sender>>,
    #[cfg(feature = "record")]
    writer: Option<Arc<Writer>>,
    cancellations: broadcast::Sender<Text>,
}

impl Links {
    /// Spawns the links' tasks, on the runtime that has been entered.
    pub(super) fn start(setup: &mut WorkerBuilder) -> Result<Arc<Self>, SetupError> {
        let own = InstanceId::random();
        let cancellations = broadcast::Sender::new(1024);
        let transport = setup.bus.as_ref().map(crate::Bus::open).transpose()?;
        let remote_hub = setup.remote_hub.take().transpose()?;
        let destination = transport.clone().map(|bus| bus as Arc<dyn Destination>).or(remote_hub);
        let sender = destination.map(|destination| {
            let sender = Sender::new(setup.queue);
            tokio::spawn(sender.clone().run(Route {
                destination,
                from: own.clone(),
                resends_outcomes: transport.is_some() && setup.database.is_none(),
                cancellations: cancellations.clone(),
            }));
            sender
        });
        if let Some(transport) = transport {
            let inbox =
                Arc::new(Control { cancellations: cancellations.clone(), sender: sender.clone() });
            let limits = ReadLimits::DEFAULT;
            let receiver = Receiver { own, limits, reception: Arc::default(), inbox };
            tokio::spawn(receiver.run(transport, Topic::Control));
        }
        Ok(Arc::new(Self {
            sender,
            #[cfg(feature = "record")]
            writer: setup.database.as_deref().map(Store::for_worker).transpose()?.map(|store| {
                let writer = Writer::new(store, setup.queue, false, cancellations.clone());
                tokio::spawn(writer.clone().run());
                writer
            }),
            cancellations,
        }))
    }

    #[cfg(feature = "cli")]
    pub(super) fn state(&self) -> crate::bus::sender::LinkState {
        self.sender.as_ref().map(|sender| sender.state()).unwrap_or_default()
    }

    pub(super) fn hurry(&self) {
        self.sender.iter().for_each(|sender| sender.hurry());
    }

    pub(super) async fn drained(&self) {
        if let Some(sender) = &self.sender {
            sender.drained().await;
        }
        #[cfg(feature = "record")]
        if let Some(writer) = &self.writer {
            writer.drained().await;
        }
    }

    /// Waits until hubs can know of the runs that have started so far.
    pub(super) async fn starts_sent(&self) {
        #[cfg(feature = "record")]
        if self.writer.is_some() {
            // Each has waited for its commit.
            return;
        }
        if let Some(sender) = &self.sender {
            sender.caught_up().await;
        }
    }

    pub(super) fn report(&self) -> ShutdownReport {
        let mut report = ShutdownReport { unsent: 0, unrecorded: 0, shed: 0 };
        if let Some(sender) = &self.sender {
            report.unsent = sender.unsent() as u64;
            report.shed += sender.status().shed.total();
        }
        #[cfg(feature = "record")]
        if let Some(writer) = &self.writer {
            report.unrecorded = writer.unwritten() as u64;
            report.shed += writer.status().shed.total();
        }
        report
    }

    fn publish(&self, message: Message) {
        if let Some(sender) = &self.sender {
            sender.send(message);
        }
    }
}

impl EventSink for Links {
    fn send(&self, message: Message) {
        #[cfg(feature = "record")]
        if let Some(writer) = &self.writer {
            writer.submit(message.clone(), record::Route::Own);
            if !message.is_worth_broadcasting_once_recorded() {
                return;
            }
        }
        self.publish(message);
    }

    #[cfg_attr(not(feature = "record"), allow(unused_variables))]
    fn commit(&self, event: &Arc<Event>) -> Option<Receipt> {
        #[cfg(feature = "record")]
        if let Some(writer) = &self.writer {
            return writer.commit(event.clone());
        }
        None
    }

    fn broadcast(&self, event: Arc<Event>, is_recorded: bool) {
        if let Some(event) = if is_recorded { event.once_recorded() } else { Some(event) } {
            self.publish(Message::Event(event));
        }
    }

    fn cancellations(&self) -> broadcast::Receiver<Text> {
        self.cancellations.subscribe()
    }
}

/// What hubs ask of a worker.
struct Control {
    cancellations: broadcast::Sender<Text>,
    sender: Option<Arc<Sender>>,
}

impl Inbox for Control {
    fn message(&self, message: Message, _from: Option<&str>) {
        match message {
            Message::CancelRequested(run) => drop(self.cancellations.send(run)),
            Message::OutcomesRequested => self.sender.iter().for_each(|it| it.resend_outcomes()),
            _ => {}
        }
    }

    /// A hub repeats a cancellation whenever a heartbeat names the run.
    fn gap(&self, _since: Timestamp) {}
}
