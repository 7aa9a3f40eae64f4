//! A stretch in which a run waits, and holds no lease.

use std::sync::Arc;
use std::time::Duration;

use super::Run;
use super::run::Counters;
use crate::event::read::shortened;
use crate::event::{Event, EventType, Message};

/// Hubs take no longer span.
const LONGEST: Duration = Duration::from_secs(365 * 86_400);

pub(super) fn seconds(span: Duration) -> f64 {
    span.clamp(Duration::from_millis(1), LONGEST).as_secs_f64()
}

/// Dropping the last of a run's waits resumes it.
pub(super) struct Wait<'a>(&'a Run);

impl<'a> Wait<'a> {
    pub(super) fn begin(run: &'a Run, reason: &str, up_to: Duration) -> Self {
        let mut counters = run.0.counters.lock();
        counters.waits += 1;
        if !counters.has_ended {
            run.0.host.event_sink.send(Message::Event(Arc::new(run.waiting(
                &mut counters,
                reason,
                up_to,
            ))));
        }
        Self(run)
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        let mut counters = self.0.0.counters.lock();
        counters.waits -= 1;
        if counters.waits == 0 && !counters.has_ended {
            self.0.0.host.event_sink.send(Message::Event(Arc::new(self.0.resumed(&mut counters))));
        }
    }
}

impl Run {
    pub(super) fn waiting(&self, counters: &mut Counters, reason: &str, up_to: Duration) -> Event {
        let event = self.event(counters, EventType::Waiting);
        Event { reason: Some(shortened(reason)), wait_seconds: Some(seconds(up_to)), ..event }
    }

    pub(super) fn resumed(&self, counters: &mut Counters) -> Event {
        Event {
            lease_seconds: Some(self.0.host.lease.as_secs_f64()),
            ..self.event(counters, EventType::Resumed)
        }
    }
}
