//! A hub's HTTP face: who may come in, one module for each subscriber protocol, and REST.

pub(crate) mod access;
mod artifactory;
mod assets;
mod body;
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
mod upgrade;
mod views;
mod ws;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use tower_http::cors::CorsLayer;

pub(crate) use graphql::GraphQlLimits;

use self::access::Access;
use self::problem::Problem;
use crate::event::grant::Grant;
use crate::federation::Federation;
use crate::hub::Core;
use crate::query::Queries;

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

pub(crate) struct App {
    pub(crate) core: Arc<Core>,
    pub(crate) federation: Arc<Federation>,
    pub(crate) access: Access,
    graphql: graphql::Endpoint,
    bodies: body::Budget,
    signalr: signalr::fallback::Sessions,
    descriptors: Arc<tokio::sync::Semaphore>,
}

type Shared = axum::extract::State<Arc<App>>;

impl App {
    fn queries<'a>(&'a self, grant: &'a Grant) -> Queries<'a> {
        Queries { store: &self.core.store, limits: &self.core.options.reading, grant }
    }

    pub(crate) fn new(
        core: Arc<Core>,
        federation: Arc<Federation>,
        access: Access,
        limits: GraphQlLimits,
    ) -> Arc<Self> {
        let bodies = body::Budget::new(core.options.reading.message);
        Arc::new(Self {
            core,
            federation,
            access,
            graphql: graphql::Endpoint::new(limits),
            bodies,
            signalr: Default::default(),
            descriptors: listener::spare_descriptors(),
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
        let routes = routes::all().into_iter();
        routes
            .fold(Router::new(), |router, route| router.route(route.path, route.guarded(self)))
            .fallback(unknown)
            .method_not_allowed_fallback(wrong_method)
            .layer(axum::middleware::from_fn(sse::refuse_for_now))
            // It mirrors any origin, since the layer below has refused the foreign ones.
            .layer(
                CorsLayer::very_permissive()
                    .expose_headers(EXPOSED_HEADERS.map(axum::http::HeaderName::from_static))
                    .max_age(Duration::from_secs(600)),
            )
            .layer(axum::middleware::from_fn_with_state(self.clone(), access::site::check))
            .layer(axum::middleware::from_fn(problem::in_the_route_s_format))
            .with_state(self.clone())
    }
}
