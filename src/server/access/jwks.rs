//! An identity provider's public keys, fetched again as they rotate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::keys::{Key, Token};
use crate::SetupError;
use crate::client::http;
use crate::server::Problem;

/// How long a key that has been withdrawn may still be trusted.
const REFRESH: Duration = Duration::from_secs(300);
/// Tokens that name unknown keys cannot make the hub ask more often than this.
const LEAST_PAUSE: Duration = Duration::from_secs(1);

type Keys = Arc<[(Option<String>, Key)]>;

pub(super) struct Jwks {
    /// What the operator knows the URL as.
    name: &'static str,
    url: url::Url,
    client: reqwest::Client,
    keys: Mutex<Keys>,
    /// When the latest fetch began, and whether it worked. Locked while fetching.
    fetched: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl Jwks {
    pub(super) fn new(name: &'static str, url: &str) -> Result<Self, SetupError> {
        let (url, client) = (http::parse_url(name, url)?, http::client_for_public_files()?);
        Ok(Self { name, url, client, keys: Mutex::default(), fetched: Default::default() })
    }

    fn known(&self, id: Option<&str>) -> Vec<Key> {
        let keys = self.keys.lock().clone();
        keys.iter()
            .filter(|(own, _)| id.is_none() || own.as_deref() == id)
            .map(|(_, key)| key.clone())
            .collect()
    }

    pub(super) async fn has_signed(&self, token: &Token<'_>) -> Result<bool, Problem> {
        let id = token.header.kid.as_deref();
        let is_among = |keys: Vec<Key>| keys.iter().any(|key| token.is_signed_by(key));
        Ok(is_among(self.keys(id).await?)
            || self.fetch_if_rested().await && is_among(self.known(id)))
    }

    async fn keys(&self, id: Option<&str>) -> Result<Vec<Key>, Problem> {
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
            (known, Some((_, false))) if known.is_empty() => Err(Problem::unavailable(format!(
                "the keys at {} cannot be fetched; try again",
                self.name
            ))),
            (known, _) => Ok(known),
        }
    }

    /// For a provider that rotates without changing `kid`. Returns whether it fetched.
    async fn fetch_if_rested(&self) -> bool {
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
        fetched.inspect_err(|error| tracing::warn!(%error, "cannot fetch {}", self.name)).is_ok()
    }

    pub(super) async fn fetch(&self) -> Result<usize, String> {
        #[derive(serde::Deserialize)]
        struct Set {
            keys: Vec<serde_json::Value>,
        }
        let set: Set = http::fetch_json(self.client.get(self.url.clone()), "a key set").await?;
        // A key of an unknown kind must not spoil the others.
        let keys: Keys = set.keys.into_iter().filter_map(Key::from_jwk).collect();
        *self.keys.lock() = keys.clone();
        Ok(keys.len())
    }
}
