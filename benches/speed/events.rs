//! The events that are published. Each has its number at the end of its `eventId`.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::{Value, json};

pub const TRAIN: &str = "ImportOrders";
/// How many events [`lifecycle`] takes for one attempt.
pub const LIFECYCLE: u64 = 5;

pub fn number_in(message: &[u8]) -> Option<u64> {
    const KEY: &str = r#""eventId":""#;
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(KEY));
    let digits = message.get(FINDER.find(message)? + KEY.len()..)?.get(20..32)?;
    let mut bytes = [0; 8];
    hex::decode_to_slice(digits, &mut bytes[2..]).ok()?;
    Some(u64::from_be_bytes(bytes))
}

/// `rest` is further members, each after a comma.
pub fn event(number: u64, kind: &str, run: &str, train: &str, rest: &str) -> String {
    let now = jiff::Timestamp::now();
    format!(
        r#"{{"eventId":"{number:032x}","eventType":"{kind}","externalId":"{run}","trainName":"{train}","timestamp":"{now:.3}"{rest}}}"#
    )
}

/// The outcome of a run of its own. A subscriber gets about 350 bytes.
pub fn outcome(number: u64) -> String {
    let output = json!({ "rows": 312, "file": "orders/2026-03-01.csv", "warnings": [] });
    let rest = format!(
        r#","executor":"importer","tags":{{"tenant":"acme"}},"output":{}"#,
        Value::from(output.to_string())
    );
    event(number, "Completed", &run_id(number), TRAIN, &rest)
}

/// Scattered, as UUIDs are, since ids in order would flatter an index.
pub fn run_id(index: u64) -> String {
    format!("order-{:016x}", index.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// The runs take turns. Each goes through its whole life, and then through the next attempt.
pub fn lifecycle(number: u64, runs: u64) -> String {
    let turn = number / runs;
    let (kind, details) = match turn % LIFECYCLE {
        0 => ("Started", r#""executor":"importer""#),
        1 => ("JunctionStarted", r#""junction":{"position":0,"name":"Read"}"#),
        2 => ("Progress", r#""progress":{"done":3,"total":10}"#),
        3 => ("JunctionCompleted", r#""junction":{"position":0,"name":"Read","durationMs":4}"#),
        _ => ("Completed", r#""executor":"importer","output":"{\"rows\":312}""#),
    };
    let attempt = turn / LIFECYCLE + 1;
    let rest = format!(r#","attempt":{attempt},"tags":{{"tenant":"acme"}},{details}"#);
    event(number, kind, &run_id(number % runs), TRAIN, &rest)
}
