//! Queries and mutations.

use std::sync::Arc;

use async_graphql::{
    ComplexObject, Context, Enum, Error, ErrorExtensions, Object, OutputType, Result, SimpleObject,
};

use super::scalars::{JunctionStep, TagMatch, TrainState, tagged};
use crate::event::grant::Scope;
use crate::event::principal::Principal;
use crate::event::write::View;
use crate::event::{Json, Text, Timestamp};
use crate::query::{Paging, Queries, QueryError, RunFilter, time};
use crate::record::Cancellation;
use crate::record::runs::StoredRun;
use crate::server::views::{Attachment, Attempt, Run, TrainStats};
use crate::server::{App, Problem, access};
use crate::setting::parse_duration;

/// What a field that reads the record adds to a query's complexity.
const READ: usize = 40;

pub(super) struct Caller {
    pub(super) app: Arc<App>,
    pub(super) principal: Arc<Principal>,
}

pub(super) fn refusal(problem: impl Into<Problem>) -> Error {
    let problem = problem.into();
    let code = match problem.status {
        403 => "FORBIDDEN",
        404 => "NOT_FOUND",
        503 => "UNAVAILABLE",
        _ => "BAD_REQUEST",
    };
    Error::new(problem.detail).extend_with(|_, extensions| extensions.set("code", code))
}

pub(super) fn caller<'a>(context: &Context<'a>, scope: Scope) -> Result<Queries<'a>> {
    let Caller { app, principal } = context.data()?;
    access::require(&principal.grant, scope).map_err(refusal)?;
    Ok(app.queries(&principal.grant))
}

fn paging(limit: Option<i32>, after: Option<String>) -> Paging {
    Paging { after, limit: limit.map(Into::into) }
}

