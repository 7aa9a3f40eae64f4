//! `/v1/alerts`, `/v1/schedules`, `/v1/webhooks`, and an operator's orders for a train.

use axum::body::Body;
use axum::extract::State;
use axum::http::{Method, StatusCode};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Answer, Caller};
use crate::alerts::delivery::WebhookStatus;
use crate::alerts::{self, Schedule};
use crate::event::grant::Grant;
use crate::event::{Alert, Declaration, Text, Timestamp};
use crate::query::{names, time_ahead};
use crate::record::trains::Order;
use crate::server::query::{Query, Segment};
use crate::server::{App, Problem, Shared};

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct Alerts {
    /// Oldest first.
    alerts: Vec<OpenAlert>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenAlert {
    train_name: Text,
    #[serde(flatten)]
    alert: Alert,
}

pub(in crate::server) async fn list(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<Alerts> {
    let trains = names("train", &query.values("train"), &app.core.options.reading)?;
    let mut open = alerts::open(&app.core.store).await?;
    open.retain(|(it, _)| {
        principal.grant.covers_train(it) && (trains.is_empty() || trains.contains(it))
    });
    let alerts = open.into_iter().map(|(train_name, alert)| OpenAlert { train_name, alert });
    Ok(Json(Alerts { alerts: alerts.collect() }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct SchedulePage {
    schedules: Vec<TrainSchedule>,
    next: Option<Text>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TrainSchedule {
    train_name: Text,
    schedule: Option<Text>,
    time_zone: Option<Text>,
    start_grace_seconds: Option<f64>,
    timeout_seconds: Option<f64>,
    /// Whether a missed run raises an alert.
    watched: bool,
    /// Why the schedule cannot be read.
    problem: Option<String>,
    next_run_at: Option<Timestamp>,
    retired: Option<bool>,
    muted_until: Option<Timestamp>,
}

impl TrainSchedule {
    fn new((declaration, watch): (Declaration, Option<String>)) -> Self {
        let (now, is_retired) = (Timestamp::now().millis(), declaration.is_retired());
        let manifest = declaration.manifest.unwrap_or_default();
        let (schedule, problem) = match Schedule::of(&manifest).transpose() {
            Ok(schedule) => (schedule.filter(|_| !is_retired), None),
            Err(problem) => (None, Some(problem)),
        };
        let next = schedule.as_ref().and_then(|schedule| {
            let covered = watch.as_deref().and_then(alerts::covered_until);
            let next = covered.and_then(|until| schedule.next_after(until));
            next.filter(|&next| next > now).or_else(|| schedule.next_after(now))
        });
        Self {
            train_name: declaration.train,
            schedule: manifest.schedule,
            time_zone: manifest.time_zone,
            start_grace_seconds: manifest.start_grace_seconds,
            timeout_seconds: manifest.timeout_seconds,
            watched: schedule.is_some(),
            problem,
            next_run_at: next.map(Timestamp::from_millis),
            retired: is_retired.then_some(true),
            muted_until: declaration.muted_until.filter(|&at| at > now).map(Timestamp::from_millis),
        }
    }
}

pub(in crate::server) async fn schedules(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<SchedulePage> {
    let page =
        app.queries(&principal.grant).declarations(&query.values("train"), query.paging()).await?;
    let schedules = page.items.into_iter().map(TrainSchedule::new).collect();
    Ok(Json(SchedulePage { schedules, next: page.next }))
}

async fn give(app: &App, grant: &Grant, train: &str, order: Order) -> Result<StatusCode, Problem> {
    app.core.options.reading.check_name("trainName", train).map_err(Problem::bad_request)?;
    if !grant.covers_train(train) {
        return Err(Problem::forbidden("the token does not cover all of the train's runs"));
    }
    let is_given = app.core.store.give_order(&train.into(), order).await?;
    is_given
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| Problem::not_found("the train has no schedule"))
}

#[derive(Deserialize, JsonSchema)]
pub(in crate::server) struct Mute {
    /// A time, or a span from now such as `2h`.
    until: String,
}

pub(in crate::server) async fn mute(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(train): Segment,
    body: Body,
) -> Result<StatusCode, Problem> {
    let Mute { until } = app.bodies.json(body).await?;
    let until =
        time_ahead(&until).map_err(|why| Problem::bad_request(format!("`until`: {why}")))?;
    give(&app, &principal.grant, &train, Order::Mute(Some(until.millis()))).await
}

pub(in crate::server) async fn unmute(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(train): Segment,
) -> Result<StatusCode, Problem> {
    give(&app, &principal.grant, &train, Order::Mute(None)).await
}

pub(in crate::server) async fn retire_or_restore(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(train): Segment,
    method: Method,
) -> Result<StatusCode, Problem> {
    give(&app, &principal.grant, &train, Order::Retire(method == Method::DELETE)).await
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct Webhooks {
    webhooks: Vec<WebhookStatus>,
}

pub(in crate::server) async fn webhooks(State(app): Shared) -> Answer<Webhooks> {
    Ok(Json(Webhooks { webhooks: app.alerts.webhook_status(&app.core.store).await? }))
}
