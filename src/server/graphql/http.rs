//! GraphQL over HTTP, as its specification has it.

use std::sync::Arc;

use async_graphql::ServerError;
use async_graphql::parser::types::OperationType;
use async_graphql_axum::GraphQLRequest;
use axum::extract::{FromRequest, Request, State};
use axum::http::header::{ACCEPT, ALLOW, CONTENT_TYPE, SEC_WEBSOCKET_PROTOCOL};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use serde_json::json;

use super::socket::{OLD_SUBPROTOCOL, SUBPROTOCOL, Socket};
use super::{Outcome, execute, invalid, screening};
use crate::event::principal::Principal;
use crate::fanout::{CloseReason, Dialect};
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared, access, assets, upgrade};

const STRICT: &str = "application/graphql-response+json";

fn mentions(headers: &HeaderMap, name: HeaderName, media_type: &str) -> bool {
    let listed = headers
        .get_all(name)
        .into_iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','));
    listed
        .filter_map(|item| item.split(';').next())
        .any(|item| item.trim().eq_ignore_ascii_case(media_type))
}

/// How the client wants its answer.
#[derive(Clone, Copy)]
struct Reply {
    is_strict: bool,
}

impl Reply {
    fn to(headers: &HeaderMap) -> Self {
        Self { is_strict: mentions(headers, ACCEPT, STRICT) }
    }

    fn with(self, status: StatusCode, body: impl serde::Serialize) -> Response {
        let kind = if self.is_strict { STRICT } else { "application/json" };
        (status, [(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], Json(body)).into_response()
    }

    fn refuse(self, problem: &Problem) -> Response {
        let status = StatusCode::from_u16(problem.status).unwrap_or_default();
        self.with(status, json!({ "errors": invalid(&problem.detail) }))
    }

    /// Older clients take any status but 200 for a fault of the transport.
    fn invalid(self, errors: &[ServerError]) -> Response {
        let status = if self.is_strict { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        self.with(status, json!({ "errors": errors }))
    }

    async fn answer(
        self,
        app: Arc<App>,
        principal: Arc<Principal>,
        mut request: async_graphql::Request,
        may_change: bool,
    ) -> Response {
        if request.query.is_empty() {
            return self.refuse(&Problem::bad_request("`query` is missing"));
        }
        let outcome = match screening::screen(&mut request, app.graphql.limits) {
            Ok(OperationType::Mutation) if !may_change => {
                let refusal = Problem::new(StatusCode::METHOD_NOT_ALLOWED, "a mutation needs POST");
                return ([(ALLOW, "POST")], self.refuse(&refusal)).into_response();
            }
            Ok(kind) => execute(app, principal, request, kind).await,
            Err(errors) => Outcome::Invalid(errors),
        };
        match outcome {
            Outcome::Result(response) => self.with(StatusCode::OK, response),
            Outcome::Invalid(errors) => self.invalid(&errors),
            Outcome::Subscription(_) => self
                .invalid(&invalid(format!("a subscription needs a WebSocket with {SUBPROTOCOL}"))),
        }
    }
}

pub(in crate::server) async fn get(
    State(app): Shared,
    query: Query,
    request: Request,
) -> Result<Response, Problem> {
    let headers = request.headers();
    if upgrade::is_requested(headers) {
        return open_socket(&app, request);
    }
    if query.last("query").is_none() && mentions(headers, ACCEPT, "text/html") {
        // The page's links are relative to the hub's root.
        if request.uri().path() == "/trax/graphql" {
            return Ok(Redirect::temporary("../graphql").into_response());
        }
        return assets::file("explorer.html", headers);
    }
    let principal =
        request.extensions().get::<Arc<Principal>>().cloned().ok_or_else(access::no_token)?;
    let reply = Reply::to(headers);
    let mut operation = async_graphql::Request::new(query.last("query").unwrap_or_default());
    operation.operation_name = query.last("operationName").map(Into::into);
    match query
        .parsed("variables", |text| serde_json::from_str(text).map_err(|error| error.to_string()))
    {
        Ok(variables) => operation.variables = variables.unwrap_or_default(),
        Err(problem) => return Ok(reply.refuse(&problem)),
    }
    Ok(reply.answer(app, principal, operation, false).await)
}

fn open_socket(app: &Arc<App>, request: Request) -> Result<Response, Problem> {
    let is_offered = |name: &&str| upgrade::lists(request.headers(), SEC_WEBSOCKET_PROTOCOL, name);
    let agreed = [SUBPROTOCOL, OLD_SUBPROTOCOL].into_iter().find(is_offered);
    let is_old = agreed == Some(OLD_SUBPROTOCOL);
    let protocol = Arc::new(Socket { app: app.clone(), is_old, is_acknowledged: false });
    let mut response = upgrade::accept(app, request, Dialect::GraphQl, protocol, move |link| {
        if agreed.is_none() {
            link.close(&CloseReason::Violation(4406, "Subprotocol not acceptable".into()));
        }
    })?;
    if let Some(agreed) = agreed {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(agreed));
    }
    Ok(response)
}

pub(in crate::server) async fn post(
    State(app): Shared,
    Extension(principal): Caller,
    request: Request,
) -> Response {
    let reply = Reply::to(request.headers());
    match read(&app, request).await {
        Ok(operation) => reply.answer(app, principal, operation, true).await,
        Err(problem) => reply.refuse(&problem),
    }
}

/// The library's extractor has no limit, and takes uploads, so it gets only a checked body.
async fn read(app: &App, request: Request) -> Result<async_graphql::Request, Problem> {
    let (parts, body) = request.into_parts();
    if !mentions(&parts.headers, CONTENT_TYPE, "application/json") {
        return Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the body must be application/json",
        ));
    }
    let body =
        app.graphql.bodies.read(body, app.graphql.limits.body, "limits.graphql_body").await?;
    let json = crate::server::body::without_bom(&body.bytes).to_vec();
    match <GraphQLRequest>::from_request(Request::from_parts(parts, json.into()), &()).await {
        Ok(request) => Ok(request.into_inner()),
        Err(_) => Err(Problem::bad_request(
            "the body must be one JSON object, with `query` as text and `variables` as an object",
        )),
    }
}
