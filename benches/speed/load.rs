//! The ways of publishing to a crowd through Redis.

use std::time::{Duration, Instant};

use anyhow::Result;
use redis::aio::MultiplexedConnection;

use crate::crowd::Crowd;
use crate::rig::{CHANNEL, Hub};

pub struct Load<'a> {
    hub: &'a Hub,
    crowd: &'a Crowd,
    redis: MultiplexedConnection,
}

/// What it took to deliver and to record some events.
#[derive(Clone, Copy)]
pub struct Cost {
    pub deliveries_a_second: f64,
    pub cpu_micros: f64,
}

impl<'a> Load<'a> {
    pub async fn new(hub: &'a Hub, crowd: &'a Crowd) -> Result<Self> {
        let config = redis::AsyncConnectionConfig::new().set_response_timeout(None);
        let client = redis::Client::open(hub.redis.url())?;
        let redis = client.get_multiplexed_async_connection_with_config(&config).await?;
        Ok(Self { hub, crowd, redis })
    }

    pub async fn publish(&mut self, events: impl IntoIterator<Item = String>) -> Result<()> {
        let mut pipeline = redis::pipe();
        for event in events {
            pipeline.publish(CHANNEL, event).ignore();
        }
        Ok(pipeline.exec_async(&mut self.redis).await?)
    }

    /// Keeps up to `window` events ahead of the slowest subscriber, for `span` or until
    /// `most` are sent.
    pub async fn flood(
        &mut self,
        window: usize,
        (span, mut most): (Duration, usize),
        make: impl Fn(u64) -> String,
    ) -> Result<Cost> {
        let (crowd, began, cpu) = (self.crowd, Instant::now(), self.hub.cpu_seconds()?);
        let before = crowd.tally().deliveries;
        while began.elapsed() < span && most > 0 {
            crowd.until(|tally| tally.in_flight() < window).await?;
            let room = most.min(window - crowd.tally().in_flight());
            most -= room;
            self.publish((0..room).map(|_| make(crowd.expect()))).await?;
        }
        crowd.settle().await?;
        self.hub.recorded().await?;
        let deliveries = (crowd.tally().deliveries - before) as f64;
        Ok(Cost {
            deliveries_a_second: deliveries / began.elapsed().as_secs_f64(),
            cpu_micros: (self.hub.cpu_seconds()? - cpu) * 1e6 / deliveries,
        })
    }

    /// Publishes 50 events a second, whatever the hub does. Returns each delivery's milliseconds.
    pub async fn pace(&mut self, span: Duration, make: impl Fn(u64) -> String) -> Result<Vec<f64>> {
        let (began, mut beat) = (Instant::now(), tokio::time::interval(Duration::from_millis(20)));
        self.crowd.tally().latencies = Some(Vec::new());
        while began.elapsed() < span {
            beat.tick().await;
            self.publish([make(self.crowd.expect())]).await?;
        }
        self.crowd.settle().await?;
        Ok(self.crowd.tally().latencies.take().unwrap_or_default())
    }
}

/// Keeps this thread from sleeping while `work` runs. On loopback the hub would pay for waking
/// it, which a hub with remote subscribers does not.
pub async fn awake<T>(work: impl Future<Output = T>) -> T {
    let _spinner = tokio_util::task::AbortOnDropHandle::new(tokio::task::spawn_local(async {
        loop {
            // Redis shares this core.
            std::thread::yield_now();
            tokio::task::yield_now().await;
        }
    }));
    work.await
}
