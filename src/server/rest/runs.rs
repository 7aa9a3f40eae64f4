//! `/v1/runs`.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Caller};
use crate::event::filter::TagFilter;
use crate::event::grant::{Grant, Scope};
use crate::event::write::View;
use crate::event::{Junction, named};
use crate::query::{LogFilter, QueryError, RunFilter, failed, time};
use crate::record::Cancellation;
use crate::record::logs::StoredLine;
use crate::server::query::{Query, Segment, TAG_PREFIX};
use crate::server::views::{Attachment, Attempt, Run, RunDetails};
use crate::server::{App, Problem, Shared, artifactory};
use crate::setting::parse_duration;

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct RunPage {
    pub(in crate::server) runs: Vec<Run>,
    /// The `after` of the next page, if there is one.
    pub(in crate::server) next: Option<String>,
}

pub(in crate::server) async fn list(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<RunPage> {
    query.refuse_slips()?;
    let states: Result<_, _> = query.all("state").map(named).collect();
    let sort = |text: &str| {
        if text == "duration" { Ok(()) } else { Err("it can only be `duration`".into()) }
    };
    let filter = RunFilter {
        runs: query.values("run"),
        trains: query.values("train"),
        parents: query.values("parent"),
        tags: query.tags(),
        states: states.map_err(|error| Problem::bad_request(format!("`state`: {error}")))?,
        search: query.last("search").map(Into::into),
        since: query.parsed("since", time)?,
        until: query.parsed("until", time)?,
        min_duration: query.parsed("min_duration", parse_duration)?,
        failure: query.parsed("failure", failed)?,
        longest_first: query.parsed("sort", sort)?.is_some(),
    };
    if filter.failure.is_some() {
        crate::server::access::require(&principal.grant, Scope::Operate)?;
    }
    let view = View {
        operator: principal.grant.has(Scope::Operate),
        output: query.flag("output")?.unwrap_or(true),
    };
    let page = app.queries(&principal.grant).runs(filter, query.paging()).await?;
    let runs = page.items.iter().map(|run| Run::new(run, view)).collect();
    Ok(Json(RunPage { runs, next: page.next.map(|key| key.to_string()) }))
}

pub(in crate::server) async fn one(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(id): Segment,
) -> Answer<RunDetails> {
    let (queries, operator) = (app.queries(&principal.grant), principal.grant.has(Scope::Operate));
    let run = queries.run(&id).await?;
    Ok(Json(RunDetails {
        attempts: Attempt::all(queries, &run.row).await?,
        artifacts: Attachment::all(queries, &run.row).await?,
        run: Run::new(&run, View { operator, output: true }),
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct FileAddress {
    external_id: String,
    path: String,
}

/// Whoever may see a run may have its files, with no right to their repository.
pub(in crate::server) async fn file(
    State(app): Shared,
    Extension(principal): Caller,
    address: Result<Path<FileAddress>, axum::extract::rejection::PathRejection>,
    query: Query,
    method: Method,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let Path(address) = address.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
    let queries = app.queries(&principal.grant);
    let run = queries.run(&query.in_place_of(address.external_id)).await?;
    let unknown = || Problem::not_found("the run has attached no such file");
    crate::replica::path::check(&address.path).map_err(|_| unknown())?;
    let files = queries.files(&run.row, Some(&address.path)).await?.into_iter();
    let files = files.filter(|it| query.last("repo").is_none_or(|key| *it.repo == *key));
    let found = files.min_by_key(|it| it.is_replaced).ok_or_else(unknown)?;
    artifactory::send_attached(&app, &found, &method, &headers).await
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct JunctionPage {
    pub(in crate::server) junctions: Vec<Junction>,
    pub(in crate::server) next: Option<String>,
}

pub(in crate::server) async fn junctions(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(id): Segment,
    query: Query,
) -> Answer<JunctionPage> {
    let page = app.queries(&principal.grant).junctions(&id, query.paging()).await?;
    Ok(Json(JunctionPage { junctions: page.items, next: page.next.map(|key| key.to_string()) }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct LogPage {
    pub(in crate::server) logs: Vec<StoredLine>,
    /// The `after` that gives the lines that follow, once there are any.
    pub(in crate::server) cursor: String,
    /// Only in a search: the rest of the log has yet to be looked at.
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<bool>,
}

pub(in crate::server) async fn logs(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(id): Segment,
    query: Query,
) -> Answer<LogPage> {
    let search = query.last("search");
    let filter = LogFilter { search: search.unwrap_or_default().into(), ..LogFilter::default() };
    let (page, cursor) = app.queries(&principal.grant).logs(&id, filter, query.paging()).await?;
    let more = search.map(|_| page.next.is_some());
    Ok(Json(LogPage { logs: page.items, cursor: cursor.to_string(), more }))
}

pub(in crate::server) async fn cancel(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(id): Segment,
    query: Query,
) -> Result<StatusCode, Problem> {
    match app.core.cancel(&id, query.flag("children")?.unwrap_or(false), &principal.grant).await? {
        Cancellation::Requested(_) => Ok(StatusCode::ACCEPTED),
        Cancellation::AlreadyEnded => {
            Err(Problem::new(StatusCode::CONFLICT, "the run has already ended"))
        }
        Cancellation::NoSuchRun => Err(QueryError::NoSuchRun.into()),
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct Erased {
    /// How many runs are gone.
    deleted: usize,
    /// With `files=true`, how many of their files are.
    #[serde(skip_serializing_if = "Option::is_none")]
    deleted_files: Option<usize>,
}

async fn erase(
    app: &App,
    run: Option<&str>,
    tags: &TagFilter,
    query: &Query,
    grant: &Grant,
) -> Answer<Erased> {
    let with_files = query.flag("files")?.unwrap_or(false);
    let erased = app.core.erase(run, tags, with_files, grant).await?;
    Ok(Json(Erased { deleted: erased.runs, deleted_files: with_files.then_some(erased.files) }))
}

pub(in crate::server) async fn erase_one(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(id): Segment,
    query: Query,
) -> Answer<Erased> {
    erase(&app, Some(&id), &TagFilter::default(), &query, &principal.grant).await
}

/// Any other key is refused, since ignoring it would erase more than was meant.
pub(in crate::server) async fn erase_tagged(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<Erased> {
    let tags = query.tags().checked(&app.core.options.reading)?;
    let is_known =
        |key: &str| ["tag", "files", "access_token"].contains(&key) || key.starts_with(TAG_PREFIX);
    if tags.is_empty() || !query.0.iter().all(|(key, _)| is_known(key)) {
        return Err(Problem::bad_request(
            "name the runs to erase with the filter `tag.KEY=VALUE`, and no other",
        ));
    }
    erase(&app, None, &tags, &query, &principal.grant).await
}
