//! `/v1/manifests` and `/v1/trains`.

use std::time::Duration;

use async_graphql::SimpleObject;
use axum::extract::State;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{Answer, Caller};
use crate::event::{Manifest, Text, Timestamp};
use crate::record::statistics::Tally;
use crate::server::query::Query;
use crate::server::{Problem, Shared};
use crate::setting::parse_duration;

const MOST_BUCKETS: i64 = 1000;

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct ManifestPage {
    pub(in crate::server) manifests: Vec<Manifest>,
    pub(in crate::server) next: Option<Text>,
}

pub(in crate::server) async fn manifests(
    State(app): Shared,
    Extension(pass): Caller,
    query: Query,
) -> Answer<ManifestPage> {
    let after = query.names("after", &app.core.options.reading)?.pop_last().unwrap_or_default();
    let page = app.core.store.manifests(&pass.grant, &after, query.limit(100, 500)?).await?;
    Ok(Json(ManifestPage { manifests: page.items, next: page.next }))
}

/// Percentiles are of the runs that ended, and at most 4% above the exact ones.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
struct Figures {
    completed: i64,
    failed: i64,
    cancelled: i64,
    #[graphql(name = "p50Ms")]
    p50_ms: Option<f64>,
    #[graphql(name = "p95Ms")]
    p95_ms: Option<f64>,
    #[graphql(name = "p99Ms")]
    p99_ms: Option<f64>,
}

impl From<&Tally> for Figures {
    fn from(tally: &Tally) -> Self {
        let [p50_ms, p95_ms, p99_ms] = [50, 95, 99].map(|percent| tally.percentile_ms(percent));
        Self {
            completed: tally.completed,
            failed: tally.failed,
            cancelled: tally.cancelled,
            p50_ms,
            p95_ms,
            p99_ms,
        }
    }
}

#[derive(Serialize, JsonSchema, SimpleObject)]
struct Bucket {
    start: Timestamp,
    #[serde(flatten)]
    #[graphql(flatten)]
    figures: Figures,
}

#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct TrainStats {
    train_name: String,
    running: i64,
    #[serde(flatten)]
    #[graphql(flatten)]
    figures: Figures,
    /// Those in which no run ended are left out.
    buckets: Vec<Bucket>,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct Trains {
    pub(in crate::server) trains: Vec<TrainStats>,
}

pub(in crate::server) async fn statistics(
    State(app): Shared,
    Extension(pass): Caller,
    query: Query,
) -> Answer<Trains> {
    let millis = |duration: Duration| duration.as_millis() as i64;
    let span = query.parsed("since", parse_duration)?.map_or(86_400_000, millis);
    let bucket = query.parsed("bucket", parse_duration)?.map(millis);
    if bucket.is_some_and(|bucket| bucket == 0 || span / bucket > MOST_BUCKETS) {
        return Err(Problem::bad_request(format!(
            "`bucket` must cut `since` into {MOST_BUCKETS} parts at most"
        )));
    }
    let (trains, since) =
        (query.names("train", &app.core.options.reading)?, Timestamp::now().millis() - span);
    let all = app.core.store.statistics(&trains, since, bucket, &pass.grant).await?;
    let trains = all.into_iter().map(|(train_name, train)| {
        let bucket = |(&start, tally): (&i64, &Tally)| Bucket {
            start: Timestamp::from_millis(start),
            figures: tally.into(),
        };
        let buckets = train.buckets.iter().map(bucket).collect();
        TrainStats { train_name, running: train.running, figures: (&train.total).into(), buckets }
    });
    Ok(Json(Trains { trains: trains.collect() }))
}
