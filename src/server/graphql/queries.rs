//! Queries and mutations. Each calls its REST twin, so both keep one set of rules.

use std::sync::Arc;

use async_graphql::{
    ComplexObject, Context, Error, ErrorExtensions, Object, OutputType, Result, SimpleObject,
};
use axum::Extension;
use axum::extract::State;

use super::scalars::{JunctionStep, TrainState};
use crate::event::grant::Scope;
use crate::event::pass::Pass;
use crate::event::{Json, Text, Timestamp};
use crate::server::query::{Query as Keys, Segment};
use crate::server::rest::views::{Attachment, Attempt, Run, RunDetails};
use crate::server::rest::{self, runs, trains};
use crate::server::{App, Problem, Shared, access};

/// What a field that reads the record adds to a query's complexity.
const READ: usize = 40;

pub(super) struct Caller {
    pub(super) app: Arc<App>,
    pub(super) pass: Arc<Pass>,
}

pub(super) fn refusal(problem: Problem) -> Error {
    let code = match problem.status {
        403 => "FORBIDDEN",
        404 => "NOT_FOUND",
        503 => "UNAVAILABLE",
        _ => "BAD_REQUEST",
    };
    Error::new(problem.detail).extend_with(|_, extensions| extensions.set("code", code))
}

pub(super) fn caller(context: &Context<'_>, scope: Scope) -> Result<(Shared, rest::Caller)> {
    let Caller { app, pass } = context.data()?;
    access::require(&pass.grant, scope).map_err(refusal)?;
    Ok((State(app.clone()), Extension(pass.clone())))
}

fn run_id(id: &str) -> Result<Segment> {
    let nul = || refusal(Problem::bad_request("`externalId` holds a NUL character"));
    (!id.contains('\0')).then(|| Segment(id.into())).ok_or_else(nul)
}

fn paging(limit: Option<i32>, after: Option<String>) -> Keys {
    let mut keys = Keys::default();
    keys.add("limit", limit);
    keys.add("after", after);
    keys
}

#[derive(SimpleObject)]
#[graphql(concrete(name = "RunPage", params(Run)))]
#[graphql(concrete(name = "JunctionPage", params(JunctionStep)))]
#[graphql(concrete(name = "LogPage", params(LogLine)))]
#[graphql(concrete(name = "ManifestPage", params(Manifest)))]
struct Page<T: OutputType> {
    items: Vec<T>,
    /// The `after` of the next page.
    next: Option<String>,
}

#[derive(SimpleObject)]
struct LogLine {
    timestamp: Timestamp,
    /// `trace`, `debug`, `info`, `warn` or `error`.
    level: String,
    target: Option<Text>,
    message: Text,
}

#[derive(SimpleObject)]
struct Manifest {
    train_name: Text,
    description: Option<Text>,
    schedule: Option<Text>,
    max_retries: Option<u32>,
    timeout_seconds: Option<f64>,
    properties: Option<Json>,
}

async fn details(context: &Context<'_>, id: &str) -> Result<Option<RunDetails>> {
    let (app, pass) = caller(context, Scope::Subscribe)?;
    match runs::one(app, pass, run_id(id)?).await {
        Err(Problem { status: 404, .. }) => Ok(None),
        found => Ok(Some(found.map_err(refusal)?.0)),
    }
}

#[ComplexObject]
impl Run {
    /// The latest hundred, oldest first.
    #[graphql(complexity = "READ + child_complexity")]
    async fn attempts(&self, context: &Context<'_>) -> Result<Vec<Attempt>> {
        Ok(details(context, &self.external_id).await?.map(|run| run.attempts).unwrap_or_default())
    }

    #[graphql(complexity = "READ + child_complexity")]
    async fn artifacts(&self, context: &Context<'_>) -> Result<Vec<Attachment>> {
        Ok(details(context, &self.external_id).await?.map(|run| run.artifacts).unwrap_or_default())
    }
}

pub(super) struct Query;

#[Object]
impl Query {
    #[graphql(complexity = "READ + child_complexity")]
    async fn run(&self, context: &Context<'_>, external_id: String) -> Result<Option<Run>> {
        Ok(details(context, &external_id).await?.map(|details| details.run))
    }

