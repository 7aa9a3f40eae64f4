//! An axum program with a hub under `/jobs`, and a route of its own that starts a run.
//!
//! `cargo run --example embedded_hub`, and then `curl -X POST http://127.0.0.1:3000/reports`

use std::time::Duration;

use axum::extract::State;
use axum::routing::post;
use trackside::{BoxError, Failure, Hub, Run, Worker};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let hub = Hub::builder()
        .environment()
        .on_event(|event| async move {
            if event.event_type().is_outcome() {
                println!("{} is {:?}", event.external_id(), event.train_state());
            }
            Ok(())
        })
        .build()
        .await?;
    let worker = Worker::builder().hub(&hub).build()?;
    let app = axum::Router::new()
        .route("/reports", post(start_report))
        .nest("/jobs", hub.router())
        .with_state(worker);

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("The dashboard is at http://{}/jobs", listener.local_addr()?);
    // axum waits for open responses, and a subscriber's ends only when the hub closes it.
    let stop = async move {
        let _ = tokio::signal::ctrl_c().await;
        hub.shutdown().await;
    };
    Ok(axum::serve(listener, app).with_graceful_shutdown(stop).await?)
}

/// Answers at once with the run's id, which a page can follow at `/jobs/sse?run=ID`.
async fn start_report(State(worker): State<Worker>) -> String {
    let id = format!("report-{}", uuid::Uuid::new_v4());
    tokio::spawn(worker.train("Report").id(&id).run(write_report));
    id
}

async fn write_report(run: Run) -> Result<&'static str, Failure> {
    for page in 1..=5 {
        run.check_cancelled()?;
        tokio::time::sleep(Duration::from_millis(500)).await;
        run.progress(page, 5);
    }
    Ok("report.pdf")
}
