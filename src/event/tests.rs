//! Seeded properties of how events are read.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Timestamp;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(cases) }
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
            delivered.as_object_mut().unwrap().remove("phase");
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
