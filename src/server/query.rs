//! A request's query and path, and the subscription that a query describes.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequestParts, Path};
use axum::http::Uri;
use axum::http::request::Parts;

use super::Problem;
use crate::event::Text;
use crate::event::filter::Filter;
use crate::event::read::ReadLimits;
use crate::fanout::Wanted;

/// The most values of one key.
const MOST_ALTERNATIVES: usize = 1000;

const SLIPS: [(&str, &str); 10] = [
    ("externalId", "run"),
    ("runs", "run"),
    ("trainName", "train"),
    ("trains", "train"),
    ("eventType", "type"),
    ("types", "type"),
    ("tags", "tag"),
    ("repos", "repo"),
    ("trainState", "state"),
    ("cursor", "after"),
];

/// Keys may repeat.
#[derive(Default)]
pub(super) struct Query(pub(super) Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self::of(&parts.uri))
    }
}

impl Query {
    pub(super) fn of(uri: &Uri) -> Self {
        Self(
            url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub(super) fn add(&mut self, key: &str, values: impl IntoIterator<Item = impl ToString>) {
        self.0.extend(values.into_iter().map(|value| (key.to_owned(), value.to_string())));
    }

    pub(super) fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn last(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    pub(super) fn parsed<T>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Problem> {
        let value = self.last(key).map(parse).transpose();
        value.map_err(|why| Problem::bad_request(format!("`{key}`: {why}")))
    }

    pub(super) fn one<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Problem> {
        self.parsed(key, |text| text.parse().map_err(|error: T::Err| error.to_string()))
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>, Problem> {
        self.parsed(key, |text| match &*text.to_ascii_lowercase() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("it must be true or false".into()),
        })
    }

    pub(super) fn limit(&self, usual: usize, most: usize) -> Result<usize, Problem> {
        let within = |text: &str| text.parse().ok().filter(|limit| (1..=most).contains(limit));
        let limit =
            self.parsed("limit", |text| within(text).ok_or(format!("it must be from 1 to {most}")));
        Ok(limit?.unwrap_or(usual))
    }

    pub(super) fn names(&self, key: &str, limits: &ReadLimits) -> Result<BTreeSet<Text>, Problem> {
        if self.all(key).count() > MOST_ALTERNATIVES {
            return Err(Problem::bad_request(format!(
                "`{key}` has over {MOST_ALTERNATIVES} values"
            )));
        }
        let checked = |name: &str| limits.check_name(key, name).map(|()| name.into());
        self.all(key).map(checked).collect::<Result<_, _>>().map_err(Problem::bad_request)
    }

    pub(super) fn tags(&self, limits: &ReadLimits) -> Result<BTreeSet<Text>, Problem> {
        if self.all("tag").any(|tag| !tag.contains(':')) {
            return Err(Problem::bad_request("`tag` must be KEY:VALUE"));
        }
        self.names(
            "tag",
            &ReadLimits { name: limits.name.saturating_mul(2).saturating_add(1), ..*limits },
        )
    }

    /// A key that is ignored would widen the answer to everything, so the likely slips are refused.
    pub(super) fn refuse_slips(&self) -> Result<(), Problem> {
        let slip = SLIPS.iter().find(|(slip, _)| self.last(slip).is_some());
        slip.map_or(Ok(()), |(slip, key)| {
            Err(Problem::bad_request(format!("`{slip}` is not a key of the query; use `{key}`")))
        })
    }

    pub(super) fn wanted(&self, limits: &ReadLimits) -> Result<Wanted, Problem> {
        self.refuse_slips()?;
        let types: Result<_, _> = self.all("type").map(crate::event::named).collect();
        let filter = Filter {
            runs: self.names("run", limits)?,
            trains: self.names("train", limits)?,
            types: types.map_err(|error| Problem::bad_request(format!("`type`: {error}")))?,
            tags: self.tags(limits)?,
            repos: self.names("repo", limits)?,
            metadata_id: None,
        };
        Ok(Wanted {
            filter,
            snapshot: self.flag("snapshot")?.unwrap_or(false),
            after: self.one("after")?,
            output: self.flag("output")?.unwrap_or(true),
        })
    }
}

/// The last parameter in a route's path, decoded. A program that mounts the hub may add others.
pub(super) struct Segment(pub(super) String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let segments = Path::<Vec<String>>::from_request_parts(parts, state).await;
        match segments.map_err(|rejection| Problem::bad_request(rejection.body_text()))?.0.pop() {
            Some(segment) if !segment.contains('\0') => Ok(Self(segment)),
            _ => Err(Problem::bad_request("the path holds a NUL character")),
        }
    }
}
