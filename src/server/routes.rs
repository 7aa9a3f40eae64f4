//! Every route, with who may call it. The router and the OpenAPI document are both made from
//! this table, so no route can be without a guard or a description.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::JsonSchema;
use tower::util::MapResponseLayer;

use super::access::{self, Need, sign_in};
use super::openapi::{self, Content, Parameter};
use super::rest::{alerts, events, hub, runs, trains, troubles};
use super::{App, Problem, assets, graphql, metrics, query, signalr, sse, streams, views, ws};
use crate::event::grant::Scope;

pub(super) const SUBSCRIBE: Need = Need::Scope(Scope::Subscribe);
pub(super) const PUBLISH: Need = Need::Scope(Scope::Publish);
const OPERATE: Need = Need::Scope(Scope::Operate);
const CANCEL: Need = Need::Scope(Scope::Cancel);
const ADMIN: Need = Need::Scope(Scope::Admin);
const OPERATE_ALL: Need = Need::Unnarrowed(Scope::Operate);

const STREAM: &str = "/v1/runs/{externalId}/streams/{*name}";

pub(super) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) need: Need,
    pub(super) summary: &'static str,
    pub(super) parameters: Vec<Parameter>,
    pub(super) request: Option<Content>,
    pub(super) status: u16,
    pub(super) response: Option<Content>,
    handler: MethodRouter<Arc<App>>,
}

/// `line` is a method and a path.
pub(super) fn route<T: 'static>(
    line: &'static str,
    need: Need,
    handler: impl Handler<T, Arc<App>>,
    summary: &'static str,
) -> Route {
    let (method, path) = line.split_once(' ').unwrap_or_default();
    let method: Method = method.parse().unwrap_or_default();
    let handler = on(MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET), handler);
    let parameters = (path.contains("{externalId}") || path.contains("{trainName}"))
        .then_some(openapi::ID)
        .into_iter()
        .collect();
    Route {
        method,
        path,
        need,
        summary,
        parameters,
        request: None,
        status: 200,
        response: None,
        handler,
    }
}

impl Route {
    pub(super) fn guarded(self, app: &Arc<App>) -> MethodRouter<Arc<App>> {
        let known: Vec<_> = self.parameters.iter().map(|parameter| parameter.0).collect();
        let keys = (self.path.starts_with("/v1/") || known.contains(&"after")).then_some(known);
        let entrance = Arc::new(Entrance { app: app.clone(), need: self.need, keys });
        let handler = self.handler.route_layer(from_fn_with_state(entrance, enter));
        match self.path {
            STREAM => handler.route_layer(MapResponseLayer::new(streams::defuse)),
            "/sse" => handler.route_layer(from_fn(sse::refuse_for_now)),
            _ => handler,
        }
    }

    pub(super) fn query(mut self, parameters: &[Parameter]) -> Self {
        self.parameters.extend(parameters);
        self
    }

    pub(super) fn takes(self, content: Content) -> Self {
        Self { request: Some(content), ..self }
    }

    pub(super) fn gives<T: JsonSchema>(self) -> Self {
        self.gives_as(Content::json::<T>())
    }

    pub(super) fn gives_as(self, content: Content) -> Self {
        Self { response: Some(content), ..self }
    }

    pub(super) fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }
}

struct Entrance {
    app: Arc<App>,
    need: Need,
    /// The keys that a query may have, on a route that names the others.
    keys: Option<Vec<&'static str>>,
}

/// One layer for both, since each layer copies all those within it for every request.
async fn enter(
    State(entrance): State<Arc<Entrance>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    access::guard(&entrance.app, entrance.need, &mut request).await?;
    let ignored = entrance.keys.as_ref().and_then(|keys| query::ignored_keys(request.uri(), keys));
    let mut response = next.run(request).await;
    response.headers_mut().extend(ignored);
    Ok(response)
}

