//! `/graphql`. async-graphql validates every operation and runs queries. A subscription is
//! compiled to a [`projection`], so the engine does its work once for each distinct selection.

mod allowance;
mod http;
mod projection;
mod queries;
pub(super) mod scalars;
mod screening;
mod socket;
mod subscriptions;

use std::sync::Arc;

use async_graphql::parser::types::OperationType;
use async_graphql::{Request, Response, ServerError};
use futures_util::StreamExt;

pub(super) use http::{get, post};

use self::queries::{Caller, Mutation, Query};
use self::subscriptions::{Plan, PlanSlot, Subscription};
use super::App;
use crate::event::principal::Principal;

type Schema = async_graphql::Schema<Query, Mutation, Subscription>;

#[derive(Clone, Copy)]
pub(crate) struct GraphQlLimits {
    pub(crate) depth: usize,
    pub(crate) complexity: usize,
    pub(crate) body: usize,
    pub(crate) answer: usize,
}

pub(super) struct Endpoint {
    schema: Schema,
    limits: GraphQlLimits,
    /// Its own, so that readers cannot starve publishers.
    bodies: super::body::Budget,
}

impl Endpoint {
    pub(super) fn new(limits: GraphQlLimits) -> Self {
        let schema = Schema::build(Query, Mutation, Subscription)
            .limit_depth(limits.depth)
            .limit_complexity(limits.complexity)
            .limit_directives(8)
            .extension(allowance::Allowance::of(limits.answer));
        Self { schema: schema.finish(), limits, bodies: super::body::Budget::new(limits.body) }
    }
}

#[cfg(test)]
pub(super) fn sdl() -> String {
    Schema::new(Query, Mutation, Subscription).sdl()
}

enum Outcome {
    /// Nothing was executed.
    Invalid(Vec<ServerError>),
    Result(Box<Response>),
    Subscription(Box<Plan>),
}

fn invalid(message: impl Into<String>) -> Vec<ServerError> {
    vec![ServerError::new(message, None)]
}

/// `request` has been through [`screening::screen`], which gave `kind`.
async fn execute(
    app: Arc<App>,
    principal: Arc<Principal>,
    request: Request,
    kind: OperationType,
) -> Outcome {
    let (schema, slot) = (app.graphql.schema.clone(), PlanSlot::default());
    let request = request.data(Caller { app, principal }).data(slot.clone());
    let mut response = match kind {
        OperationType::Subscription => {
            schema.execute_stream(request).next().await.unwrap_or_default()
        }
        _ => schema.execute(request).await,
    };
    // Only an error from a resolver has a path.
    let was_executed =
        response.is_ok() || response.errors.iter().any(|error| !error.path.is_empty());
    if kind != OperationType::Subscription && was_executed {
        return Outcome::Result(Box::new(response));
    }
    for error in &mut response.errors {
        match &*error.message {
            "Query is nested too deep." => error.message += " (limits.graphql_depth)",
            "Query is too complex." => error.message += " (limits.graphql_complexity)",
            _ => {}
        }
    }
    match slot.lock().take() {
        _ if response.is_err() => Outcome::Invalid(response.errors),
        Some(plan) => Outcome::Subscription(Box::new(plan)),
        None => Outcome::Invalid(invalid("the subscription selects nothing")),
    }
}
