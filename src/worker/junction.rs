//! The two events of a junction.

use std::sync::Arc;

use super::failure::valid_name;
use super::run::Counters;
use super::{Failure, Run};
use crate::event::{Event, EventType, Junction, Message, Text, Timestamp};

/// A junction that has begun. However it is left, its end is reported once.
pub(super) struct OpenJunction<'a> {
    run: &'a Run,
    name: Text,
    position: Option<u32>,
    started_at: Timestamp,
    has_ended: bool,
}

impl<'a> OpenJunction<'a> {
    pub(super) fn begin(run: &'a Run, name: &str) -> (Self, Arc<Event>) {
        let mut counters = run.0.counters.lock();
        // How many steps came before is not known in an attempt that another handle began.
        let position = counters.metadata_id.map(|_| counters.junctions);
        counters.junctions = counters.junctions.saturating_add(1);
        // The job has got over whatever cut an earlier junction short.
        counters.interrupted = None;
        let (name, started_at) = (valid_name(name), Timestamp::now());
        let open = Self { run, name, position, started_at, has_ended: false };
        let started = open.report(&mut counters, EventType::JunctionStarted, None);
        (open, started)
    }

    pub(super) fn end<T>(
        &mut self,
        mut result: Result<T, Failure>,
    ) -> (Result<T, Failure>, Arc<Event>) {
        self.has_ended = true;
        let (kind, exception) = match &mut result {
            Ok(_) => (EventType::JunctionCompleted, None),
            Err(_) if self.run.is_cancelled() => (EventType::JunctionCancelled, None),
            Err(failure) => {
                failure.junction.get_or_insert_with(|| self.name.clone());
                (EventType::JunctionFailed, Some(failure.exception.clone()))
            }
        };
        (result, self.report(&mut self.run.0.counters.lock(), kind, exception))
    }

    pub(super) fn interrupt(&mut self, exception: &str) -> Arc<Event> {
        self.run.0.counters.lock().interrupted.get_or_insert_with(|| self.name.clone());
        self.end::<()>(Err(Failure::named(exception, exception))).1
    }

    fn report(
        &self,
        counters: &mut Counters,
        kind: EventType,
        exception: Option<Text>,
    ) -> Arc<Event> {
        let mut event = self.run.event(counters, kind);
        let ended_at = (kind != EventType::JunctionStarted).then_some(event.timestamp);
        event.junction = Some(Box::new(Junction {
            position: self.position,
            kind: Some(JUNCTION_KIND.clone()),
            name: self.name.clone(),
            state: kind.step_state(),
            started_at: Some(self.started_at),
            ended_at,
            duration_ms: ended_at.map(|at| at.millis_since(self.started_at)),
            failure_exception: exception,
            ..Junction::default()
        }));
        let event = Arc::new(event);
        self.run.0.host.event_sink.send(Message::Event(event.clone()));
        event
    }
}

static JUNCTION_KIND: std::sync::LazyLock<Text> = std::sync::LazyLock::new(|| "Junction".into());

impl Drop for OpenJunction<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let ended = self.interrupt(if std::thread::panicking() { "Panic" } else { "Dropped" });
            self.run.spawn_hooks(ended);
        }
    }
}
