//! A hub's URL as the place that a worker reports to.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method;
use tokio::time::Instant;

use super::{Client, ClientError};
use crate::bus::{Destination, LinkError, Publisher, Sent};
use crate::event::write::Wire;
use crate::event::{EventType, InstanceId, Message, Text};

/// A hub records all that it acknowledges. In this pause, newer progress replaces what is queued.
const PAUSE_AFTER_PROGRESS: Duration = Duration::from_millis(100);
/// A hub that hangs for this long is given up on, and asked again.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(serde::Deserialize)]
pub(crate) struct Receipt {
    pub(crate) accepted: usize,
    cancel: Vec<Text>,
}

impl Client {
    pub(crate) async fn publish(&self, lines: Vec<u8>) -> Result<Receipt, ClientError> {
        self.answer(self.post_of(lines)).await
    }

    fn post_of(&self, lines: Vec<u8>) -> reqwest::RequestBuilder {
        let request = self.request(Method::POST, &["v1", "events"], &[]).timeout(PATIENCE);
        request.header("content-type", "application/x-ndjson").body(lines)
    }

    /// Publishes again whenever the hub says `Retry-After`, for as long as `patience` lasts.
    #[cfg(feature = "cli")]
    pub(crate) async fn publish_patiently(
        &self,
        lines: Vec<u8>,
        patience: Duration,
        on_wait: impl Fn(Duration),
    ) -> Result<Receipt, ClientError> {
        let give_up_at = Instant::now() + patience;
        loop {
            let response = self.send(self.post_of(lines.clone())).await?;
            let advice =
                response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
            let pause = advice
                .filter(|_| matches!(response.status().as_u16(), 429 | 503))
                .map(Duration::from_secs);
            match pause
                .filter(|pause| *pause < give_up_at.saturating_duration_since(Instant::now()))
            {
                Some(pause) => {
                    on_wait(pause);
                    // A little longer, so that those who were refused together do not return together.
                    tokio::time::sleep(pause + Duration::from_millis(fastrand::u64(..500))).await;
                }
                None => return self.read(response).await,
            }
        }
    }
}

#[async_trait]
impl Destination for Client {
    fn name(&self) -> &'static str {
        "hub"
    }

    async fn connect(&self) -> Result<Box<dyn Publisher>, LinkError> {
        Ok(Box::new(Poster {
            client: self.clone(),
            has_answered: false,
            not_before: Instant::now(),
        }))
    }
}

struct Poster {
    client: Client,
    has_answered: bool,
    not_before: Instant,
}

#[async_trait]
impl Publisher for Poster {
    async fn publish(&mut self, batch: &[Message], from: &InstanceId) -> Result<Sent, LinkError> {
        let mut sent = Sent::default();
        if batch.is_empty() {
            if !self.has_answered {
                let session =
                    self.client.request(Method::GET, &["v1", "session"], &[]).timeout(PATIENCE);
                self.client
                    .answer::<serde::de::IgnoredAny>(session)
                    .await
                    .map_err(LinkError::from)?;
            }
            self.has_answered = true;
            return Ok(sent);
        }
        tokio::time::sleep_until(self.not_before).await;

        // A hub takes all of a request or nothing, so a refused one is halved to find the cause.
        let mut parts = vec![(0, batch)];
        while let Some((offset, part)) = parts.pop() {
            let mut lines = Vec::new();
            for message in part {
                message.write(Wire::Http, from, &mut lines);
                lines.push(b'\n');
            }
            match self.client.publish(lines).await {
                Ok(receipt) => sent.cancel.extend(receipt.cancel),
                Err(ClientError::Refused { status: 400 | 403 | 413 | 422, reason }) => {
                    if let (first @ [_, ..], second) = part.split_at(part.len() / 2) {
                        parts.extend([(offset + first.len(), second), (offset, first)]);
                    } else {
                        tracing::warn!(?reason, "the hub refused a message, which is lost");
                        sent.refused.push(offset);
                    }
                }
                Err(error) => return Err(LinkError::from(error)),
            }
        }
        self.has_answered = true;
        if batch.iter().filter_map(Message::event).any(|event| event.kind == EventType::Progress) {
            self.not_before = Instant::now() + PAUSE_AFTER_PROGRESS;
        }
        Ok(sent)
    }
}
