//! What a hub says of itself, and of its caller.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;

use super::Caller;
use crate::event::grant::Scope;
use crate::event::{Text, Timestamp};
use crate::hub::status::Status;
use crate::server::Shared;

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct Readiness {
    ready: bool,
    /// `up` or `down`, as is `record`.
    bus: &'static str,
    record: &'static str,
}

pub(in crate::server) async fn readiness(State(app): Shared) -> (StatusCode, Json<Readiness>) {
    let (core, word) = (&app.core, |is_up| if is_up { "up" } else { "down" });
    let ready = core.is_ready();
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (
        status,
        Json(Readiness { ready, bus: word(core.is_bus_up()), record: word(core.is_record_up()) }),
    )
}

pub(in crate::server) async fn status(State(app): Shared) -> Json<Status> {
    Json(app.core.status())
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct Session {
    access_control: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<Text>,
    /// With those that others imply.
    scopes: Vec<&'static str>,
    /// What the credential is limited by: `runs`, `trains`, `tags` or `repos`.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    narrowed: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    /// The hub's clock.
    now: Timestamp,
    /// `dashboard.trace_url`
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_url: Option<String>,
    /// The caller has signed in at a provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    cookie: Option<bool>,
}

pub(in crate::server) async fn session(
    State(app): Shared,
    Extension(principal): Caller,
    headers: axum::http::HeaderMap,
) -> Json<Session> {
    let grant = &principal.grant;
    let limits = [
        ("runs", grant.runs.is_some()),
        ("trains", grant.trains.is_some()),
        ("tags", !grant.tags.is_empty()),
        ("repos", grant.repos.is_some()),
    ];
    Json(Session {
        narrowed: limits.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect(),
        now: Timestamp::now(),
        trace_url: app.options.trace_url.clone(),
        cookie: app
            .cookie_session(&headers)
            .filter(|it| it.digest == principal.digest)
            .map(|_| true),
        access_control: app.access.is_on(),
        subject: principal.subject.clone(),
        scopes: Scope::ALL
            .into_iter()
            .filter(|&scope| principal.grant.has(scope))
            // `operate` has always meant that too.
            .filter(|&scope| scope != Scope::Cancel || !principal.grant.has(Scope::Operate))
            .map(Scope::name)
            .collect(),
        expires_at: principal.expires_at.map(Timestamp::from_millis),
    })
}
