//! A caller's arguments, and the limits that they are held to.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Answer, QueryError};
use crate::event::filter::TagFilter;
use crate::event::read::ReadLimits;
use crate::event::search::folded;
use crate::event::{LogLevel, Text, Timestamp, TrainState};
use crate::record::logs::LogQuery;
use crate::record::runs::{Failed, PageKey, RunQuery};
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
    pub(crate) failure: Option<Failed>,
    pub(crate) longest_first: bool,
}

impl RunFilter {
    pub(super) fn checked(
        mut self,
        limits: &ReadLimits,
        after: Option<PageKey>,
        limit: usize,
    ) -> Answer<RunQuery> {
        let search = self.search.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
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
            failure: self.failure,
            longest_first: self.longest_first,
            after,
            limit,
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub(crate) since: Option<Timestamp>,
    pub(crate) until: Option<Timestamp>,
}

impl Span {
    /// In milliseconds. Without an end it ends now, and without a start it lasts a day.
    pub(super) fn times(self) -> Answer<std::ops::Range<i64>> {
        let end = self.until.map_or_else(|| Timestamp::now().millis() + 1, Timestamp::millis);
        let start = self.since.map_or(end - 86_400_000, Timestamp::millis);
        if start <= end {
            Ok(start..end)
        } else {
            Err(invalid("`since` must not be after `until`"))
        }
    }
}

/// A group of failures, as callers name it.
pub(crate) struct GroupId(pub(crate) i64);

impl std::fmt::Display for GroupId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

pub(crate) fn failed(text: &str) -> Result<Failed, String> {
    match (text, u64::from_str_radix(text, 16)) {
        ("any", _) => Ok(Failed::Anyhow),
        (_, Ok(id)) => Ok(Failed::InGroup(id.cast_signed())),
        _ => Err("it must be `any`, or an id from /v1/failures".into()),
    }
}

#[derive(Default)]
pub(crate) struct LogFilter {
    pub(crate) search: String,
    pub(crate) least_level: Option<LogLevel>,
    pub(crate) span: Span,
    pub(crate) runs: Vec<String>,
    pub(crate) trains: Vec<String>,
}

impl LogFilter {
    pub(super) fn checked(self, limits: &ReadLimits, limit: usize) -> Answer<LogQuery> {
        if !self.search.is_empty() {
            limits.check_name("search", &self.search).map_err(invalid)?;
        }
        Ok(LogQuery {
            search: folded(&self.search),
            least_level: self.least_level,
            since: self.span.since.map(Timestamp::millis),
            until: self.span.until.map(Timestamp::millis),
            runs: names("run", &self.runs, limits)?,
            trains: names("train", &self.trains, limits)?,
            limit,
        })
    }
}
