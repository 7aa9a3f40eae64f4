//! hyper has one deadline for a request's headers, which also runs while a connection is idle. This
//! timer makes it two: an idle connection may wait long, and headers must be quick once they begin.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use hyper::rt::{Sleep, Timer};

#[derive(Clone)]
pub(super) struct HeadTimer {
    /// How often the connection has had bytes.
    pub(super) reads: Arc<AtomicU64>,
    pub(super) idle: Duration,
    pub(super) headers: Duration,
}

struct Wait {
    timer: HeadTimer,
    /// The count of reads, for as long as no byte of the request has come.
    idle_at: Option<u64>,
    sleep: Pin<Box<tokio::time::Sleep>>,
}

impl Timer for HeadTimer {
    fn sleep(&self, _: Duration) -> Pin<Box<dyn Sleep>> {
        // A new connection owes its first request at once.
        let idle_at = Some(self.reads.load(Relaxed)).filter(|reads| *reads > 0);
        let sleep = tokio::time::sleep(if idle_at.is_some() { self.idle } else { self.headers });
        Box::pin(Wait { timer: self.clone(), idle_at, sleep: Box::pin(sleep) })
    }

    fn sleep_until(&self, _: Instant) -> Pin<Box<dyn Sleep>> {
        self.sleep(self.headers)
    }
}

impl Sleep for Wait {}

impl Future for Wait {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<()> {
        let Self { timer, idle_at, sleep } = self.get_mut();
        if idle_at.take_if(|reads| *reads != timer.reads.load(Relaxed)).is_some() {
            sleep.as_mut().reset(tokio::time::Instant::now() + timer.headers);
        }
        sleep.as_mut().poll(cx)
    }
}
