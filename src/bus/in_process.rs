//! A bus inside one process.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::{RwLock, RwLockWriteGuard};

use super::{Destination, LinkError, Listener, PING_INTERVAL, Publisher, Sent, Topic, Transport};
use crate::event::write::Wire;
use crate::event::{InstanceId, Message};

#[derive(Default)]
pub(super) struct InProcess {
    /// The lock is fair, so a flood of publishers cannot keep a listener from leaving.
    listeners: RwLock<HashMap<String, Vec<Weak<dyn Listener>>>>,
}

#[derive(Clone)]
pub(super) struct Channel {
    bus: Arc<InProcess>,
    name: String,
}

impl InProcess {
    pub(super) fn on_channel(self: &Arc<Self>, name: &str) -> Channel {
        Channel { bus: self.clone(), name: name.into() }
    }
}

#[async_trait]
impl Destination for Channel {
    fn name(&self) -> &'static str {
        "in-process"
    }

    async fn connect(&self) -> Result<Box<dyn Publisher>, LinkError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Publisher for Channel {
    async fn publish(&mut self, batch: &[Message], from: &InstanceId) -> Result<Sent, LinkError> {
        let (mut sent, mut bytes) = (Sent::default(), Vec::new());
        for message in batch {
            let topic = Topic::of(message);
            // Held while they hear, so that a listener which has left gets nothing more.
            let known = self.bus.listeners.read();
            let on_topic = known.get(&topic.channel(&self.name)).into_iter().flatten();
            let listeners: Vec<_> = on_topic.filter_map(Weak::upgrade).collect();
            sent.unheard |= listeners.is_empty() && topic == Topic::Events;
            bytes.clear();
            message.write(Wire::Bus, from, &mut bytes);
            listeners.iter().for_each(|listener| listener.message(Ok(&bytes)));
        }
        // Nothing above waits, and a flood must not keep the thread from renewing leases.
        tokio::task::yield_now().await;
        Ok(sent)
    }
}

#[async_trait]
impl Transport for Channel {
    async fn listen(&self, topic: Topic, listener: Arc<dyn Listener>) -> Result<(), LinkError> {
        let known = || {
            let all = self.bus.listeners.write();
            RwLockWriteGuard::map(all, |all| all.entry(topic.channel(&self.name)).or_default())
        };
        let (own, leaving) = (Arc::downgrade(&listener), listener.leaving());
        known().retain(|other| other.strong_count() > 0);
        known().push(own.clone());
        while !leaving.is_cancelled() {
            listener.alive();
            leaving.run_until_cancelled(tokio::time::sleep(PING_INTERVAL)).await;
        }
        known().retain(|other| !other.ptr_eq(&own));
        Ok(())
    }
}
