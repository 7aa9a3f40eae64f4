//! Copy, move and delete.

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::json;

use super::Json;
use super::address::{Address, decoded, place, raw_value};
use super::condition::condition;
use crate::event::grant::Scope;
use crate::repository::folders::Transfer;
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{Problem, Shared, access};

pub(super) async fn delete(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    headers: HeaderMap,
) -> Result<StatusCode, Problem> {
    app.repositories
        .delete(&address.place, &condition(&headers), principal.subject.as_ref())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn copy(app: Shared, principal: Caller, from: Address, uri: Uri) -> Json {
    transfer(app, principal, from, uri, false).await
}

pub(super) async fn relocate(app: Shared, principal: Caller, from: Address, uri: Uri) -> Json {
    transfer(app, principal, from, uri, true).await
}

async fn transfer(
    State(app): Shared,
    Extension(principal): Caller,
    from: Address,
    uri: Uri,
    moves: bool,
) -> Json {
    access::require(&principal.grant, Scope::Subscribe)?;
    let query = Query::of(&uri);
    let named = &match raw_value(&uri, "to") {
        // A client that leaves its slashes unencoded has written a path, in which `+` is itself.
        Some(path) if path.contains('/') => Some(decoded(path)?),
        _ => query.last("to").map(Into::into),
    }
    .ok_or_else(|| Problem::bad_request("`to` is missing; it is /REPO/PATH"))?;
    let mut to = place(named, &principal.grant)?;
    if named.ends_with('/') && !to.path.is_empty() && !app.repositories.is_folder_in(&to).await? {
        to.path =
            crate::replica::path::join(&to.path, crate::replica::path::name(&from.place.path))
                .into();
    }
    let source = app.repositories.find(&from.place.key).await?.id;
    let item = app.repositories.store.live_item(source, &from.place.path).await?;
    if let Some(file) = item.as_ref().and_then(|(item, _)| item.content.file()) {
        app.federation.object_of(source, file).await?;
    }
    let how = Transfer { moves, is_dry: query.flag("dry")?.unwrap_or(false) };
    let files = app.repositories.transfer(&from.place, to, how, principal.subject.as_ref()).await?;
    let message = format!(
        "{files} files {} {}",
        if how.is_dry { "would be" } else { "were" },
        if moves { "moved" } else { "copied" }
    );
    Ok(json!({ "messages": [{ "level": "INFO", "message": message }] }).into())
}
