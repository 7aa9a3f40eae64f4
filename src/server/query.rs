//! A request's query and path, and the subscription that a query describes.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Uri};

use super::Problem;
use super::openapi::{FEED, FILTERS, MANUAL};
use crate::event::filter::Filter;
use crate::event::read::ReadLimits;
use crate::fanout::Wanted;
use crate::query::{Paging, Tagged, names};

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

/// What a key begins with that names a tag.
pub(super) const TAG_PREFIX: &str = "tag.";
/// Keys that any route takes, and those that SignalR's clients add.
const ALWAYS_KNOWN: [&str; 4] = ["access_token", "id", "negotiateVersion", "_"];
const MOST_IGNORED: usize = 16;
const MOST_IGNORED_BYTES: usize = 64;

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

    pub(super) fn values(&self, key: &str) -> Vec<String> {
        self.all(key).map(Into::into).collect()
    }

    /// Proxies and browsers rewrite slashes and dots in a path, so `-` there stands for the key `id`.
    pub(super) fn in_place_of(&self, segment: String) -> String {
        self.last("id").filter(|_| segment == "-").map_or(segment, Into::into)
    }

    pub(super) fn paging(&self) -> Paging {
        // What is no number is refused as out of range.
        let limit = self.last("limit").map(|text| text.parse().unwrap_or(0));
        Paging { after: self.last("after").map(Into::into), limit }
    }

    pub(super) fn tags(&self) -> Tagged {
        let pair = |(key, value): &(String, String)| {
            Some((key.strip_prefix(TAG_PREFIX)?.into(), value.clone()))
        };
        Tagged { any: self.values("tag"), pairs: self.0.iter().filter_map(pair).collect() }
    }

    /// The first few keys that are not among `known`, each once, and cut short if it is long.
    pub(super) fn ignored<'a>(&self, known: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
        let is_known = |key: &&str| {
            let key = if key.starts_with(TAG_PREFIX) { "tag" } else { key };
            ALWAYS_KNOWN.contains(&key) || known.clone().any(|it| it == key)
        };
        let keys = self
            .0
            .iter()
            .map(|(key, _)| key.as_str())
            .filter(|key| !key.is_empty() && !is_known(key));
        let keys: indexmap::IndexSet<_> =
            keys.map(|key| &key[..key.floor_char_boundary(MOST_IGNORED_BYTES)]).collect();
        keys.into_iter().take(MOST_IGNORED).map(Into::into).collect()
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
            runs: names("run", &self.values("run"), limits)?,
            trains: names("train", &self.values("train"), limits)?,
            types: types.map_err(|error| Problem::bad_request(format!("`type`: {error}")))?,
            tags: self.tags().checked(limits)?,
            repos: names("repo", &self.values("repo"), limits)?,
            metadata_id: None,
        };
        Ok(Wanted {
            filter,
            snapshot: self.flag("snapshot")?.unwrap_or(false),
            after: self.one("after")?,
            output: self.flag("output")?.unwrap_or(true),
            ignored: self.ignored(FILTERS.iter().chain(FEED).chain([&MANUAL]).map(|it| it.0)),
        })
    }
}

const IGNORED: HeaderName = HeaderName::from_static("trackside-ignored");

/// The header that says which keys of the query the route does not know.
pub(super) fn ignored_keys(uri: &Uri, known: &[&'static str]) -> Option<(HeaderName, HeaderValue)> {
    let ignored = uri.query().map(|_| Query::of(uri).ignored(known.iter().copied()))?;
    let encoded =
        |key: &String| url::form_urlencoded::byte_serialize(key.as_bytes()).collect::<String>();
    let ignored: Vec<_> = ignored.iter().map(encoded).collect();
    Some((IGNORED, ignored.join(", ").parse().ok().filter(|_| !ignored.is_empty())?))
}

/// The last parameter in a route's path, decoded. A program that mounts the hub may add others.
pub(super) struct Segment(pub(super) String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let segments = Path::<Vec<String>>::from_request_parts(parts, state).await;
        let last =
            segments.map_err(|rejection| Problem::bad_request(rejection.body_text()))?.0.pop();
        match last.map(|segment| Query::of(&parts.uri).in_place_of(segment)) {
            Some(segment) if !segment.contains('\0') => Ok(Self(segment)),
            _ => Err(Problem::bad_request("the path holds a NUL character")),
        }
    }
}

/// The filter in a subscriber's query, and whether it wants outputs.
pub(crate) fn read_filter(text: &str, limits: &ReadLimits) -> Result<(Filter, bool), String> {
    let pairs = url::form_urlencoded::parse(text.trim().trim_start_matches('?').as_bytes());
    let query = Query(pairs.into_owned().collect());
    let Wanted { filter, output, .. } = query.wanted(limits).map_err(|problem| problem.detail)?;
    match query.ignored(FILTERS.iter().map(|it| it.0)).first() {
        Some(key) => Err(format!("{key:?} is not one of run, train, tag, type, repo and output")),
        None => Ok((filter, output)),
    }
}
