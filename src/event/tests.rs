//! Seeded properties of how events are read, and of how they move a run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Timestamp;

fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(cases) }
}

mod course {
    use super::*;
    use crate::event::course::{Course, Phase, Placement};
    use crate::event::{Event, EventType, EventType::*};

    const OUTCOMES: &[EventType] = &[Completed, Failed, Cancelled];

    fn event(kind: EventType, millis: i64) -> Event {
        let (id, at) = (millis.to_string().into(), Timestamp::from_millis(millis));
        Event::new(id, kind, "run".into(), "Job".into(), at)
    }

    /// Places an event as the record does, with the course stored in between.
    fn place(stored: &mut Option<Course>, mut event: Event) -> Result<Placement, TestCaseError> {
        let Some(before) = stored.take() else {
            *stored = Some(Course::begin(&mut event));
            return Ok(Placement::Opens);
        };
        let mut after: Course = serde_json::from_value(json!(before))?;
        let placement = after.place(&mut event);
        if placement == Placement::Opens {
            prop_assert!(after.attempt > before.attempt);
        } else {
            prop_assert_eq!(after.attempt, before.attempt);
            prop_assert!(after.phase != Phase::Running || before.phase == Phase::Running);
            let is_open = |phase: Phase| phase.state() == crate::TrainState::InProgress;
            prop_assert!(!is_open(after.phase) || is_open(before.phase));
            if let Phase::Ended(_) = before.phase {
                prop_assert_eq!(after.phase, before.phase);
                prop_assert!(!placement.is_news() || event.kind.is_step());
            }
        }
        if placement.is_news() {
            prop_assert_eq!((event.attempt(), event.state), (after.attempt, after.phase.state()));
        }
        *stored = Some(after);
        Ok(placement)
    }

    fn verdict(course: &Option<Course>) -> Option<Event> {
        let at = Timestamp::from_millis(1_000_000);
        course.as_ref().map(|course| course.verdict("run".into(), "Job".into(), true, at))
    }

    /// What a worker sends for a run that ends in its last attempt.
    fn history(attempts: u32, outcome: EventType) -> Vec<Event> {
        let of_attempt = |attempt| {
            let last = if attempt == attempts { outcome } else { Retrying };
            [Started, JunctionStarted, Progress, JunctionFailed, last].map(|kind| (attempt, kind))
        };
        let stamp = |((attempt, kind), millis)| Event {
            attempt: Some(attempt),
            metadata_id: Some(1000 + i64::from(attempt)),
            ..event(kind, millis)
        };
        (1..=attempts).flat_map(of_attempt).zip(0..).map(stamp).collect()
    }

    fn any_event() -> impl Strategy<Value = Event> {
        let kind =
            select([&[Started, Started, Progress, Retrying, JunctionStarted], OUTCOMES].concat());
        let ids = (prop::option::of(1..4_u32), prop::option::of(1..4_i64));
        (kind, 0..200_000_i64, ids, prop::option::weighted(0.2, "[ab]")).prop_map(
            |(kind, millis, (attempt, metadata_id), tenant)| {
                let tags =
                    tenant.map(|tenant| std::sync::Arc::new([("tenant".into(), tenant)].into()));
                Event { attempt, metadata_id, tags, ..event(kind, millis) }
            },
        )
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn no_events_move_a_run_backwards(
            events in prop::collection::vec(prop::option::weighted(0.9, any_event()), 1..24),
        ) {
            let mut course = None;
            for event in events {
                if let Some(event) = event.or_else(|| verdict(&course)) {
                    place(&mut course, event)?;
                }
            }
        }

        /// Any of the events may be lost, repeated or late, and a hub may give the run up.
        #[test]
        fn a_worker_s_outcome_is_news_once_and_has_the_last_word(
            attempts in 1..12_u32,
            outcome in select(OUTCOMES),
            arrivals in prop::collection::vec(prop::option::weighted(0.9, any::<Index>()), 0..30),
            outcome_arrives in any::<Index>(),
        ) {
            let sent = history(attempts, outcome);
            let mut arrivals: Vec<_> = arrivals.iter().map(|it| it.map(|it| it.get(&sent))).collect();
            arrivals.insert(outcome_arrives.index(arrivals.len() + 1), sent.last());
            let (mut course, mut told, mut starts) = (None, 0, std::collections::HashSet::new());
            for arrival in arrivals {
                let Some(event) = arrival.cloned().or_else(|| verdict(&course)) else { continue };
                // A second start would open an attempt, so hubs drop a resent one by its id first.
                if event.kind == Started && !starts.insert(event.id.clone()) {
                    continue;
                }
                let is_true_outcome = event.kind.is_outcome() && !event.presumed;
                told += usize::from(place(&mut course, event)?.is_news() && is_true_outcome);
            }
            let course = course.unwrap();
            prop_assert_eq!((told, course.attempt, course.phase), (1, attempts, Phase::Ended(outcome.state())));
        }

        #[test]
        fn a_publisher_that_uses_an_id_again_opens_the_next_attempt(
            endings in prop::collection::vec(select([OUTCOMES, &[Retrying]].concat()), 1..12),
        ) {
            let mut course = None;
            for (attempt, ending) in (1..).zip(endings) {
                prop_assert_eq!(place(&mut course, event(Started, attempt * 2))?, Placement::Opens);
                prop_assert!(place(&mut course, event(ending, attempt * 2 + 1))?.is_news());
                prop_assert_eq!(i64::from(course.as_ref().unwrap().attempt), attempt);
            }
        }
    }
}

