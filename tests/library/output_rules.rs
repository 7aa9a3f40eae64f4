//! What leaves a worker of a run's input and output.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use trackside::WorkerBuilder;

use crate::support::Tap;

/// The output as it was sent, which the input must equal. The caller's own value is untouched.
async fn sent_of<T>(setup: impl FnOnce(WorkerBuilder) -> WorkerBuilder, value: T) -> Value
where
    T: Serialize + PartialEq + std::fmt::Debug,
{
    let (mut tap, worker) = Tap::worker_with(setup).await;
    let value = &value;
    let returned = worker.train("Job").input(&value).run(|_| async { Ok(value) }).await;
    assert_eq!(returned.unwrap(), value);
    let sent = tap.sent_by(worker).await;
    assert_eq!(sent[1]["eventType"], "Completed");
    let output = serde_json::from_str(sent[1]["output"].as_str().unwrap_or("null")).unwrap();
    assert_eq!(sent[0]["input"], output);
    output
}

#[tokio::test]
async fn a_redacted_field_is_hidden_at_any_depth_and_in_any_case() {
    let value = json!({ "PASSWORD": "a", "users": [{ "password": [1], "name": "password" }] });
    let hidden = json!({ "_redacted": true });
    assert_eq!(
        sent_of(|it| it.redact("Password"), value).await,
        json!({ "PASSWORD": hidden, "users": [{ "password": hidden, "name": "password" }] })
    );
}

#[tokio::test]
async fn only_an_excluded_train_loses_its_output() {
    assert_eq!(sent_of(|it| it.exclude_output("Job"), 1).await, Value::Null);
    assert_eq!(sent_of(|it| it.exclude_output("Other"), 1).await, 1);
}

#[tokio::test]
async fn an_output_over_the_cap_becomes_a_marker() {
    assert_eq!(sent_of(|it| it.max_output_bytes(5), "abc").await, "abc");
    let marker = json!({ "_truncated": true, "_maxBytes": 5 });
    assert_eq!(sent_of(|it| it.max_output_bytes(5), "abcd").await, marker);
}

#[tokio::test]
async fn the_cap_applies_to_what_redaction_leaves() {
    let value = json!({ "key": "x".repeat(100) });
    let sent = sent_of(|it| it.max_output_bytes(50).redact("key"), value).await;
    assert_eq!(sent, json!({ "key": { "_redacted": true } }));
}

#[tokio::test]
async fn a_value_that_cannot_be_sent_becomes_a_marker_and_the_run_completes() {
    let keyed_by_pairs = HashMap::from([((1, 2), 3)]);
    assert_eq!(sent_of(|it| it, keyed_by_pairs).await["_unserializable"], true);
    let nested = |levels| (0..levels).fold(json!(0), |inner, _| json!([inner]));
    assert_eq!(sent_of(|it| it, nested(100)).await, nested(100));
    assert_eq!(sent_of(|it| it, nested(101)).await["_unserializable"], true);
}
