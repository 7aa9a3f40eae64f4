//! Services, small jobs, and waiting for conditions.

mod mounted;
mod tap;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use trackside::{Event, Failure, Feed, Update};

pub use mounted::Mounted;
pub use tap::{Tap, pluck};

pub fn service(variable: &str) -> String {
    let advice = "run `node tests/support/with-services.js cargo test`";
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; {advice}"))
}

pub fn unique_name() -> String {
    format!("test_{}", uuid::Uuid::new_v4().simple())
}

/// Fails a test that would otherwise hang.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("it did not happen in time")
}

pub async fn until(condition: impl AsyncFn() -> bool) {
    soon(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// The feed's next event, past any notices.
pub async fn next_event(feed: &mut Feed) -> Arc<Event> {
    loop {
        if let Update::Event { event, .. } = soon(feed.next()).await.unwrap() {
            return event;
        }
    }
}

/// Polls `work` until `point` is signalled, and drops it there.
pub async fn drop_at(point: &Notify, work: impl Future) {
    tokio::select! {
        _ = work => panic!("it ended before it could be dropped"),
        () = soon(point.notified()) => {}
    }
}

/// Signals `point`, and never ends.
pub async fn hang(point: &Notify) -> Result<(), Failure> {
    point.notify_one();
    std::future::pending().await
}

pub async fn succeed() -> Result<(), Failure> {
    Ok(())
}

pub async fn explode() -> Result<(), Failure> {
    panic!("boom")
}
