//! Runs whose loop belongs to a job framework, or to a plain thread.

use std::time::Duration;

use serde_json::json;
use trackside::{Hub, Worker};

use crate::support::{Mounted, Tap, pluck};

#[tokio::test]
async fn a_handle_gives_the_outcome_that_it_is_told_or_else_dropped() {
    let (mut tap, worker) = Tap::worker().await;
    let start = async || worker.train("Job").start().await.unwrap();
    start().await.complete("done").await;
    start().await.fail("no").await;
    start().await.cancel().await;
    drop(start().await);

    let mut sent = tap.sent_by(worker).await;
    sent.retain(|event| event["eventType"] != "Started");
    assert_eq!(pluck(&sent, "eventType"), json!(["Completed", "Failed", "Cancelled", "Failed"]));
    assert_eq!(pluck(&sent, "failureException"), json!([null, "Error", null, "Dropped"]));
}

#[tokio::test]
async fn a_framework_reports_its_own_retries() {
    let (mut tap, worker) = Tap::worker().await;
    let start = async |attempt| worker.train("Job").id("a").attempt(attempt).start().await.unwrap();
    start(1).await.will_retry("busy").await;
    start(2).await.complete(&()).await;

    let sent = tap.sent_by(worker).await;
    assert_eq!(pluck(&sent, "eventType"), json!(["Started", "Retrying", "Started", "Completed"]));
    assert_eq!(pluck(&sent, "attempt"), json!([1, 1, 2, 2]));
}

#[tokio::test]
async fn progress_after_the_outcome_is_not_sent() {
    let (mut tap, worker) = Tap::worker().await;
    let handle = worker.train("Job").start().await.unwrap();
    let run = handle.clone();
    handle.complete(&()).await;
    run.progress(1, None);
    assert_eq!(pluck(&tap.sent_by(worker).await, "eventType"), json!(["Started", "Completed"]));
}

#[tokio::test]
async fn a_plain_thread_needs_no_runtime() {
    let (mut tap, worker) = Tap::worker().await;
    let own = worker.clone();
    let thread = std::thread::spawn(move || {
        let run = own.train("Job").start_blocking().unwrap();
        let failure = run.junction("Parse", || "x".parse::<u8>()).unwrap_err();
        run.fail(failure);
        own.shutdown_blocking()
    });
    assert_eq!(thread.join().unwrap().unsent, 0);

    let sent = tap.sent_by(worker).await;
    assert_eq!(pluck(&sent[2..], "eventType"), json!(["JunctionFailed", "Failed"]));
    assert_eq!(sent[3]["failureJunction"], "Parse");
}

#[tokio::test]
async fn a_thread_that_panics_fails_its_run() {
    let (mut tap, worker) = Tap::worker().await;
    let planned = worker.train("Job");
    let thread = std::thread::spawn(move || {
        planned
            .start_blocking()
            .unwrap()
            .junction("Step", || -> Result<(), &str> { panic!("boom") })
    });
    thread.join().unwrap_err();

    let sent = tap.sent_by(worker).await;
    assert_eq!(pluck(&sent[2..], "eventType"), json!(["JunctionFailed", "Failed"]));
    assert_eq!([&sent[3]["failureException"], &sent[3]["failureJunction"]], ["Panic", "Step"]);
}

#[tokio::test]
async fn a_run_is_queued_suspended_and_resumed_by_different_handles_in_one_attempt() {
    let mounted = Mounted::start(Hub::builder()).await;
    let worker = Worker::builder().hub(&mounted.hub).build().unwrap();
    let shown = async || {
        let run = mounted.get("/v1/runs/a").await;
        json!([run["phase"], run["attempt"], run["waitReason"], run["waitSeconds"]])
    };
    let (plan, minute) = (|| worker.train("Job").id("a"), Duration::from_secs(60));
    plan().queued(minute).await.unwrap();
    assert_eq!(shown().await, json!(["Queued", 1, null, 60.0]));
    plan().start().await.unwrap().suspend("approval", minute * 2).await;
    assert_eq!(shown().await, json!(["Waiting", 1, "approval", 120.0]));
    let run = plan().resume().await.unwrap();
    assert_eq!(shown().await, json!(["Running", 1, null, null]));
    run.will_retry_after("busy", minute * 3).await;
    assert_eq!(shown().await, json!(["Retrying", 1, null, 180.0]));
}
