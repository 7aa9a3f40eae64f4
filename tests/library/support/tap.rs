//! What a worker puts on Redis. A hub would hide a second outcome, and this hides nothing.

use std::collections::HashSet;

use futures_util::StreamExt;
use serde_json::Value;
use trackside::{Bus, Worker, WorkerBuilder};

use super::{service, soon, unique_name};

pub struct Tap {
    redis: redis::Client,
    channel: String,
    subscription: redis::aio::PubSub,
}

impl Tap {
    pub async fn worker() -> (Self, Worker) {
        Self::worker_with(|builder| builder).await
    }

    pub async fn worker_with(setup: impl FnOnce(WorkerBuilder) -> WorkerBuilder) -> (Self, Worker) {
        let (url, channel) = (service("TRACKSIDE_TEST_REDIS"), unique_name());
        let redis = redis::Client::open(&*url).unwrap();
        let mut subscription = redis.get_async_pubsub().await.unwrap();
        subscription.subscribe(&channel).await.unwrap();
        let builder = Worker::builder()
            .bus(Bus::redis(url).channel(&channel))
            .drain_timeout(std::time::Duration::from_secs(60));
        (Self { redis, channel, subscription }, setup(builder).build().unwrap())
    }

    /// Shuts the worker down, and gives all that it has sent but heartbeats.
    pub async fn sent_by(&mut self, worker: Worker) -> Vec<Value> {
        let report = worker.shutdown().await;
        assert_eq!((report.unsent, report.shed), (0, 0));
        let mut connection = self.redis.get_connection().unwrap();
        redis::cmd("PUBLISH").arg(&self.channel).arg("null").exec(&mut connection).unwrap();
        let (mut sent, mut ids) = (Vec::new(), HashSet::new());
        loop {
            let message = soon(self.subscription.on_message().next()).await.unwrap();
            let message: Value = serde_json::from_slice(message.get_payload_bytes()).unwrap();
            if message.is_null() {
                return sent;
            }
            // After a slow answer from Redis, a worker may send the very same event again.
            if message["eventType"] != "Heartbeat" && ids.insert(message.to_string()) {
                sent.push(message);
            }
        }
    }
}

/// One field of each message, as an array.
pub fn pluck(messages: &[Value], field: &str) -> Value {
    messages.iter().map(|message| message[field].clone()).collect()
}