    /// Newest first. The values of one argument are alternatives. A tag is `KEY:VALUE`.
    #[graphql(
        complexity = "READ + child_complexity * (1 + limit.unwrap_or(50).clamp(0, 500) as usize / 25)"
    )]
    #[allow(clippy::too_many_arguments, reason = "they are the field's arguments")]
    async fn runs(
        &self,
        context: &Context<'_>,
        train: Option<Vec<String>>,
        state: Option<Vec<TrainState>>,
        tag: Option<Vec<String>>,
        run: Option<Vec<String>>,
        parent: Option<Vec<String>>,
        search: Option<String>,
        limit: Option<i32>,
        after: Option<String>,
    ) -> Result<Page<Run>> {
        let ((app, pass), mut keys) = (caller(context, Scope::Subscribe)?, paging(limit, after));
        for (key, values) in [("train", train), ("tag", tag), ("run", run), ("parent", parent)] {
            keys.add(key, values.into_iter().flatten());
        }
        keys.add("state", state.into_iter().flatten().map(|state| format!("{state:?}")));
        keys.add("search", search);
        let page = runs::list(app, pass, keys).await.map_err(refusal)?.0;
        Ok(Page { items: page.runs, next: page.next })
    }

    #[graphql(complexity = "READ + child_complexity")]
    async fn junctions(
        &self,
        context: &Context<'_>,
        external_id: String,
        limit: Option<i32>,
        after: Option<String>,
    ) -> Result<Page<JunctionStep>> {
        let (app, pass) = caller(context, Scope::Subscribe)?;
        let page = runs::junctions(app, pass, run_id(&external_id)?, paging(limit, after))
            .await
            .map_err(refusal)?
            .0;
        Ok(Page { items: page.junctions.into_iter().map(Into::into).collect(), next: page.next })
    }

    /// Needs `operate`. `next` is always set, since more lines may come.
    #[graphql(complexity = "READ + child_complexity")]
    async fn logs(
        &self,
        context: &Context<'_>,
        external_id: String,
        limit: Option<i32>,
        after: Option<String>,
    ) -> Result<Page<LogLine>> {
        let (app, pass) = caller(context, Scope::Operate)?;
        let page = runs::logs(app, pass, run_id(&external_id)?, paging(limit, after))
            .await
            .map_err(refusal)?
            .0;
        let items = page.logs.into_iter().map(|line| LogLine {
            timestamp: line.timestamp,
            level: format!("{:?}", line.level).to_lowercase(),
            target: line.target,
            message: line.message,
        });
        Ok(Page { items: items.collect(), next: Some(page.cursor) })
    }

    #[graphql(complexity = "READ + child_complexity")]
    async fn manifests(
        &self,
        context: &Context<'_>,
        limit: Option<i32>,
        after: Option<String>,
    ) -> Result<Page<Manifest>> {
        let (app, pass) = caller(context, Scope::Subscribe)?;
        let page = trains::manifests(app, pass, paging(limit, after)).await.map_err(refusal)?.0;
        let items = page.manifests.into_iter().map(|manifest| Manifest {
            properties: Json::of(&manifest.properties).ok(),
            train_name: manifest.train_name,
            description: manifest.description,
            schedule: manifest.schedule,
            max_retries: manifest.max_retries,
            timeout_seconds: manifest.timeout_seconds,
        });
        Ok(Page { items: items.collect(), next: page.next.as_deref().map(Into::into) })
    }

    /// `since` and `bucket` are durations, such as `24h` and `1h`.
    #[graphql(complexity = "10 * READ + child_complexity")]
    async fn train_stats(
        &self,
        context: &Context<'_>,
        since: Option<String>,
        bucket: Option<String>,
        train: Option<Vec<String>>,
    ) -> Result<Vec<trains::TrainStats>> {
        let ((app, pass), mut keys) = (caller(context, Scope::Subscribe)?, Keys::default());
        keys.add("since", since);
        keys.add("bucket", bucket);
        keys.add("train", train.into_iter().flatten());
        Ok(trains::statistics(app, pass, keys).await.map_err(refusal)?.0.trains)
    }
}

#[derive(SimpleObject)]
struct OperationResult {
    success: bool,
    message: String,
}

pub(super) struct Mutation;

#[Object]
impl Mutation {
    /// Asks the run's worker to stop. Needs `operate`.
    #[graphql(complexity = "READ + child_complexity")]
    async fn cancel_run(
        &self,
        context: &Context<'_>,
        external_id: String,
    ) -> Result<OperationResult> {
        let (app, pass) = caller(context, Scope::Operate)?;
        match runs::cancel(app, pass, run_id(&external_id)?).await {
            Ok(_) => {
                Ok(OperationResult { success: true, message: "the worker is asked to stop".into() })
            }
            Err(Problem { status: 404 | 409, detail, .. }) => {
                Ok(OperationResult { success: false, message: detail })
            }
            Err(problem) => Err(refusal(problem)),
        }
    }
}