pub(super) fn all() -> Vec<Route> {
    [
        record(),
        run_streams(),
        alerts(),
        subscriptions(),
        operations(),
        super::artifactory::routes(),
        pages(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[rustfmt::skip]
fn record() -> Vec<Route> {
    use openapi::{AFTER, CHILDREN, FEED, FILTERS, RUN_FILTERS, STATISTICS, TAG, limit};
    vec![
        route("POST /v1/events", PUBLISH, events::publish, "Records and broadcasts one event, an array or JSON Lines: all or nothing")
            .takes(Content::json::<events::Batch>()).gives::<events::Receipt>(),
        route("GET /v1/events", SUBSCRIBE, events::page, "A page of the record; 410 for an expired or foreign cursor")
            .query(FILTERS).query(FEED).query(&[limit::<1000>()]).gives::<events::EventPage>(),
        route("GET /v1/runs", SUBSCRIBE, runs::list, "Runs, newest first")
            .query(RUN_FILTERS).query(&[AFTER, limit::<500>()]).gives::<runs::RunPage>(),
        route("GET /v1/runs/{externalId}", SUBSCRIBE, runs::one, "A run, with its attempts and files")
            .gives::<views::RunDetails>(),
        route("GET /v1/runs/{externalId}/junctions", SUBSCRIBE, runs::junctions, "A run's junctions")
            .query(&[AFTER, limit::<1000>()]).gives::<runs::JunctionPage>(),
        route("GET /v1/runs/{externalId}/logs", OPERATE, runs::logs, "A run's log lines")
            .query(&[openapi::SEARCH_LINES, AFTER, limit::<1000>()]).gives::<runs::LogPage>(),
        route("POST /v1/runs/{externalId}/cancel", CANCEL, runs::cancel, "Asks the worker to stop; 409 if the run has ended")
            .query(&[CHILDREN]).status(202),
        route("GET /v1/runs/{externalId}/files/{*path}", SUBSCRIBE, runs::file, "A file that the run has attached, by its path in its repository")
            .query(&[openapi::REPO_OF_FILE]).gives_as(Content::text("*/*")),
        route("DELETE /v1/runs/{externalId}", ADMIN, runs::erase_one, "Erases a run, with its events and log lines")
            .query(&[openapi::FILES]).gives::<runs::Erased>(),
        route("DELETE /v1/runs", ADMIN, runs::erase_tagged, "Erases the runs with the tags that are given")
            .query(&[TAG, openapi::FILES]).gives::<runs::Erased>(),
        route("GET /v1/failures", OPERATE, troubles::failures, "Failed attempts, in groups by train, step and error")
            .query(openapi::SPAN).query(&[openapi::TRAIN, TAG, limit::<200>()]).gives::<troubles::Failures>(),
        route("GET /v1/logs", OPERATE, troubles::logs, "Log lines across runs, newest first")
            .query(openapi::SPAN).query(openapi::LOGS).query(&[AFTER, limit::<1000>()]).gives::<troubles::FoundLogs>(),
        route("GET /v1/manifests", SUBSCRIBE, trains::manifests, "What workers have declared about their trains")
            .query(&[AFTER, limit::<500>()]).gives::<trains::ManifestPage>(),
        route("GET /v1/trains", SUBSCRIBE, trains::statistics, "Counts and duration percentiles for each train")
            .query(openapi::SPAN).query(STATISTICS).gives::<trains::Trains>(),
    ]
}

#[rustfmt::skip]
fn run_streams() -> Vec<Route> {
    let bytes = Content::text("*/*");
    vec![
        route("GET /v1/runs/{externalId}/streams", SUBSCRIBE, streams::list, "A run's streams")
            .gives::<streams::Streams>(),
        route("GET /v1/runs/{externalId}/streams/{*name}", SUBSCRIBE, streams::read::read, "Reads a stream, by the Durable Streams protocol")
            .query(openapi::STREAM).gives_as(bytes),
        route("PUT /v1/runs/{externalId}/streams/{*name}", PUBLISH, streams::write::create, "Creates a stream of an open run; 200 if it exists")
            .takes(bytes).status(201),
        route("POST /v1/runs/{externalId}/streams/{*name}", PUBLISH, streams::write::append, "Appends to a stream, or closes it; 200 for a producer's new bytes")
            .takes(bytes).status(204),
        route("DELETE /v1/runs/{externalId}/streams/{*name}", PUBLISH, streams::write::delete, "Deletes a stream").status(204),
    ]
}

#[rustfmt::skip]
fn alerts() -> Vec<Route> {
    use openapi::{AFTER, TRAIN, limit};
    vec![
        route("GET /v1/alerts", OPERATE, alerts::list, "The open alerts")
            .query(&[TRAIN]).gives::<alerts::Alerts>(),
        route("GET /v1/schedules", OPERATE, alerts::schedules, "What is watched of each train, and when it runs next")
            .query(&[TRAIN, AFTER, limit::<500>()]).gives::<alerts::SchedulePage>(),
        route("PUT /v1/trains/{trainName}/mute", OPERATE, alerts::mute, "Raises no alert for the train until a time")
            .takes(Content::json::<alerts::Mute>()).status(204),
        route("DELETE /v1/trains/{trainName}/mute", OPERATE, alerts::unmute, "Ends a mute").status(204),
        route("DELETE /v1/trains/{trainName}/schedule", OPERATE, alerts::retire_or_restore, "Retires the schedule, until a manifest gives another")
            .status(204),
        route("PUT /v1/trains/{trainName}/schedule", OPERATE, alerts::retire_or_restore, "Watches a retired schedule again")
            .status(204),
        route("GET /v1/webhooks", OPERATE_ALL, alerts::webhooks, "How far each webhook has come, and what it has set aside")
            .gives::<alerts::Webhooks>(),
    ]
}

#[rustfmt::skip]
fn subscriptions() -> Vec<Route> {
    use openapi::{FEED, FILTERS, MANUAL};
    let feed = |route: Route| route.query(FILTERS).query(FEED);
    let reading = "GraphQL: a query, a WebSocket with graphql-transport-ws, or the explorer";
    let writing = |line| {
        route(line, Need::Identity, graphql::post, "GraphQL: a query or a mutation")
            .takes(Content::json::<serde_json::Value>()).gives::<serde_json::Value>()
    };
    vec![
        feed(route("GET /ws", Need::SubscribeSoon, ws::open, "Subscribes by WebSocket")).query(&[MANUAL]).status(101),
        feed(route("GET /sse", SUBSCRIBE, sse::open, "Subscribes by Server-Sent Events"))
            .gives_as(Content::text("text/event-stream")),
        feed(route("GET /hubs/trax-events", SUBSCRIBE, signalr::open, "Subscribes by SignalR: a WebSocket, or with `id` an event stream or a poll")).status(101),
        route("POST /hubs/trax-events", SUBSCRIBE, signalr::fallback::send, "Takes a SignalR client's messages, where it has no WebSocket"),
        route("DELETE /hubs/trax-events", SUBSCRIBE, signalr::fallback::end, "Ends a SignalR connection that polls").status(202),
        route("POST /hubs/trax-events/negotiate", SUBSCRIBE, signalr::negotiate, "SignalR's negotiation")
            .gives::<serde_json::Value>(),
        route("GET /graphql", Need::SubscribeSoon, graphql::get, reading).gives::<serde_json::Value>(),
        route("GET /trax/graphql", Need::SubscribeSoon, graphql::get, reading).gives::<serde_json::Value>(),
        writing("POST /graphql"),
        writing("POST /trax/graphql"),
    ]
}

#[rustfmt::skip]
fn operations() -> Vec<Route> {
    vec![
        route("GET /healthz", Need::Nothing, async || "ok\n", "Whether the hub is alive")
            .gives_as(Content::text("text/plain")),
        route("GET /readyz", Need::Nothing, hub::readiness, "Whether the hub hears the bus and can use the record; 503 if not")
            .gives::<hub::Readiness>(),
        route("GET /metrics", OPERATE_ALL, metrics::show, "Prometheus metrics")
            .gives_as(Content::text("text/plain")),
        route("GET /v1/status", OPERATE_ALL, hub::status, "Connections, queues, the bus and the record")
            .gives::<crate::hub::status::Status>(),
        route("GET /v1/session", Need::Identity, hub::session, "What the caller's credential allows")
            .gives::<hub::Session>(),
        route("GET /auth/methods", Need::Nothing, sign_in::methods, "How one can sign in")
            .gives::<sign_in::SignInMethods>(),
        route("GET /auth/login", Need::Nothing, sign_in::login, "Signs in at the provider, and comes back to the fragment in `next`").status(303),
        route("GET /auth/callback", Need::Nothing, sign_in::callback, "Where the provider sends the browser back").status(303),
        route("POST /auth/logout", Need::Nothing, sign_in::logout, "Ends the cookie's session, on every hub").status(204),
        route("POST /v1/revocations", OPERATE_ALL, access::revoke, "Revokes a token or a subject, on every hub")
            .takes(Content::json::<access::Revocation>()).status(204),
        route("GET /v1/openapi.json", Need::Nothing, openapi::show, "This document")
            .gives::<serde_json::Value>(),
    ]
}

#[rustfmt::skip]
fn pages() -> Vec<Route> {
    vec![
        route("GET /", Need::Nothing, assets::dashboard, "The dashboard").gives_as(Content::text("text/html")),
        route("GET /index.html", Need::Nothing, assets::dashboard, "The dashboard").gives_as(Content::text("text/html")),
        route("GET /trackside.js", Need::Nothing, assets::client, "The browser client")
            .gives_as(Content::text("text/javascript")),
        route("GET /assets/{*file}", Need::Nothing, assets::asset, "The dashboard's own files, whose names may change")
            .gives_as(Content::text("*/*")),
    ]
}
