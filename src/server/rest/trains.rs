//! `/v1/manifests` and `/v1/trains`.

use axum::extract::State;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, Caller};
use crate::event::{Manifest, Text, Timestamp};
use crate::server::Shared;
use crate::server::query::Query;
use crate::server::views::TrainStats;
use crate::setting::parse_duration;

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct ManifestPage {
    pub(in crate::server) manifests: Vec<Manifest>,
    pub(in crate::server) next: Option<Text>,
}

pub(in crate::server) async fn manifests(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<ManifestPage> {
    let page = app.queries(&principal.grant).manifests(query.paging()).await?;
    Ok(Json(ManifestPage { manifests: page.items, next: page.next }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct Trains {
    /// The times that were counted. Where a minute is crowded, all of it is.
    since: Timestamp,
    until: Timestamp,
    pub(in crate::server) trains: Vec<TrainStats>,
}

pub(in crate::server) async fn statistics(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<Trains> {
    let (span, bucket) = (super::troubles::span(&query)?, query.parsed("bucket", parse_duration)?);
    let all =
        app.queries(&principal.grant).statistics(&query.values("train"), span, bucket).await?;
    let [since, until] = [all.times.start, all.times.end].map(Timestamp::from_millis);
    Ok(Json(Trains {
        since,
        until,
        trains: all.trains.into_iter().map(TrainStats::from).collect(),
    }))
}
