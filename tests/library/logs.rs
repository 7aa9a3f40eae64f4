//! From `tracing` to a run's log.

use serde_json::json;
use tracing_subscriber::prelude::*;
use trackside::RunLogLayer;

use crate::support::{Tap, pluck};

#[tokio::test]
async fn a_run_s_log_has_what_its_job_logs_and_what_it_captures() {
    let _subscriber = tracing_subscriber::registry().with(RunLogLayer::new()).set_default();
    let (mut tap, worker) = Tap::worker().await;
    let job = worker.train("Job").id("a").run(|run| async move {
        tracing::warn!(rows = 3, "in the job");
        tokio::spawn(async { tracing::info!("in a stray task") }).await?;
        tokio::spawn(run.capture_logs(async { tracing::info!("in a task") })).await?;
        Ok(())
    });
    job.await.unwrap();
    let handle = worker.train("Job").id("b").start().await.unwrap();
    tracing::info!("beside a handle");
    handle.capture_logs_blocking(|| tracing::error!("behind a handle"));

    let mut sent = tap.sent_by(worker).await;
    sent.retain(|message| message["eventType"] == "Log");
    assert_eq!(
        pluck(&sent, "message"),
        json!(["in the job rows=3", "in a task", "behind a handle"])
    );
    assert_eq!(pluck(&sent, "level"), json!(["warn", "info", "error"]));
    assert_eq!(pluck(&sent, "externalId"), json!(["a", "a", "b"]));
}
