//! Changing properties, in Artifactory's three spellings.

use std::collections::BTreeMap;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;

use super::address::Address;
use crate::event::pass::Pass;
use crate::federation::folders::PropertyEdits;
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared};

const ESCAPED: [char; 5] = [',', '|', '=', ';', '\\'];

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

/// Splits at each separator that no backslash escapes. The parts keep their escapes.
fn split<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    let mut is_escaped = false;
    text.split(move |c: char| {
        let is_free = !std::mem::take(&mut is_escaped);
        is_escaped = is_free && c == '\\';
        is_free && separators.contains(&c)
    })
}

fn unescaped(text: &str) -> String {
    let mut rest = text.chars().peekable();
    std::iter::from_fn(|| {
        rest.next().map(|c| rest.next_if(|next| c == '\\' && ESCAPED.contains(next)).unwrap_or(c))
    })
    .collect()
}

pub(super) fn names(text: &str) -> Vec<String> {
    split(text, &[',']).filter(|name| !name.is_empty()).map(unescaped).collect()
}

fn given(query: &Query) -> Result<&str, Problem> {
    query
        .last("properties")
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Problem::bad_request("`properties` is missing"))
}

pub(super) async fn set(
    State(app): Shared,
    Extension(pass): Caller,
    address: Address,
    query: Query,
) -> Result<StatusCode, Problem> {
    let mut edits = PropertyEdits::new();
    for pair in split(given(&query)?, &[';', '|']).filter(|pair| !pair.is_empty()) {
        let name = split(pair, &['=']).next().unwrap_or(pair);
        let values = split(pair.get(name.len() + 1..).unwrap_or_default(), &[',']).map(unescaped);
        edits.entry(unescaped(name)).or_default().get_or_insert_default().extend(values);
    }
    apply(&app, &pass, address, edits, query.flag("recursive")?).await
}

pub(super) async fn remove(
    State(app): Shared,
    Extension(pass): Caller,
    address: Address,
    query: Query,
) -> Result<StatusCode, Problem> {
    let edits = names(given(&query)?).into_iter().map(|name| (name, None)).collect();
    apply(&app, &pass, address, edits, query.flag("recursive")?).await
}

pub(super) async fn patch(
    State(app): Shared,
    Extension(pass): Caller,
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
    apply(&app, &pass, address, edits, query.flag("recursiveProperties")?).await
}

async fn apply(
    app: &App,
    pass: &Pass,
    address: Address,
    edits: PropertyEdits,
    is_deep: Option<bool>,
) -> Result<StatusCode, Problem> {
    app.federation
        .edit_properties(&address.place, &edits, is_deep.unwrap_or(true), pass.subject.as_ref())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
