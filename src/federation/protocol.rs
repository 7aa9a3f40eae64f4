//! Version 1 of what members say to each other. `docs/federation-protocol.md` describes it.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Federation;
use crate::client::http;
use crate::event::Text;
use crate::replica::link::{Mark, SyncResult};
use crate::replica::repository::{Repository, Settings, split_url};
use crate::replica::{Conflict, Item};

/// The header in which a member names itself.
pub(crate) const MEMBER: &str = "x-trackside-member";
pub(crate) const MOST_BODY_BYTES: usize = 32 << 20;
/// In one letter: room for a folder's publication, and for what is queued beside it.
pub(super) const MOST_CHANGES: usize = 4 * crate::repository::publication::MOST_FILES;
/// How long a member may say nothing.
pub(super) const SILENCE: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Letter {
    pub(super) to: Text,
    pub(super) identity: i64,
    pub(super) settings: Settings,
    /// Left out until the sender has checked what the target remembers of it.
    pub(super) head: Option<Mark>,
    /// The furthest that the sender has seen the target's log.
    pub(super) remembered: Option<Mark>,
    /// Asks the target for a Full Sync towards the sender.
    pub(super) sync_back: bool,
    pub(super) changes: Vec<Item>,
    pub(super) last_sync: Option<SyncResult>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reply {
    pub(super) identity: i64,
    pub(super) settings: Settings,
    pub(super) head: Mark,
    pub(super) remembered: Option<Mark>,
    /// The target's log never came to the letter's `remembered`, as far as it can tell.
    pub(super) is_restored: bool,
    /// False if the modes forbid files this way. Then no change was applied.
    pub(super) takes_files: bool,
    pub(super) rejected: Vec<Rejection>,
    /// The first release does not say, and is sent no letter that is larger than a batch.
    pub(super) most_changes: Option<usize>,
    pub(super) last_sync: Option<SyncResult>,
    /// Those that the letter's changes have won, which the sender may never have met.
    #[serde(default)]
    pub(super) conflicts: Vec<Conflict>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Rejection {
    pub(super) path: Text,
    pub(super) reason: String,
    /// Nothing is wrong with the change, but another must come first. It spends no retry.
    pub(super) waits: bool,
}

/// A call that did not get what it asked for.
pub(super) struct CallError {
    /// `None` if nothing answered.
    pub(super) status: Option<StatusCode>,
    pub(super) reason: String,
}

impl CallError {
    pub(super) fn silence(reason: impl ToString) -> Self {
        Self { status: None, reason: reason.to_string() }
    }
}

impl From<CallError> for super::Fault {
    fn from(error: CallError) -> Self {
        Self::Unavailable(error.reason)
    }
}

pub(super) struct Call<'a> {
    pub(super) from: &'a Repository,
    /// Only ever a URL from the repository's settings.
    pub(super) to: &'a str,
    pub(super) method: Method,
    pub(super) route: &'a [&'a str],
}

impl Federation {
    pub(super) async fn call(
        &self,
        call: Call<'_>,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
        query: &[(&str, &str)],
    ) -> Result<Response, CallError> {
        let secret = self
            .setup
            .options
            .secret
            .as_ref()
            .ok_or_else(|| CallError::silence("federation.secret is not set"))?;
        let (hub, key) = split_url(call.to)
            .ok_or_else(|| CallError::silence("the member's URL is malformed"))?;
        let mut url = http::below(
            &hub,
            ["artifactory", "api", "federation", "v1", key].iter().chain(call.route).copied(),
        );
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let request = finish(
            self.http
                .request(call.method, url)
                .bearer_auth(&secret.0)
                .header(MEMBER, &*call.from.url),
        );
        let response = patiently(async { request.send().await.map_err(in_plain_words) }).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = patiently(http::read_body(response, 1 << 16)).await.unwrap_or_default();
        Err(CallError {
            status: Some(status),
            reason: format!("the member answered: {}", http::reason_in(&body, status)),
        })
    }
}

/// Why a request got no answer, for an operator to read.
fn in_plain_words(error: reqwest::Error) -> String {
    use std::io::ErrorKind::{
        ConnectionRefused, ConnectionReset, HostUnreachable, NetworkUnreachable,
    };
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    let root = causes.last().unwrap_or(&error);
    match root.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
        Some(ConnectionRefused) => {
            "nothing listens at its address, so the connection was refused".into()
        }
        Some(HostUnreachable | NetworkUnreachable) => "there is no route to its address".into(),
        Some(ConnectionReset) => "it closed the connection".into(),
        _ => format!("it does not answer ({root})"),
    }
}

pub(super) async fn patiently<T>(
    answer: impl Future<Output = Result<T, String>>,
) -> Result<T, CallError> {
    let answer = tokio::time::timeout(SILENCE, answer).await;
    answer
        .unwrap_or_else(|_| Err(format!("no answer within {SILENCE:?}")))
        .map_err(CallError::silence)
}

pub(super) async fn read<T: DeserializeOwned>(response: Response) -> Result<T, CallError> {
    let body = patiently(http::read_body(response, MOST_BODY_BYTES)).await?;
    serde_json::from_slice(&body)
        .map_err(|error| CallError::silence(format!("the member's answer cannot be read: {error}")))
}
