//! A hub inside someone else's axum program.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::{Semaphore, mpsc};
use trackside::{EventType, Hub, HubBuilder, SetupError, Subscription, Worker};

use crate::support::{Mounted, next_event, soon, succeed};

#[tokio::test]
async fn the_routes_work_under_a_prefix_and_leave_the_program_s_own_alone() {
    let mounted = Mounted::start(Hub::builder()).await;
    let text = async |url: String| {
        reqwest::get(url).await.unwrap().error_for_status().unwrap().text().await.unwrap()
    };
    assert_eq!(text(mounted.url.replace("/jobs", "/healthz")).await, "the program's own");
    assert_eq!(text(format!("{}/healthz", mounted.url)).await, "ok\n");
    let answer = mounted.get("/graphql?query={__typename}").await;
    assert_eq!(answer, json!({ "data": { "__typename": "Query" } }));

    // The dashboard's links are relative, so they must resolve from where a browser ends up.
    let page = reqwest::get(&mounted.url).await.unwrap();
    let (address, html) = (page.url().clone(), page.text().await.unwrap());
    let script = html.split("src=\"").nth(1).unwrap().split('"').next().unwrap();
    assert!(text(address.join(script).unwrap().into()).await.contains("import"));
}

#[tokio::test]
async fn a_router_keeps_its_hub_alive() {
    let mounted = Mounted::start(Hub::builder()).await;
    let (client, worker) = (mounted.client(), Worker::builder().hub_url(&mounted.url));
    drop(mounted.hub);
    let worker = worker.build().unwrap();
    worker.train("Job").id("a").run(|_| succeed()).await.unwrap();
    assert_eq!(soon(client.outcome("a")).await.unwrap().event_type(), EventType::Completed);
}

#[tokio::test]
async fn a_handler_that_is_stuck_or_fails_holds_up_nobody_and_misses_nothing() {
    let (gate, (seen, mut heard)) = (Arc::new(Semaphore::new(0)), mpsc::unbounded_channel());
    let closed = gate.clone();
    let hub = Hub::builder()
        .on_event(move |_| {
            let closed = closed.clone();
            async move { Ok(closed.acquire().await.map(drop)?) }
        })
        .on_event(|_| async { Err("no".into()) })
        .on_event(|_| async { panic!("no") })
        .on_event(move |event| std::future::ready(seen.send(event).map_err(Into::into)));
    let mounted = Mounted::start(hub).await;
    let mut feed = mounted.subscribe(Subscription::new()).await;
    let worker = Worker::builder().hub(&mounted.hub).unlisted("Quiet").build().unwrap();
    for train in ["Quiet", "Job"] {
        soon(worker.run(train, |_| succeed())).await.unwrap();
    }
    let delivered = [next_event(&mut feed).await, next_event(&mut feed).await];
    assert_eq!(
        (delivered[1].train_name(), delivered[1].event_type()),
        ("Job", EventType::Completed)
    );
    assert!(heard.is_empty());

    gate.add_permits(1);
    for event in delivered {
        assert_eq!(soon(heard.recv()).await.unwrap().to_json(), event.to_json());
    }
}

#[tokio::test]
async fn what_a_hub_had_queued_at_shutdown_is_in_the_record_when_it_starts_again() {
    let folder = tempfile::tempdir().unwrap();
    let database = format!("sqlite://{}", folder.path().join("record.db").display());
    let builder = || Hub::builder().set("record.database", &database);
    let first = Mounted::start(builder()).await;
    let worker = Worker::builder().hub(&first.hub).build().unwrap();
    // A dropped run does not wait for its commit.
    drop(worker.train("Job").id("a").start().await.unwrap());
    first.hub.shutdown().await;
    assert!(!first.hub.is_ready());

    let second = Mounted::start(builder()).await;
    assert_eq!(second.get("/v1/runs/a").await["failureException"], "Dropped");
}

#[tokio::test]
async fn a_bad_setting_is_named() {
    let refused = async |builder: HubBuilder| match builder.build().await {
        Err(error @ SetupError::Setting { .. }) => error.to_string(),
        other => panic!("{other:?}"),
    };
    assert!(refused(Hub::builder().set("runs.lease", "soon")).await.starts_with("runs.lease:"));
    assert!(refused(Hub::builder().set("bus.reddis", "x")).await.contains("reddis"));
}
