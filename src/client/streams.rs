//! Writing and reading a run's stream over HTTP.

use async_trait::async_trait;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, Response};

use super::{Client, ClientError, MOST_ANSWER_BYTES, http};
use crate::event::stream::{Append, Ending, Opening};
use crate::event::{Text, named};
use crate::hook::{SinkError, StreamSink};

/// What one long poll gives.
pub(crate) struct Polled {
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_json: bool,
    pub(crate) next_offset: String,
    pub(crate) attempt_offset: Option<String>,
    pub(crate) ending: Option<Ending>,
}

impl Client {
    fn stream_request(
        &self,
        method: Method,
        run: &str,
        name: &str,
        query: &[(&str, &str)],
    ) -> RequestBuilder {
        let segments: Vec<_> =
            ["v1", "runs", "-", "streams"].into_iter().chain(name.split('/')).collect();
        self.request(method, &segments, &[&[("id", run)], query].concat())
    }

    async fn accepted(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = self.send(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, body) =
            (response.status(), http::read_body(response, 1 << 20).await.unwrap_or_default());
        Err(ClientError::Refused {
            status: status.as_u16(),
            reason: http::reason_in(&body, status),
        })
    }

    pub(crate) async fn poll_stream(
        &self,
        run: &str,
        name: &str,
        offset: &str,
    ) -> Result<Polled, ClientError> {
        let query = [("live", "long-poll"), ("offset", offset)];
        let response = self.accepted(self.stream_request(Method::GET, run, name, &query)).await?;
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        Ok(Polled {
            is_json: header("content-type").is_some_and(|it| it.starts_with("application/json")),
            next_offset: header("stream-next-offset")
                .ok_or_else(|| self.unreachable("what answers there is not a hub"))?,
            attempt_offset: header("trackside-attempt-offset"),
            ending: header("trackside-stream-ending")
                .map(|name| named(&name).unwrap_or(Ending::Lost)),
            bytes: http::read_body(response, MOST_ANSWER_BYTES)
                .await
                .map_err(|why| self.unreachable(why))?,
        })
    }
}

impl ClientError {
    /// Whether the same call may work later.
    pub(crate) fn is_passing(&self) -> bool {
        !matches!(self, Self::Refused { status, .. } if *status < 500 && ![408, 429].contains(status))
    }
}

fn sink_error(error: ClientError) -> SinkError {
    match error {
        _ if error.is_passing() => SinkError::Unreachable(error.to_string()),
        ClientError::Refused { status: 404 | 409, .. } => SinkError::TooEarly(error.to_string()),
        _ => SinkError::Refused(error.to_string()),
    }
}

#[async_trait]
impl StreamSink for Client {
    async fn open(&self, run: &Text, name: &Text, opening: Opening) -> Result<(), SinkError> {
        let request = self
            .stream_request(Method::PUT, run, name, &[])
            .header(CONTENT_TYPE, &*opening.content_type)
            .header("trackside-attempt", opening.attempt.0)
            .header("trackside-will-close", opening.will_close.to_string())
            .body("");
        self.accepted(request).await.map(drop).map_err(sink_error)
    }

    async fn append(&self, run: &Text, name: &Text, append: Append) -> Result<(), SinkError> {
        let mut request = self
            .stream_request(Method::POST, run, name, &[])
            .header(CONTENT_TYPE, &*append.content_type)
            .header("stream-closed", append.closes.to_string());
        if let Some(producer) = append.producer {
            request = request
                .header("producer-id", &*producer.id)
                .header("producer-epoch", producer.epoch)
                .header("producer-seq", producer.seq);
        }
        self.accepted(request.body(append.bytes)).await.map(drop).map_err(sink_error)
    }
}
