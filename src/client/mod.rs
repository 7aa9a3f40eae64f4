//! A hub, as another program reaches it over HTTP.

mod attachment;
mod feed;
pub(crate) mod http;
mod publisher;
mod renewal;
mod streams;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use url::Url;

pub use feed::{Feed, Subscription, Update};

use crate::event::Event;
use crate::{BoxError, SetupError};

const MOST_ANSWER_BYTES: usize = 64 << 20;

type TokenSource = Arc<dyn Fn() -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync>;

/// A connection to a hub's URL, for following events. Clones are cheap.
///
/// ```no_run
/// # async fn example() -> Result<(), trackside::BoxError> {
/// let client = trackside::Client::new("http://127.0.0.1:7400")?;
/// let outcome = client.outcome("order-1042").await?;
/// println!("{:?}: {:?}", outcome.train_state(), outcome.output_json());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    base: Url,
    http: reqwest::Client,
    token: Option<TokenSource>,
}

/// Why a call to a hub failed. No variant's text holds the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The hub gave no answer that could be used. The same call may work later.
    #[error("cannot reach the hub at {hub}: {cause}")]
    #[non_exhaustive]
    Unreachable {
        /// The hub's scheme, host and port.
        hub: String,
        /// What went wrong.
        cause: String,
    },
    /// The hub refused.
    #[error("the hub refused ({status}): {reason}")]
    #[non_exhaustive]
    Refused {
        /// The HTTP status.
        status: u16,
        /// What the hub said.
        reason: String,
    },
    /// A file could not be read, or a token could not be got.
    #[error("{cause}")]
    #[non_exhaustive]
    Local {
        /// What went wrong.
        cause: String,
    },
}

impl ClientError {
    fn local(cause: String) -> Self {
        Self::Local { cause }
    }
}

impl Client {
    /// A client of the hub at this URL. Nothing connects yet.
    pub fn new(url: impl AsRef<str>) -> Result<Self, SetupError> {
        crate::bus::tls::prepare_for(url.as_ref());
        Ok(Self { base: http::parse_url("hub", url.as_ref())?, http: http::client()?, token: None })
    }

    /// Sends this token or API key.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> Self {
        let token = token.into();
        self.token_from(move || std::future::ready(Ok(token.clone())))
    }

    /// Asks `source` for a token before each request and each connection. A feed asks again before
    /// its token expires, and renews it with no gap.
    #[must_use]
    pub fn token_from<F>(self, source: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self { token: Some(Arc::new(move || Box::pin(source()))), ..self }
    }

    /// Follows the events that `subscription` describes. It connects when first read.
    pub fn subscribe(&self, subscription: Subscription) -> Feed {
        Feed::new(self.clone(), subscription)
    }

    /// Waits for a run's outcome, which may be past. A lost connection is made again.
    pub async fn outcome(&self, run: impl AsRef<str>) -> Result<Arc<Event>, ClientError> {
        let mut feed = self.subscribe(Subscription::new().run(run));
        loop {
            match feed.next().await? {
                Update::Event { event, .. } if event.kind.is_outcome() => return Ok(event),
                _ => {}
            }
        }
    }

    /// With connections of its own, which no other runtime has to drive.
    pub(crate) fn detached(self) -> Result<Self, SetupError> {
        Ok(Self { http: http::client()?, ..self })
    }

    pub(crate) fn request(
        &self,
        method: Method,
        segments: &[&str],
        query: &[(&str, &str)],
    ) -> RequestBuilder {
        let mut url = http::below(&self.base, segments.iter().copied());
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.http.request(method, url).timeout(std::time::Duration::from_secs(30))
    }

    pub(crate) async fn answer<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, ClientError> {
        self.read(self.send(request).await?).await
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<reqwest::Response, ClientError> {
        if let Some(token) = self.current_token().await? {
            request = request.bearer_auth(token);
        }
        request.send().await.map_err(|error| self.unreachable(http::describe(error)))
    }

    async fn read<T: DeserializeOwned>(
        &self,
        response: reqwest::Response,
    ) -> Result<T, ClientError> {
        let status = response.status();
        let body = http::read_body(response, MOST_ANSWER_BYTES)
            .await
            .map_err(|why| self.unreachable(why))?;
        if !status.is_success() {
            return Err(ClientError::Refused {
                status: status.as_u16(),
                reason: http::reason_in(&body, status),
            });
        }
        serde_json::from_slice(&body)
            .map_err(|_| self.unreachable("what answers there is not a hub"))
    }

    async fn current_token(&self) -> Result<Option<String>, ClientError> {
        let Some(source) = &self.token else { return Ok(None) };
        let token = source()
            .await
            .map_err(|error| ClientError::local(format!("cannot get a token: {error}")))?;
        Ok(Some(token.trim().into()))
    }

    fn unreachable(&self, cause: impl ToString) -> ClientError {
        ClientError::Unreachable {
            hub: self.base.origin().ascii_serialization(),
            cause: cause.to_string(),
        }
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client")
            .field("hub", &self.base.origin().ascii_serialization())
            .finish_non_exhaustive()
    }
}
