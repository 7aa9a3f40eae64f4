//! An identity provider's public keys, fetched again as they rotate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use parking_lot::Mutex;

use crate::SetupError;
use crate::client::http;
use crate::server::Problem;

/// How long a key that has been withdrawn may still be trusted.
const REFRESH: Duration = Duration::from_secs(300);
/// Tokens that name unknown keys cannot make the hub ask more often than this.
const LEAST_PAUSE: Duration = Duration::from_secs(1);

type Keys = Arc<[(Option<String>, DecodingKey)]>;

pub(super) struct Jwks {
    url: url::Url,
    client: reqwest::Client,
    keys: Mutex<Keys>,
    /// When the latest fetch began, and whether it worked. Locked while fetching.
    fetched: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl Jwks {
    pub(super) fn new(url: &str) -> Result<Self, SetupError> {
        let (url, client) = (http::parse_url("auth.jwks_url", url)?, http::client()?);
        Ok(Self { url, client, keys: Mutex::default(), fetched: Default::default() })
    }

    fn known(&self, id: Option<&str>) -> Vec<DecodingKey> {
        let keys = self.keys.lock().clone();
        keys.iter()
            .filter(|(own, _)| id.is_none() || own.as_deref() == id)
            .map(|(_, key)| key.clone())
            .collect()
    }

    pub(super) async fn keys(&self, id: Option<&str>) -> Result<Vec<DecodingKey>, Problem> {
        let (known, asked) = (self.known(id), Instant::now());
        if !known.is_empty() {
            return Ok(known);
        }
        let mut fetched = self.fetched.lock().await;
        if fetched.is_none_or(|(at, _)| at < asked) && self.known(id).is_empty() {
            tokio::time::sleep(
                fetched.map_or(Duration::ZERO, |(at, _)| LEAST_PAUSE.saturating_sub(at.elapsed())),
            )
            .await;
            *fetched = Some((Instant::now(), self.fetch_and_log().await));
        }
        match (self.known(id), *fetched) {
            (known, Some((_, false))) if known.is_empty() => {
                Err(Problem::unavailable("the keys at auth.jwks_url cannot be fetched; try again"))
            }
            (known, _) => Ok(known),
        }
    }

    /// For a provider that rotates without changing `kid`. Returns whether it fetched.
    pub(super) async fn fetch_if_rested(&self) -> bool {
        let Ok(mut fetched) = self.fetched.try_lock() else { return false };
        let is_rested = fetched.is_none_or(|(at, _)| at.elapsed() >= LEAST_PAUSE);
        if is_rested {
            *fetched = Some((Instant::now(), self.fetch_and_log().await));
        }
        is_rested
    }

    pub(super) async fn keep_fresh(&self) {
        loop {
            let has_worked = self.fetch_and_log().await;
            tokio::time::sleep(if has_worked { REFRESH } else { REFRESH / 10 }).await;
        }
    }

    async fn fetch_and_log(&self) -> bool {
        let fetched = self.fetch().await;
        fetched.inspect_err(|error| tracing::warn!(%error, "cannot fetch auth.jwks_url")).is_ok()
    }

    pub(super) async fn fetch(&self) -> Result<usize, String> {
        #[derive(serde::Deserialize)]
        struct Set {
            keys: Vec<serde_json::Value>,
        }
        let request = self.client.get(self.url.clone()).timeout(Duration::from_secs(5));
        let response = request.send().await.and_then(reqwest::Response::error_for_status);
        let body = http::read_body(response.map_err(http::describe)?, 1 << 20).await?;
        let set: Set = serde_json::from_slice(&body)
            .map_err(|error| format!("it is not a key set: {error}"))?;
        // A key of an unknown kind must not spoil the others.
        let usable = set.keys.into_iter().filter_map(|key| {
            let key: Jwk = serde_json::from_value(key).ok()?;
            let signs = key.common.public_key_use != Some(PublicKeyUse::Encryption);
            Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok().filter(|_| signs)?))
        });
        let keys: Keys = usable.collect();
        *self.keys.lock() = keys.clone();
        Ok(keys.len())
    }
}
