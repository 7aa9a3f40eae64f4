//! What publishers send about a run: retries, overlaps, waits and ids that are used again, from
//! clocks that disagree.

use std::sync::Arc;

use fastrand::Rng;

use crate::event::EventType::*;
use crate::event::{Attempt, Event, EventType, Message, Text, Timestamp};

pub(super) fn id(run: usize) -> Text {
    format!("run-{run}").into()
}

fn attempt(rng: &mut Rng) -> Vec<EventType> {
    let mut kinds = Vec::from_iter(rng.bool().then_some(Queued));
    kinds.push(Started);
    for _ in 0..rng.u8(..3) {
        kinds.extend(if rng.bool() { &[Waiting, Resumed][..] } else { &[Progress] });
    }
    // With no ending, the next attempt overlaps this one, or the run stays open.
    kinds.extend(
        rng.choice([Some(Completed), Some(Failed), Some(Cancelled), Some(Retrying), None])
            .flatten(),
    );
    kinds
}

pub(super) fn generate(run: usize, rng: &mut Rng) -> Vec<Event> {
    let (is_numbered, is_named, mut events) = (rng.bool(), rng.bool(), Vec::new());
    for number in 1..=rng.u32(1..4) {
        let (skew, tenant) = (rng.i64(-120_000..120_000), if rng.u8(..8) == 0 { "b" } else { "a" });
        for kind in attempt(rng) {
            let at = Timestamp::from_millis(1_800_000_000_000 + skew + events.len() as i64);
            events.push(Event {
                attempt: is_numbered.then_some(Attempt(number)),
                metadata_id: is_named.then_some(i64::from(number)),
                tags: kind.is_opening().then(|| [("tenant", tenant)].into_iter().collect()),
                progress: (kind == Progress).then(|| crate::Progress {
                    done: 1_u64.into(),
                    total: None,
                    message: None,
                }),
                ..Event::new(events.len().to_string().into(), kind, id(run), "Job".into(), at)
            });
        }
    }
    if rng.u8(..4) == 0 {
        let first = rng.usize(..events.len());
        let second = (first + rng.usize(1..4)).min(events.len() - 1);
        events.swap(first, second);
    }
    events
}

/// Outcomes of other runs, which push lesser messages out of a queue.
pub(super) fn flood(round: usize) -> Vec<Message> {
    let outcome = |index| {
        Event::new(
            "end".into(),
            Completed,
            format!("flood-{round}-{index}").into(),
            "Flood".into(),
            Timestamp::now(),
        )
    };
    (0..400).map(|index| Message::Event(Arc::new(outcome(index)))).collect()
}
