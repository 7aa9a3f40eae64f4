//! The rules of every HTTP call that Trackside makes.

use std::time::Duration;

use reqwest::redirect::Policy;
use url::Url;

use crate::SetupError;

/// The error does not quote the text, which may hold a password.
pub(crate) fn parse_url(key: &str, text: &str) -> Result<Url, SetupError> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| SetupError::setting(key, "it must be a URL such as http://127.0.0.1:7400"))
}

/// It follows no redirect, so a credential goes only where it was meant to.
pub(crate) fn client() -> Result<reqwest::Client, SetupError> {
    client_with(Policy::none())
}

/// For requests that carry no credential. It follows a few redirects, and none out of TLS.
pub(crate) fn client_for_public_files() -> Result<reqwest::Client, SetupError> {
    client_with(Policy::custom(|step| {
        let leaves_tls = step.url().scheme() != "https"
            && step.previous().iter().any(|it| it.scheme() == "https");
        if leaves_tls || step.previous().len() > 5 {
            step.error("too many redirects, or one out of TLS")
        } else {
            step.follow()
        }
    }))
}

fn client_with(redirects: Policy) -> Result<reqwest::Client, SetupError> {
    reqwest::Client::builder()
        .redirect(redirects)
        .connect_timeout(Duration::from_secs(5))
        // Less than a hub's `limits.headers`, after which it closes an idle connection.
        .pool_idle_timeout(Duration::from_secs(5))
        .user_agent(concat!("trackside/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(|error| SetupError::io("set up HTTP")(std::io::Error::other(describe(error))))
}

/// `base` with more segments, each encoded.
pub(crate) fn below<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The cause alone, without the URL.
pub(crate) fn describe(error: reqwest::Error) -> String {
    crate::error::with_causes(&error.without_url())
}

pub(crate) async fn read_body(
    mut response: reqwest::Response,
    most: usize,
) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > most {
            return Err(format!("the answer is over {most} bytes"));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// A small document, which is to be `what`.
pub(crate) async fn fetch_json<T: serde::de::DeserializeOwned>(
    request: reqwest::RequestBuilder,
    what: &str,
) -> Result<T, String> {
    let response = request.timeout(Duration::from_secs(5)).send().await;
    let body = read_body(
        response.and_then(reqwest::Response::error_for_status).map_err(describe)?,
        1 << 20,
    )
    .await?;
    serde_json::from_slice(&body).map_err(|error| format!("it is not {what}: {error}"))
}

/// What a hub's refusal says, in either of its two formats.
pub(crate) fn reason_in(body: &[u8], status: reqwest::StatusCode) -> String {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let said = body["detail"].as_str().or(body["errors"][0]["message"].as_str());
    said.map_or_else(|| status.to_string(), |said| said[..said.floor_char_boundary(1000)].into())
}
