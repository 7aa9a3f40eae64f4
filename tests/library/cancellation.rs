//! A run that is asked to stop, and its children.

use std::time::Duration;

use futures_util::FutureExt;
use serde_json::json;
use trackside::{Retry, RunError};

use crate::support::{Tap, explode, pluck, soon};

#[tokio::test]
async fn a_cancelled_run_ends_its_junction_and_begins_no_other() {
    let (mut tap, worker) = Tap::worker().await;
    let result = worker.run("Job", |run| async move {
        let wait = async {
            run.request_cancellation();
            Err::<(), _>(run.cancelled().await)
        };
        run.junction("Wait", wait).await.unwrap_err();
        run.junction("Never", explode()).await
    });
    assert!(matches!(soon(result).await, Err(RunError::Cancelled)));
    let types = ["Started", "JunctionStarted", "JunctionCancelled", "Cancelled"];
    assert_eq!(pluck(&tap.sent_by(worker).await, "eventType"), json!(types));
}

#[tokio::test]
async fn a_job_that_finishes_all_the_same_is_completed() {
    let (mut tap, worker) = Tap::worker().await;
    let result = worker.run("Job", |run| async move {
        run.request_cancellation();
        Ok(run.is_cancelled())
    });
    assert!(result.await.unwrap());
    assert_eq!(pluck(&tap.sent_by(worker).await, "eventType"), json!(["Started", "Completed"]));
}

#[tokio::test]
async fn cancellation_ends_the_pause_before_a_retry() {
    let (mut tap, worker) = Tap::worker().await;
    let (first, retry) =
        (std::cell::OnceCell::new(), Retry::times(1).after(Duration::from_secs(3600)));
    let mut result = Box::pin(worker.train("Job").run_with_retry(retry, |run| {
        first.set(run).unwrap();
        std::future::ready(Err::<(), _>("busy".into()))
    }));
    assert!(result.as_mut().now_or_never().is_none());
    first.get().unwrap().request_cancellation();
    assert!(matches!(soon(result).await, Err(RunError::Cancelled)));
    let sent = tap.sent_by(worker).await;
    assert_eq!(pluck(&sent, "eventType"), json!(["Started", "Retrying", "Cancelled"]));
}

#[tokio::test]
async fn a_child_inherits_from_its_parent_and_is_cancelled_with_it_and_not_the_reverse() {
    let (mut tap, worker) = Tap::worker().await;
    let trace = format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16));
    let parent = worker.train("Parent").id("p").tag("tenant", "acme").traceparent(&trace);
    let parent = parent.start().await.unwrap();
    let one = parent.child("Child").tag("part", "1").start().await.unwrap();
    let other = parent.child("Child").start().await.unwrap();
    one.request_cancellation();
    assert!(!parent.is_cancelled() && !other.is_cancelled());
    parent.request_cancellation();
    assert!(other.check_cancelled().is_err());

    let child = &tap.sent_by(worker).await[1];
    assert_eq!([&child["parentId"], &child["traceparent"]], ["p", &trace]);
    assert_eq!(child["tags"], json!({ "tenant": "acme", "part": "1" }));
}