mod read {
    use super::*;
    use crate::event::read::{Identity, ReadLimits, Source, read_batch, read_message, read_stored};
    use crate::event::write::Wire;
    use crate::event::{InstanceId, Json, Message};

    fn read(bytes: &[u8], source: Source, limits: &ReadLimits) -> Result<Message, String> {
        let received = read_message(bytes, source, limits, Timestamp::default());
        received.map(|received| received.message.unwrap()).map_err(|error| error.0)
    }

    /// Rich in the characters that matter to a JSON scanner.
    fn text() -> impl Strategy<Value = String> {
        r#"[a "\\\n{}\[\],:é😀]{1,8}"#
    }

    fn value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![any::<i64>().prop_map(Value::from), text().prop_map(Value::from)];
        leaf.prop_recursive(5, 24, 3, |inner| {
            let members =
                prop::collection::vec((prop_oneof!["secret", text()], inner.clone()), 0..3);
            prop_oneof![
                prop::collection::vec(inner, 0..3).prop_map(Value::from),
                members.prop_map(Value::from_iter),
            ]
        })
    }

    fn published() -> impl Strategy<Value = Value> {
        let kind = select(&["Started", "Progress", "Retrying", "Completed", "Failed"][..]);
        (kind, [text(), text(), text()], 1..9_u32, value()).prop_map(|(kind, [a, b, c], n, output)| {
            json!({
                "eventType": kind, "eventId": c, "externalId": a, "trainName": b, "parentId": c,
                "attempt": n, "seq": n, "tags": { &a: b }, "failureReason": c, "output": output,
                "progress": { "done": n, "message": a }, "timestamp": "2026-03-01T09:30:00.125Z",
            })
        })
    }

    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    fn redact(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(redact),
            Value::Object(members) => {
                members.values_mut().for_each(redact);
                members.entry("secret").and_modify(|it| *it = json!({ "_redacted": true }));
            }
            _ => {}
        }
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn what_is_published_survives_the_bus_and_the_record(sent in published()) {
            let (limits, mut on_bus) = (ReadLimits::DEFAULT, Vec::new());
            let posted = read(format!("{sent:#}").as_bytes(), Source::Http, &limits).unwrap();
            posted.write(Wire::Bus, &InstanceId::random(), &mut on_bus);
            let heard = read(&on_bus, Source::Bus, &limits).unwrap();
            let delivered = read_stored(&heard.event().unwrap().to_json())?.to_json();
            prop_assert!(!delivered.contains('\n'));
            let mut delivered: Value = serde_json::from_str(&delivered)?;
            prop_assert!(delivered.as_object_mut().unwrap().remove("trainState").is_some());
            prop_assert_eq!(delivered, sent);
        }

        #[test]
        fn every_form_of_a_batch_is_read_alike_and_a_bad_event_is_named(
            mut events in prop::collection::vec(published(), 1..4),
            bad in any::<Index>(),
        ) {
            let forms = |events: &[Value]| {
                let lines: String = events.iter().map(|event| format!("{event}\r\n")).collect();
                [format!("\u{feff}{:#}", json!(events)), lines].map(|body| {
                    let batch = read_batch(body.as_bytes(), &ReadLimits::DEFAULT, Timestamp::default());
                    batch.map(|all| all.iter().map(|(it, _)| it.event().unwrap().to_json()).collect::<Vec<_>>())
                })
            };
            let [array, lines] = forms(&events).map(Result::unwrap);
            prop_assert_eq!((array.len(), &array), (events.len(), &lines));
            let number = bad.index(events.len()) + 1;
            events[number - 1]["attempt"] = json!("one");
            let [array, lines] = forms(&events).map(|read| read.unwrap_err().0);
            prop_assert!(array.contains(&format!("event {number}: `attempt`")), "{}", array);
            prop_assert!(lines.starts_with(&format!("line {number}, event {number}:")), "{}", lines);
        }

        #[test]
        fn an_output_is_measured_exactly(sent in published()) {
            let (bytes, levels) = (sent["output"].to_string().len(), depth(&sent["output"]));
            let output_under = |output, nesting| {
                let limits = ReadLimits { output, nesting, ..ReadLimits::DEFAULT };
                let message = read(format!("{sent:#}").as_bytes(), Source::Http, &limits);
                message.map(|it| it.event().unwrap().output_json().unwrap().to_owned())
            };
            prop_assert_eq!(output_under(bytes, levels), Ok(sent["output"].to_string()));
            prop_assert!(output_under(bytes - 1, 100).unwrap().starts_with(r#"{"_truncated":true"#), "not capped");
            if levels > 0 {
                prop_assert!(output_under(bytes, levels - 1).unwrap_err().contains("limits.nesting"));
            }
        }

        #[test]
        fn redaction_hides_the_named_members_and_nothing_else(mut value in value()) {
            let redacted = Json::of(&value)?.redacted(&|key| key == "secret")?;
            redact(&mut value);
            prop_assert_eq!(redacted.get(), value.to_string());
        }
    }

    /// Records hold these keys. The number is the first eight bytes of SHA-256("run\0event").
    #[test]
    fn an_event_s_identity_never_changes() {
        assert_eq!(Identity::of("run", "event").key.cast_unsigned(), 0x17a5_47ea_9cc8_ee55);
    }
}

#[test]
fn a_cursor_s_stamp_has_no_sign() {
    use super::cursor::After;
    assert!("112-00000000abcd".parse::<After>().is_ok());
    assert!("112--0000000abcd".parse::<After>().is_err());
}
