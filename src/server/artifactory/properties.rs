//! Changing properties, in Artifactory's three spellings.

use std::collections::BTreeMap;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};

use super::address::{Address, is_jfrog, raw_value};
use super::property_list::{assignments, jfrog_assignments, names};
use crate::event::principal::Principal;
use crate::repository::folders::PropertyEdits;
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[schemars(rename = "PropertiesPatch")]
pub(super) struct Patch {
    /// `null` removes a property.
    props: BTreeMap<String, Option<Values>>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a text, a list of texts or null")]
#[schemars(inline)]
enum Values {
    One(String),
    Many(Vec<String>),
}

fn given(query: &Query) -> Result<&str, Problem> {
    query
        .last("properties")
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Problem::bad_request("`properties` is missing"))
}

pub(super) async fn set(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    query: Query,
    uri: Uri,
    headers: HeaderMap,
) -> Result<StatusCode, Problem> {
    let (text, encoded) = (given(&query)?, raw_value(&uri, "properties"));
    let edits = encoded
        .filter(|_| is_jfrog(&headers))
        .map_or_else(|| assignments(text), jfrog_assignments)
        .into_iter()
        .map(|(name, values)| (name, Some(values)))
        .collect();
    apply(&app, &principal, address, edits, query.flag("recursive")?).await
}

pub(super) async fn remove(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    query: Query,
) -> Result<StatusCode, Problem> {
    let edits = names(given(&query)?).into_iter().map(|name| (name, None)).collect();
    apply(&app, &principal, address, edits, query.flag("recursive")?).await
}

pub(super) async fn patch(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    query: Query,
    body: Body,
) -> Result<StatusCode, Problem> {
    let listed = |values| match values {
        Values::One(value) => vec![value],
        Values::Many(values) => values,
    };
    let edits = app
        .bodies
        .json::<Patch>(body)
        .await?
        .props
        .into_iter()
        .map(|(name, values)| (name, values.map(listed)))
        .collect();
    apply(&app, &principal, address, edits, query.flag("recursiveProperties")?).await
}

async fn apply(
    app: &App,
    principal: &Principal,
    address: Address,
    edits: PropertyEdits,
    is_deep: Option<bool>,
) -> Result<StatusCode, Problem> {
    app.repositories
        .edit_properties(
            &address.place,
            &edits,
            is_deep.unwrap_or(true),
            principal.subject.as_ref(),
        )
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
