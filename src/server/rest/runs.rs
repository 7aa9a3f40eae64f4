//! `/v1/runs`. To a caller whose token does not cover a run, it does not exist.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;

use super::views::{Attachment, Attempt, Run, RunDetails};
use super::{Answer, Caller};
use crate::event::grant::{Grant, Scope};
use crate::event::write::View;
use crate::event::{Junction, named};
use crate::record::Cancellation;
use crate::record::run_details::StoredLine;
use crate::record::runs::{RunQuery, StoredRun};
use crate::server::graphql::scalars::Long;
use crate::server::query::{Query, Segment};
use crate::server::{App, Problem, Shared};

fn no_such_run() -> Problem {
    Problem::not_found("there is no such run")
}

async fn find(app: &App, id: &str, grant: &Grant) -> Result<StoredRun, Problem> {
    app.core.store.run(id, grant).await?.ok_or_else(no_such_run)
}

fn page_key(query: &Query) -> Result<Option<i64>, Problem> {
    query.parsed("after", |text| {
        text.parse().map_err(|_| "it must be what the page before gave".into())
    })
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct RunPage {
    pub(in crate::server) runs: Vec<Run>,
    /// The `after` of the next page, if there is one.
    pub(in crate::server) next: Option<String>,
}

pub(in crate::server) async fn list(
    State(app): Shared,
    Extension(pass): Caller,
    query: Query,
) -> Answer<RunPage> {
    query.refuse_slips()?;
    let limits = &app.core.options.reading;
    let states: Result<_, _> = query.all("state").take(16).map(named).collect();
    let search = query.last("search").filter(|text| !text.is_empty());
    search
        .map(|text| limits.check_name("search", text))
        .transpose()
        .map_err(Problem::bad_request)?;
    let wanted = RunQuery {
        runs: query.names("run", limits)?,
        trains: query.names("train", limits)?,
        tags: query.tags(limits)?,
        parents: query.names("parent", limits)?,
        states: states.map_err(|error| Problem::bad_request(format!("`state`: {error}")))?,
        search: search.map(Into::into),
        before: page_key(&query)?,
        limit: query.limit(50, 500)?,
    };
    let view = View {
        operator: pass.grant.has(Scope::Operate),
        output: query.flag("output")?.unwrap_or(true),
    };
    let page = app.core.store.runs(&wanted, &pass.grant).await?;
    let runs = page.items.iter().map(|run| Run::new(run, view)).collect();
    Ok(Json(RunPage { runs, next: page.next.map(|key| key.to_string()) }))
}

pub(in crate::server) async fn one(
    State(app): Shared,
    Extension(pass): Caller,
    Segment(id): Segment,
) -> Answer<RunDetails> {
    let (run, operator) = (find(&app, &id, &pass.grant).await?, pass.grant.has(Scope::Operate));
    let files = app.core.store.attachments(&id).await?.into_iter();
    let files = files.filter(|(repo, ..)| pass.grant.covers_repo(repo));
    let attempts = app.core.store.attempts(&run.row).await?;
    Ok(Json(RunDetails {
        run: Run::new(&run, View { operator, output: true }),
        attempts: attempts.iter().map(|attempt| Attempt::new(attempt, operator)).collect(),
        artifacts: files
            .map(|(repo, path, file)| Attachment {
                repo,
                path,
                size: Long(file.size.cast_signed()),
                sha256: file.checksums.sha256,
            })
            .collect(),
    }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct JunctionPage {
    pub(in crate::server) junctions: Vec<Junction>,
    pub(in crate::server) next: Option<String>,
}

pub(in crate::server) async fn junctions(
    State(app): Shared,
    Extension(pass): Caller,
    Segment(id): Segment,
    query: Query,
) -> Answer<JunctionPage> {
    let (after, limit) = (page_key(&query)?.unwrap_or(0), query.limit(500, 1000)?);
    let run = find(&app, &id, &pass.grant).await?;
    let mut page = app.core.store.junctions(&run.row, after, limit).await?;
    if !pass.grant.has(Scope::Operate) {
        page.items = page.items.iter().map(Junction::for_customers).collect();
    }
    Ok(Json(JunctionPage { junctions: page.items, next: page.next.map(|key| key.to_string()) }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct LogPage {
    pub(in crate::server) logs: Vec<StoredLine>,
    /// The `after` that gives the lines that follow, once there are any.
    pub(in crate::server) cursor: String,
}

pub(in crate::server) async fn logs(
    State(app): Shared,
    Extension(pass): Caller,
    Segment(id): Segment,
    query: Query,
) -> Answer<LogPage> {
    let (after, limit) = (page_key(&query)?.unwrap_or(0), query.limit(500, 1000)?);
    let run = find(&app, &id, &pass.grant).await?;
    let lines = app.core.store.logs(&run.row, after, limit).await?;
    let cursor = lines.last().map_or(after, |(key, _)| *key).to_string();
    Ok(Json(LogPage { logs: lines.into_iter().map(|(_, line)| line).collect(), cursor }))
}

pub(in crate::server) async fn cancel(
    State(app): Shared,
    Extension(pass): Caller,
    Segment(id): Segment,
) -> Result<StatusCode, Problem> {
    match app.core.cancel(&id, &pass.grant).await? {
        Cancellation::Requested => Ok(StatusCode::ACCEPTED),
        Cancellation::AlreadyEnded => {
            Err(Problem::new(StatusCode::CONFLICT, "the run has already ended"))
        }
        Cancellation::NoSuchRun => Err(no_such_run()),
    }
}
