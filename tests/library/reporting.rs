//! The four places that a worker can report to keep the same promises.

use serde_json::json;
use sqlx::Connection;
use trackside::{Bus, EventType, Hub, RunError, Subscription, Worker, WorkerBuilder};

use crate::support::{Mounted, next_event, service, soon, succeed, unique_name, until};

async fn new_database() -> String {
    let (server, name) = (service("TRACKSIDE_TEST_POSTGRES"), unique_name());
    let mut connection = sqlx::PgConnection::connect(&server).await.unwrap();
    let create = sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"));
    sqlx::raw_sql(create).execute(&mut connection).await.unwrap();
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}

fn new_channel() -> Bus {
    Bus::redis(service("TRACKSIDE_TEST_REDIS")).channel(unique_name())
}

/// A run is broadcast and recorded, and another is cancelled from the hub.
async fn reports_to(hub: &Mounted, worker: WorkerBuilder) {
    let worker = worker.lease(std::time::Duration::from_secs(6)).build().unwrap();
    let mut feed = hub.subscribe(Subscription::new().train("Job")).await;
    let job = worker.train("Job").id("a").input(&[1, 2]).run(|run| async move {
        run.junction("Step", succeed()).await?;
        Ok(3)
    });
    job.await.unwrap();
    for seq in 1..=4 {
        let event = next_event(&mut feed).await;
        assert_eq!(event.seq(), Some(seq));
        assert!(!event.to_json().contains("input"));
    }
    until(async || hub.get("/v1/runs/a").await["trainState"] == "Completed").await;
    let recorded = hub.get("/v1/runs/a").await;
    assert_eq!([&recorded["input"], &recorded["output"]], [&json!([1, 2]), &json!(3)]);

    let waiting = worker.train("Job").id("b");
    let waiting =
        tokio::spawn(waiting.run(|run| async move { Err::<(), _>(run.cancelled().await) }));
    until(async || hub.post("/v1/runs/b/cancel").await == 202).await;
    assert!(matches!(soon(waiting).await.unwrap(), Err(RunError::Cancelled)));
    for expected in [EventType::Started, EventType::Cancelled] {
        let event = next_event(&mut feed).await;
        assert_eq!((event.external_id(), event.event_type()), ("b", expected));
    }
}

#[tokio::test]
async fn redis_and_a_database() {
    let (bus, database) = (new_channel(), new_database().await);
    let hub = Hub::builder().bus(bus.clone()).set("record.database", &database);
    reports_to(&Mounted::start(hub).await, Worker::builder().bus(bus).database(database)).await;
}

#[tokio::test]
async fn redis_alone() {
    let bus = new_channel();
    let hub = Mounted::start(Hub::builder().bus(bus.clone())).await;
    reports_to(&hub, Worker::builder().bus(bus)).await;
}

#[tokio::test]
async fn a_hub_s_url() {
    let hub = Mounted::start(Hub::builder()).await;
    reports_to(&hub, Worker::builder().hub_url(&hub.url)).await;
}

#[tokio::test]
async fn a_hub_in_the_process() {
    let hub = Mounted::start(Hub::builder()).await;
    reports_to(&hub, Worker::builder().hub(&hub.hub)).await;
}

#[tokio::test]
async fn a_hub_in_the_process_tells_the_other_hubs() {
    let (bus, database) = (Bus::in_process(), new_database().await);
    let replica = || Hub::builder().bus(bus.clone()).set("record.database", &database);
    let (own, other) = (Mounted::start(replica()).await, Mounted::start(replica()).await);
    reports_to(&other, Worker::builder().hub(&own.hub)).await;
}

#[tokio::test]
async fn a_database_alone_is_enough_for_the_outcome_to_reach_subscribers() {
    let folder = tempfile::tempdir().unwrap();
    let database = format!("sqlite://{}", folder.path().join("record.db").display());
    let hub = Mounted::start(Hub::builder().set("record.database", &database)).await;
    let mut feed = hub.subscribe(Subscription::new()).await;
    let worker = Worker::builder().database(database).build().unwrap();
    worker.run("Job", |_| succeed()).await.unwrap();
    while next_event(&mut feed).await.event_type() != EventType::Completed {}
}
