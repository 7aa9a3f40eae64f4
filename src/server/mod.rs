//! A hub's HTTP face: who may come in, one module for each subscriber protocol, and REST.

pub(crate) mod access;
mod artifactory;
mod assets;
mod body;
mod event_stream;
mod graphql;
mod head_timer;
pub(crate) mod listener;
mod metrics;
mod openapi;
mod pipe;
mod problem;
mod query;
mod rest;
mod routes;
mod signalr;
mod sse;
mod streams;
mod upgrade;
mod views;
mod ws;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tower_http::cors::CorsLayer;

pub(crate) use graphql::GraphQlLimits;
pub(crate) use query::read_filter;

use self::access::Access;
use self::problem::Problem;
use crate::alerts::Alerts;
use crate::event::grant::Grant;
use crate::federation::Federation;
use crate::hub::Core;
use crate::query::Queries;
use crate::repository::Repositories;
use crate::streams::Streams;

/// What a page of another origin may read of an answer.
const EXPOSED_HEADERS: [&str; 12] = [
    "accept-ranges",
    "content-disposition",
    "content-range",
    "etag",
    "location",
    "retry-after",
    "trackside-ignored",
    "www-authenticate",
    "x-artifactory-filename",
    "x-checksum-md5",
    "x-checksum-sha1",
    "x-checksum-sha256",
];

pub(crate) struct Options {
    pub(crate) graphql: GraphQlLimits,
    pub(crate) metric_trains: usize,
    pub(crate) stream_chunk: usize,
    pub(crate) long_poll: Duration,
    pub(crate) trace_url: Option<String>,
    pub(crate) public_url: url::Url,
    /// Whether a setting gives it. Otherwise it is only the listening address.
    pub(crate) has_public_url: bool,
}

impl Options {
    /// What a path of the hub's follows, for the sender of these headers.
    fn origin(&self, headers: &axum::http::HeaderMap) -> String {
        let host = headers.get("host").and_then(|host| host.to_str().ok());
        match host.filter(|_| !self.has_public_url) {
            Some(host) => format!("{}://{host}", self.public_url.scheme()),
            None => self.public_url.as_str().trim_end_matches('/').into(),
        }
    }
}

pub(crate) struct App {
    pub(crate) core: Arc<Core>,
    pub(crate) repositories: Arc<Repositories>,
    pub(crate) federation: Arc<Federation>,
    pub(crate) access: Access,
    pub(crate) streams: Arc<Streams>,
    options: Options,
    alerts: Arc<Alerts>,
    train_metrics: Arc<metrics::TrainMetrics>,
    graphql: graphql::Endpoint,
    bodies: body::Budget,
    signalr: signalr::fallback::Sessions,
    descriptors: Arc<tokio::sync::Semaphore>,
    /// Each archive that is being read or written takes a thread.
    archives: Arc<tokio::sync::Semaphore>,
}

type Shared = State<Arc<App>>;

impl App {
    fn queries<'a>(&'a self, grant: &'a Grant) -> Queries<'a> {
        Queries { store: &self.core.store, limits: &self.core.options.reading, grant }
    }

    pub(crate) fn new(
        core: Arc<Core>,
        federation: Arc<Federation>,
        alerts: Arc<Alerts>,
        streams: Arc<Streams>,
        access: Access,
        options: Options,
    ) -> Arc<Self> {
        let bodies = body::Budget::new(core.options.reading.message);
        let train_metrics = metrics::TrainMetrics::new(options.metric_trains);
        let counted = train_metrics.clone();
        core.store.on_ended(move |ended| counted.count(ended));
        Arc::new(Self {
            alerts,
            streams,
            train_metrics,
            core,
            repositories: federation.repositories.clone(),
            federation,
            access,
            graphql: graphql::Endpoint::new(options.graphql),
            bodies,
            signalr: Default::default(),
            archives: Arc::new(tokio::sync::Semaphore::new(32)),
            descriptors: listener::spare_descriptors(),
            options,
        })
    }

    pub(crate) fn router<S>(self: &Arc<Self>) -> Router<S> {
        let unknown = async || {
            Problem::new(
                StatusCode::NOT_FOUND,
                "there is no such route; /v1/openapi.json lists them",
            )
        };
        let wrong_method = async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method")
        };
        let exposed = EXPOSED_HEADERS.into_iter().chain(streams::EXPOSED_HEADERS);
        let exposed: Vec<_> = exposed.map(axum::http::HeaderName::from_static).collect();
        let routes = routes::all().into_iter();
        routes
            .fold(Router::new(), |router, route| router.route(route.path, route.guarded(self)))
            .fallback(unknown)
            .method_not_allowed_fallback(wrong_method)
            // Outermost first. As one layer they cost a request fewer copies.
            .layer((
                axum::middleware::from_fn_with_state(self.clone(), around_every_request),
                // It mirrors any origin, since the layer above has refused the foreign ones.
                CorsLayer::very_permissive()
                    .expose_headers(exposed)
                    .max_age(Duration::from_secs(600)),
            ))
            .with_state(self.clone())
    }
}

async fn around_every_request(State(app): Shared, request: Request, next: Next) -> Response {
    let format = problem::Format::of(&request);
    format.apply(match access::site::check(&app, &request) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    })
}
