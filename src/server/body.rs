//! Request bodies that are read whole. Each has a limit, and so have all of them together.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::Problem;

const LEAST_BUDGET: usize = 256 << 20;

/// How long a body may pause, and how long one that is read whole may take.
const SILENCE: Duration = Duration::from_secs(30);
const WHOLE_BODY_TIME: Duration = Duration::from_secs(120);

pub(super) async fn next_chunk(
    chunks: &mut BodyDataStream,
    deadline: Option<Instant>,
) -> Result<Option<Bytes>, Problem> {
    let pause_ends = Instant::now() + SILENCE;
    let next =
        timeout_at(deadline.map_or(pause_ends, |at| at.min(pause_ends)), chunks.next()).await;
    let next =
        next.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body comes too slowly"))?;
    next.transpose().map_err(|error| Problem::bad_request(format!("the body was cut off: {error}")))
}

/// One permit for each KiB.
pub(super) struct Budget(Semaphore);

/// The bytes count against the budget for as long as the permits are kept.
pub(super) struct WholeBody<'a> {
    pub(super) bytes: Vec<u8>,
    _permits: Option<SemaphorePermit<'a>>,
}

impl Budget {
    pub(super) fn new(largest_body: usize) -> Self {
        Self(Semaphore::new(LEAST_BUDGET.max(largest_body.saturating_mul(2)) >> 10))
    }

    /// `setting` names the limit.
    pub(super) async fn read(
        &self,
        body: Body,
        most: usize,
        setting: &str,
    ) -> Result<WholeBody<'_>, Problem> {
        let too_large = || {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over {most} bytes ({setting})"),
            )
        };
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        let mut permits: Option<SemaphorePermit> = None;
        let deadline = Instant::now() + WHOLE_BODY_TIME;
        while let Some(chunk) = next_chunk(&mut chunks, Some(deadline)).await? {
            if bytes.len() + chunk.len() > most {
                return Err(too_large());
            }
            let more = ((bytes.len() + chunk.len()) >> 10) - (bytes.len() >> 10);
            let more = self.0.try_acquire_many(u32::try_from(more).unwrap_or(u32::MAX));
            let mut more = more
                .map_err(|_| Problem::unavailable("too many bodies are being read; try again"))?;
            permits.take().into_iter().for_each(|earlier| more.merge(earlier));
            permits = Some(more);
            bytes.extend_from_slice(&chunk);
        }
        Ok(WholeBody { bytes, _permits: permits })
    }

    /// For the small bodies that configure something.
    pub(super) async fn json<T: serde::de::DeserializeOwned>(
        &self,
        body: Body,
    ) -> Result<T, Problem> {
        let body = self.read(body, 1 << 20, "a fixed limit").await?;
        parse_json(&body.bytes)
    }
}

pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(super) fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let unreadable = |error: &dyn std::fmt::Display| {
        Problem::bad_request(format!("the body cannot be read: {error}"))
    };
    let mut json = serde_json::Deserializer::from_slice(without_bom(bytes));
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| unreadable(&error))?;
    json.end().map_err(|error| unreadable(&error))?;
    Ok(value)
}
