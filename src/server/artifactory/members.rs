//! The routes that members call on each other. The guard has checked their secret.

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::RANGE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use crate::federation::bundle::Bundle;
use crate::federation::protocol::{MEMBER, MOST_BODY_BYTES, Reply};
use crate::record::repositories::binaries::Claim;
use crate::replica::compare::Page;
use crate::replica::repository::split_url;
use crate::server::body::parse_json;
use crate::server::query::{Query, Segment};
use crate::server::rest::Answer;
use crate::server::{Problem, Shared};

fn caller(headers: &HeaderMap) -> Result<&str, Problem> {
    let named = headers
        .get(MEMBER)
        .and_then(|url| url.to_str().ok())
        .filter(|url| split_url(url).is_some());
    named.ok_or_else(|| {
        Problem::bad_request(format!("a member gives its URL in the header {MEMBER}"))
    })
}

pub(super) async fn changes(
    State(app): Shared,
    Segment(key): Segment,
    headers: HeaderMap,
    body: Body,
) -> Answer<Reply> {
    let from = caller(&headers)?.into();
    let body = app.bodies.read(body, MOST_BODY_BYTES, "a fixed limit").await?;
    Ok(app.federation.receive(&key, from, parse_json(&body.bytes)?).await?.into())
}

pub(super) async fn items(
    State(app): Shared,
    Segment(key): Segment,
    headers: HeaderMap,
    query: Query,
) -> Answer<Page> {
    let repository = app.federation.shared_with(&key, caller(&headers)?).await?;
    Ok(app
        .federation
        .summaries(repository.id, query.last("after").unwrap_or_default())
        .await?
        .into())
}

pub(super) async fn ping(
    State(app): Shared,
    Segment(key): Segment,
    headers: HeaderMap,
) -> Result<StatusCode, Problem> {
    app.federation.shared_with(&key, caller(&headers)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn bundle(
    State(app): Shared,
    Segment(key): Segment,
    headers: HeaderMap,
    body: Body,
) -> Answer<Bundle> {
    let repo = app.federation.shared_with(&key, caller(&headers)?).await?.id;
    Ok(app.federation.bundle(repo, &app.bodies.json::<Vec<String>>(body).await?).await?.into())
}

#[derive(serde::Deserialize)]
pub(super) struct Named {
    key: String,
    sha256: String,
}

/// It gives only what the repository holds itself, and never fetches in its turn.
pub(super) async fn blob(
    State(app): Shared,
    Path(Named { key, sha256 }): Path<Named>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let repo = app.federation.shared_with(&key, caller(&headers)?).await?.id;
    let held = app.repositories.store.held(&Claim { repo, sha256 }).await?;
    let absent = || Problem::not_found("the member does not have these bytes");
    let (object, size) = held.ok_or_else(absent)?;
    match super::download::serve(&app, &object, size, headers.get(RANGE)).await {
        // The caller would take a 503 for an outage, and wait for ever.
        Err(_) if app.repositories.blobs.lacks(&object).await => Err(absent()),
        served => served,
    }
}
