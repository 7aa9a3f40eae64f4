//! The dashboard, the explorer and the browser client, compiled in.

use axum::extract::OriginalUri;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};

use super::query::Segment;
use super::{Problem, upgrade};

const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; \
                      form-action 'self'; frame-ancestors 'none'; object-src 'none'";

#[derive(rust_embed::Embed)]
#[folder = "static"]
#[exclude = "*.tgz"]
struct Assets;

pub(super) fn file(name: &str, headers: &HeaderMap) -> Result<Response, Problem> {
    let file = Assets::get(name).ok_or_else(|| Problem::not_found("there is no such file"))?;
    let tag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12]));
    let is_known = upgrade::lists(headers, IF_NONE_MATCH, &tag);
    let kind = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_octet_stream());
    let fixed = [
        (CACHE_CONTROL, "no-cache"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
    ];
    Ok(match is_known {
        true => (StatusCode::NOT_MODIFIED, [(ETAG, tag)], fixed).into_response(),
        false => ([(ETAG, tag), (CONTENT_TYPE, kind)], fixed, file.data).into_response(),
    })
}

pub(super) async fn dashboard(
    OriginalUri(uri): OriginalUri,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    // The page's links are relative, so under a prefix it needs an address within that.
    match uri.path().rsplit('/').next() {
        Some("" | "index.html") | None => file("index.html", &headers),
        Some(prefix) => Ok(Redirect::temporary(&format!("./{prefix}/index.html")).into_response()),
    }
}

pub(super) async fn client(headers: HeaderMap) -> Result<Response, Problem> {
    file("trackside.js", &headers)
}

pub(super) async fn asset(Segment(name): Segment, headers: HeaderMap) -> Result<Response, Problem> {
    file(&name, &headers)
}
