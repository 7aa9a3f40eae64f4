//! Copy, move and delete.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::json;

use super::Json;
use super::address::{Address, place};
use crate::event::grant::Scope;
use crate::federation::folders::Transfer;
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{Problem, Shared, access};

pub(super) async fn delete(
    State(app): Shared,
    Extension(pass): Caller,
    address: Address,
) -> Result<StatusCode, Problem> {
    app.federation.delete(&address.place, pass.subject.as_ref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn copy(app: Shared, pass: Caller, from: Address, query: Query) -> Json {
    transfer(app, pass, from, query, false).await
}

pub(super) async fn relocate(app: Shared, pass: Caller, from: Address, query: Query) -> Json {
    transfer(app, pass, from, query, true).await
}

async fn transfer(
    State(app): Shared,
    Extension(pass): Caller,
    from: Address,
    query: Query,
    moves: bool,
) -> Json {
    access::require(&pass.grant, Scope::Subscribe)?;
    let named = query
        .last("to")
        .ok_or_else(|| Problem::bad_request("`to` is missing; it is /REPO/PATH"))?;
    let mut to = place(named, &pass.grant)?;
    if named.ends_with('/') && !to.path.is_empty() && !app.federation.is_folder_in(&to).await? {
        to.path =
            crate::replica::path::join(&to.path, crate::replica::path::name(&from.place.path))
                .into();
    }
    let how = Transfer { moves, is_dry: query.flag("dry")?.unwrap_or(false) };
    let files = app.federation.transfer(&from.place, to, how, pass.subject.as_ref()).await?;
    let message = format!(
        "{files} files {} {}",
        if how.is_dry { "would be" } else { "were" },
        if moves { "moved" } else { "copied" }
    );
    Ok(json!({ "messages": [{ "level": "INFO", "message": message }] }).into())
}