fn parsed<T>(
    name: &str,
    text: Option<String>,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>> {
    let invalid = |why| refusal(QueryError::Invalid(format!("`{name}`: {why}")));
    text.as_deref().map(parse).transpose().map_err(invalid)
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum RunOrder {
    /// The runs that have a duration, longest first.
    Duration,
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
    time_zone: Option<Text>,
    start_grace_seconds: Option<f64>,
    max_retries: Option<u32>,
    timeout_seconds: Option<f64>,
    properties: Option<Json>,
}

async fn find(queries: Queries<'_>, id: &str) -> Result<Option<StoredRun>> {
    match queries.run(id).await {
        Err(QueryError::NoSuchRun) => Ok(None),
        found => found.map(Some).map_err(refusal),
    }
}

fn show(run: &StoredRun, queries: Queries<'_>) -> Run {
    Run::new(run, View { operator: queries.grant.has(Scope::Operate), output: true })
}

#[ComplexObject]
impl Run {
    /// The latest hundred, oldest first.
    #[graphql(complexity = "READ + child_complexity")]
    async fn attempts(&self, context: &Context<'_>) -> Result<Vec<Attempt>> {
        let queries = caller(context, Scope::Subscribe)?;
        let Some(run) = find(queries, &self.external_id).await? else { return Ok(Vec::new()) };
        Attempt::all(queries, &run.row).await.map_err(refusal)
    }

    #[graphql(complexity = "READ + child_complexity")]
    async fn artifacts(&self, context: &Context<'_>) -> Result<Vec<Attachment>> {
        let queries = caller(context, Scope::Subscribe)?;
        let Some(run) = find(queries, &self.external_id).await? else { return Ok(Vec::new()) };
        Attachment::all(queries, &run.row).await.map_err(refusal)
    }
}

pub(super) struct Query;

#[Object]
impl Query {
    #[graphql(complexity = "READ + child_complexity")]
    async fn run(&self, context: &Context<'_>, external_id: String) -> Result<Option<Run>> {
        let queries = caller(context, Scope::Subscribe)?;
        Ok(find(queries, &external_id).await?.map(|run| show(&run, queries)))
    }

    /// Newest first. The values of one argument are alternatives. A tag is `KEY:VALUE`, and
    /// each of `tags` must match. `since` and `until` are times or spans back from now.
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
        tags: Option<Vec<TagMatch>>,
        since: Option<String>,
        until: Option<String>,
        min_duration: Option<String>,
        sort: Option<RunOrder>,
    ) -> Result<Page<Run>> {
        let queries = caller(context, Scope::Subscribe)?;
        let filter = RunFilter {
            runs: run.unwrap_or_default(),
            trains: train.unwrap_or_default(),
            parents: parent.unwrap_or_default(),
            tags: tagged(tag, tags).map_err(refusal)?,
            states: state.into_iter().flatten().map(Into::into).collect(),
            search,
            since: parsed("since", since, time)?,
            until: parsed("until", until, time)?,
            min_duration: parsed("minDuration", min_duration, parse_duration)?,
            failure: None,
            longest_first: sort == Some(RunOrder::Duration),
        };
        let page = queries.runs(filter, paging(limit, after)).await.map_err(refusal)?;
        let items = page.items.iter().map(|run| show(run, queries)).collect();
        Ok(Page { items, next: page.next.map(|key| key.to_string()) })
    }

    #[graphql(complexity = "READ + child_complexity")]
    async fn junctions(
        &self,
        context: &Context<'_>,
        external_id: String,
        limit: Option<i32>,
        after: Option<String>,
    ) -> Result<Page<JunctionStep>> {
        let page = caller(context, Scope::Subscribe)?.junctions(&external_id, paging(limit, after));
        let page = page.await.map_err(refusal)?;
        let items = page.items.into_iter().map(Into::into).collect();
        Ok(Page { items, next: page.next.map(|key| key.to_string()) })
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
        let page = caller(context, Scope::Operate)?.logs(
            &external_id,
            Default::default(),
            paging(limit, after),
        );
        let (lines, next) = page.await.map_err(refusal)?;
        let items = lines.items.into_iter().map(|line| LogLine {
            timestamp: line.timestamp,
            level: format!("{:?}", line.level).to_lowercase(),
            target: line.target,
            message: line.message,
        });
        Ok(Page { items: items.collect(), next: Some(next.to_string()) })
    }

    #[graphql(complexity = "READ + child_complexity")]
    async fn manifests(
        &self,
        context: &Context<'_>,
        limit: Option<i32>,
        after: Option<String>,
    ) -> Result<Page<Manifest>> {
        let page = caller(context, Scope::Subscribe)?.manifests(paging(limit, after));
        let page = page.await.map_err(refusal)?;
        let items = page.items.into_iter().map(|manifest| Manifest {
            properties: Json::of(&manifest.properties).ok(),
            train_name: manifest.train_name,
            description: manifest.description,
            schedule: manifest.schedule,
            time_zone: manifest.time_zone,
            start_grace_seconds: manifest.start_grace_seconds,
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
    ) -> Result<Vec<TrainStats>> {
        let queries = caller(context, Scope::Subscribe)?;
        let (span, bucket) = (
            crate::query::Span { since: parsed("since", since, time)?, until: None },
            parsed("bucket", bucket, parse_duration)?,
        );
        let all = queries.statistics(&train.unwrap_or_default(), span, bucket).await;
        Ok(all.map_err(refusal)?.trains.into_iter().map(Into::into).collect())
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
    /// Asks the run's worker to stop, and with `children` those of its open descendants. Needs
    /// `cancel` or `operate`.
    #[graphql(complexity = "READ + child_complexity")]
    async fn cancel_run(
        &self,
        context: &Context<'_>,
        external_id: String,
        children: Option<bool>,
    ) -> Result<OperationResult> {
        let (grant, Caller { app, .. }) = (caller(context, Scope::Cancel)?.grant, context.data()?);
        let id = crate::query::run_id(&external_id).map_err(refusal)?;
        let (success, message) =
            match app.core.cancel(id, children.unwrap_or(false), grant).await.map_err(refusal)? {
                Cancellation::Requested(_) => (true, "the worker is asked to stop"),
                Cancellation::AlreadyEnded => (false, "the run has already ended"),
                Cancellation::NoSuchRun => (false, "there is no such run"),
            };
        Ok(OperationResult { success, message: message.into() })
    }
}
