//! An attempt that will be tried again is `Retrying`, and only the last has an outcome.

use std::future::ready;
use std::time::Duration;

use serde_json::{Value, json};
use trackside::{Failure, Retry, Run};

use crate::support::{Tap, explode, pluck};

async fn sent_with_two_retries<Job>(job: impl FnMut(Run) -> Job) -> Vec<Value>
where
    Job: Future<Output = Result<(), Failure>>,
{
    let (mut tap, worker) = Tap::worker().await;
    let retry = Retry::times(2).after(Duration::from_millis(1));
    let result = worker.train("Job").run_with_retry(retry, job).await;
    let sent = tap.sent_by(worker).await;
    assert_eq!(result.is_ok(), sent.last().unwrap()["eventType"] == "Completed");
    sent
}

#[tokio::test]
async fn a_job_is_tried_until_it_works() {
    let job = |run: Run| ready(if run.attempt() < 2 { Err("busy".into()) } else { Ok(()) });
    let sent = sent_with_two_retries(job).await;
    assert_eq!(pluck(&sent, "eventType"), json!(["Started", "Retrying", "Started", "Completed"]));
    assert_eq!(pluck(&sent, "attempt"), json!([1, 1, 2, 2]));
    assert_eq!(pluck(&sent, "seq"), json!([1, 2, 3, 4]));
    assert_eq!(sent[1]["failureReason"], "busy");
    assert_ne!(sent[0]["metadataId"], sent[2]["metadataId"]);
}

#[tokio::test]
async fn the_last_attempt_s_error_fails_the_run() {
    let sent = sent_with_two_retries(|run| ready(Err(run.attempt().to_string().into()))).await;
    assert_eq!(pluck(&sent, "failureReason"), json!([null, "1", null, "2", null, "3"]));
    assert_eq!(sent[5]["eventType"], "Failed");
}

#[tokio::test]
async fn neither_a_permanent_failure_nor_a_panic_is_retried() {
    let permanent = sent_with_two_retries(|_| ready(Err(Failure::from("no").permanent()))).await;
    for sent in [permanent, sent_with_two_retries(|_| explode()).await] {
        assert_eq!(pluck(&sent, "eventType"), json!(["Started", "Failed"]));
    }
}
