//! A caller's arguments, and the limits that they are held to.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Answer, QueryError};
use crate::event::filter::TagFilter;
use crate::event::read::ReadLimits;
use crate::event::{Text, Timestamp, TrainState};
use crate::record::runs::{PageKey, RunQuery};
use crate::setting::parse_duration;

/// The most values of one argument.
const MOST_ALTERNATIVES: usize = 1000;
const MOST_TAG_KEYS: usize = 16;

fn invalid(why: impl ToString) -> QueryError {
    QueryError::Invalid(why.to_string())
}

pub(crate) fn names(key: &str, values: &[String], limits: &ReadLimits) -> Answer<BTreeSet<Text>> {
    if values.len() > MOST_ALTERNATIVES {
        return Err(invalid(format!("`{key}` has over {MOST_ALTERNATIVES} values")));
    }
    let checked = |name: &String| limits.check_name(key, name).map(|()| name.as_str().into());
    values.iter().map(checked).collect::<Result<_, _>>().map_err(invalid)
}

pub(crate) fn run_id(id: &str) -> Answer<&str> {
    if id.contains('\0') { Err(invalid("`externalId` holds a NUL character")) } else { Ok(id) }
}

/// An ISO 8601 time, or a span back from now.
pub(crate) fn time(text: &str) -> Result<Timestamp, String> {
    time_or_span(text, -1)
}

/// An ISO 8601 time, or a span on from now.
pub(crate) fn time_ahead(text: &str) -> Result<Timestamp, String> {
    time_or_span(text, 1)
}

fn time_or_span(text: &str, direction: i64) -> Result<Timestamp, String> {
    let from_now = |span: Duration| {
        Timestamp::from_millis(Timestamp::now().millis() + direction * span.as_millis() as i64)
    };
    let at = Timestamp::deserialize(StrDeserializer::<Error>::new(text));
    at.or_else(|_| parse_duration(text).map(from_now)).map_err(|_| {
        format!("{text:?} is neither a time with its zone, such as 2026-03-01T09:30:00Z, nor a span such as 24h")
    })
}

#[derive(Default)]
pub(crate) struct Paging {
    pub(crate) after: Option<String>,
    pub(crate) limit: Option<i64>,
}

impl Paging {
    pub(super) fn key<K: FromStr>(&self) -> Answer<Option<K>> {
        let key = self.after.as_deref().map(str::parse).transpose();
        key.map_err(|_| invalid("`after`: it must be what the page before gave"))
    }

    pub(crate) fn limit(&self, usual: usize, most: usize) -> Answer<usize> {
        let limit =
            self.limit.map_or(Ok(usual), usize::try_from).ok().filter(|it| (1..=most).contains(it));
        limit.ok_or_else(|| invalid(format!("`limit`: it must be from 1 to {most}")))
    }
}

/// The tags that a caller asks for.
#[derive(Default)]
pub(crate) struct Tagged {
    /// Alternatives, each as `KEY:VALUE`.
    pub(crate) any: Vec<String>,
    /// Values of one key are alternatives, and every key must match.
    pub(crate) pairs: Vec<(String, String)>,
}

impl Tagged {
    pub(crate) fn checked(&self, limits: &ReadLimits) -> Answer<TagFilter> {
        if self.any.iter().any(|tag| !tag.contains(':')) {
            return Err(invalid("`tag` must be KEY:VALUE"));
        }
        let for_labels =
            ReadLimits { name: limits.name.saturating_mul(2).saturating_add(1), ..*limits };
        let mut filter =
            TagFilter { any: names("tag", &self.any, &for_labels)?, ..TagFilter::default() };
        for (key, value) in &self.pairs {
            limits.check_name("tag.KEY", key).map_err(invalid)?;
            // A tag's value may be empty, which a name may not.
            limits
                .check_name("tag.KEY", if value.is_empty() { key } else { value })
                .map_err(invalid)?;
            filter.by_key.entry(key.as_str().into()).or_default().insert(value.as_str().into());
        }
        if self.pairs.len() > MOST_ALTERNATIVES || filter.by_key.len() > MOST_TAG_KEYS {
            return Err(invalid(format!(
                "`tag.KEY` has over {MOST_TAG_KEYS} keys or {MOST_ALTERNATIVES} values"
            )));
        }
        Ok(filter)
    }
}

#[derive(Default)]
pub(crate) struct RunFilter {
    pub(crate) runs: Vec<String>,
    pub(crate) trains: Vec<String>,
    pub(crate) parents: Vec<String>,
    pub(crate) tags: Tagged,
    pub(crate) states: Vec<TrainState>,
    pub(crate) search: Option<String>,
    pub(crate) since: Option<Timestamp>,
    pub(crate) until: Option<Timestamp>,
    pub(crate) min_duration: Option<Duration>,
    pub(crate) longest_first: bool,
}

impl RunFilter {
    pub(super) fn checked(
        mut self,
        limits: &ReadLimits,
        after: Option<PageKey>,
        limit: usize,
    ) -> Answer<RunQuery> {
        let search = self.search.filter(|text| !text.is_empty());
        names("search", search.as_slice(), limits)?;
        self.states.truncate(16);
        Ok(RunQuery {
            runs: names("run", &self.runs, limits)?,
            trains: names("train", &self.trains, limits)?,
            tags: self.tags.checked(limits)?,
            parents: names("parent", &self.parents, limits)?,
            states: self.states,
            search,
            since: self.since.map(Timestamp::millis),
            until: self.until.map(Timestamp::millis),
            min_duration_us: self.min_duration.map(|least| least.as_micros() as i64),
            longest_first: self.longest_first,
            after,
            limit,
        })
    }
}
