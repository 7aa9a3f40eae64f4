//! What is given up at a deadline is never given up in silence.

use std::fmt::Write;
use std::future::pending;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tracing::field::Field;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use trackside::{Hook, HookResult, Hub, Worker};

use crate::support::{Mounted, soon, succeed};

/// Those of the whole process, since a worker has a thread of its own.
static WARNINGS: LazyLock<Mutex<String>> = LazyLock::new(|| {
    tracing_subscriber::registry().with(Collector.with_filter(LevelFilter::WARN)).init();
    Mutex::default()
});

struct Collector;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Collector {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut warnings = WARNINGS.lock().unwrap();
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            write!(warnings, "{field}={value:?} ").unwrap();
        });
    }
}

async fn expect_warning(text: &str, cause: impl Future<Output = ()>) {
    LazyLock::force(&WARNINGS);
    soon(async {
        cause.await;
        while !WARNINGS.lock().unwrap().contains(text) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_hub_warns_of_handlers_that_have_not_caught_up() {
    let mounted = Mounted::start(Hub::builder().on_event(|_| pending())).await;
    let worker = Worker::builder().hub(&mounted.hub).build().unwrap();
    worker.run("Job", |_| succeed()).await.unwrap();
    expect_warning("before the handlers have had every event", mounted.hub.shutdown()).await;
}

#[tokio::test]
async fn a_worker_that_is_dropped_warns_of_what_it_could_not_send() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let worker = Worker::builder().hub_url(format!("http://{}", silent.local_addr().unwrap()));
    let worker = worker.drain_timeout(Duration::from_millis(50)).build().unwrap();
    worker.run("Job", |_| succeed()).await.unwrap();
    expect_warning("dropped with events left unsent=2", async move { drop(worker) }).await;
}

#[tokio::test]
async fn a_worker_warns_of_hooks_that_have_not_finished() {
    struct Stuck;

    impl Hook for Stuck {
        async fn on_failed(&self, _: &trackside::Event) -> HookResult {
            pending().await
        }
    }

    let worker = Worker::builder().bus(trackside::Bus::in_process()).hook(Stuck);
    let worker = worker.drain_timeout(Duration::from_millis(50)).build().unwrap();
    drop(worker.train("Job").start().await.unwrap());
    expect_warning("hooks unfinished runs=1", async { _ = worker.shutdown().await }).await;
}
