//! Every way out of a run gives exactly one outcome.

use std::future::ready;

use serde_json::json;
use tokio::sync::Notify;
use trackside::{Failure, RunError};

use crate::support::{Tap, drop_at, explode, hang, pluck, succeed};

#[tokio::test]
async fn a_value_completes_the_run_and_is_returned() {
    let (mut tap, worker) =
        Tap::worker_with(|it| it.executor("billing").host_environment("test")).await;
    let job = worker.train("Sum").id("sum-1").tag("tenant", "acme").run(|run| async move {
        let sum = run.junction("Add", ready("12".parse::<u32>())).await?;
        run.progress_with_message(1, 2, "half");
        Ok(sum)
    });
    assert_eq!(tokio::spawn(job).await.unwrap().unwrap(), 12);

    let sent = tap.sent_by(worker).await;
    let types = ["Started", "JunctionStarted", "JunctionCompleted", "Progress", "Completed"];
    assert_eq!(pluck(&sent, "eventType"), json!(types));
    assert_eq!(pluck(&sent, "seq"), json!([1, 2, 3, null, 4]));
    assert!(sent.iter().all(|it| it["externalId"] == "sum-1" && it["tags"]["tenant"] == "acme"));
    assert_eq!(sent[3]["progress"], json!({ "done": 1, "total": 2, "message": "half" }));
    assert_eq!(sent[4]["output"], "12");
    assert_eq!([&sent[4]["executor"], &sent[4]["hostEnvironment"]], ["billing", "test"]);
}

#[tokio::test]
async fn an_error_fails_the_run_in_its_innermost_junction_and_is_returned() {
    let (mut tap, worker) = Tap::worker().await;
    let result = worker.run("Job", |run| async move {
        run.junction("Outer", run.junction("Inner", ready("x".parse::<u32>()))).await
    });
    let Err(RunError::Failed(error)) = result.await else { panic!("it did not fail") };
    assert!(error.is::<std::num::ParseIntError>());

    let sent = tap.sent_by(worker).await;
    assert_eq!(
        pluck(&sent[3..], "eventType"),
        json!(["JunctionFailed", "JunctionFailed", "Failed"])
    );
    assert_eq!(sent[5]["failureJunction"], "Inner");
    assert_eq!(sent[5]["failureException"], "ParseIntError");
    assert_eq!(sent[5]["failureReason"], error.to_string());
}

#[tokio::test]
async fn a_failure_is_named_for_its_error_unless_it_is_given_a_name() {
    let (mut tap, worker) = Tap::worker().await;
    let io = std::io::Error::other("disk");
    for failure in
        [io.into(), "text".into(), anyhow::anyhow!("any").into(), Failure::named("Quota", "over")]
    {
        worker.run("Job", |_| ready(Err::<(), _>(failure))).await.unwrap_err();
    }
    let mut sent = tap.sent_by(worker).await;
    sent.retain(|event| event["eventType"] == "Failed");
    assert_eq!(pluck(&sent, "failureException"), json!(["IoError", "Error", "Error", "Quota"]));
    assert_eq!(pluck(&sent, "failureReason"), json!(["disk", "text", "any", "over"]));
}

#[tokio::test]
async fn a_panic_fails_the_run_and_goes_no_further() {
    let (mut tap, worker) = Tap::worker().await;
    let result =
        worker.run("Job", |run| async move { run.junction("Step", explode()).await }).await;
    assert!(matches!(result, Err(RunError::Panicked(message)) if message == "boom"));

    let sent = tap.sent_by(worker).await;
    assert_eq!(pluck(&sent[2..], "eventType"), json!(["JunctionFailed", "Failed"]));
    assert_eq!([&sent[3]["failureException"], &sent[3]["failureJunction"]], ["Panic", "Step"]);
}

#[tokio::test]
async fn a_junction_that_the_job_gave_up_on_is_not_blamed_for_a_later_panic() {
    let (mut tap, worker) = Tap::worker().await;
    let result = worker.run("Job", |run| async move {
        let inside = Notify::new();
        drop_at(&inside, run.junction("Slow", hang(&inside))).await;
        run.junction("Fallback", explode()).await
    });
    result.await.unwrap_err();
    assert_eq!(tap.sent_by(worker).await.pop().unwrap()["failureJunction"], "Fallback");
}

#[tokio::test]
async fn a_dropped_future_fails_the_run() {
    let ((mut tap, worker), inside) = (Tap::worker().await, &Notify::new());
    let job = worker.run("Job", |run| async move { run.junction("Step", hang(inside)).await });
    drop_at(inside, job).await;

    let sent = tap.sent_by(worker).await;
    assert_eq!(pluck(&sent[2..], "eventType"), json!(["JunctionFailed", "Failed"]));
    assert_eq!([&sent[3]["failureException"], &sent[3]["failureJunction"]], ["Dropped", "Step"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn runs_that_are_aborted_at_any_point_end_once() {
    let (mut tap, worker) = Tap::worker().await;
    for round in 0..300 {
        let task = tokio::spawn(worker.train("Job").run(|run| async move {
            tokio::task::yield_now().await;
            run.junction("Step", succeed()).await
        }));
        for _ in 0..round % 5 {
            std::thread::yield_now();
        }
        if round > 0 {
            task.abort();
        }
        let _ = task.await;
    }
    let sent = tap.sent_by(worker).await;
    let runs_with = |types: &[&str]| {
        let chosen = sent.iter().filter(|event| types.iter().any(|it| event["eventType"] == *it));
        chosen.map(|event| &event["externalId"]).collect::<Vec<_>>()
    };
    assert!(!runs_with(&["Started"]).is_empty());
    assert_eq!(runs_with(&["Completed", "Failed", "Cancelled"]), runs_with(&["Started"]));
}

#[tokio::test]
async fn a_run_that_no_hub_would_take_is_not_started() {
    let (mut tap, worker) = Tap::worker().await;
    let job = || worker.train("Job");
    let many_tags = (0..33).fold(job(), |run, n| run.tag(n.to_string(), "x"));
    for (run, cause) in [
        (worker.train(""), "trainName"),
        (job().id("x".repeat(513)), "limits.name"),
        (job().id("a\0b"), "NUL"),
        (many_tags, "limits.tags"),
    ] {
        let result = run.run(|_| explode()).await;
        assert!(
            matches!(&result, Err(RunError::Invalid(why)) if why.contains(cause)),
            "{result:?}"
        );
    }
    assert!(tap.sent_by(worker).await.is_empty());
}

#[tokio::test]
async fn a_run_that_is_open_at_shutdown_is_still_seen_to_end() {
    let (mut tap, worker) = Tap::worker().await;
    let run = worker.train("Job").start().await.unwrap();
    assert_eq!(pluck(&tap.sent_by(worker.clone()).await, "eventType"), json!(["Started"]));
    run.complete(&()).await;
    assert_eq!(pluck(&tap.sent_by(worker).await, "eventType"), json!(["Completed"]));
}
