//! A request's conditional headers.

use std::time::UNIX_EPOCH;

use axum::http::HeaderMap;
use axum::http::header::{IF_MATCH, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_UNMODIFIED_SINCE};

use crate::repository::condition::Condition;

/// A date that cannot be read is ignored, as RFC 9110 asks. A tag that cannot be read matches nothing.
pub(super) fn condition(headers: &HeaderMap) -> Condition {
    let tags = |name| {
        let lists = headers.get_all(name).into_iter().map(|it| it.to_str().unwrap_or_default());
        lists.flat_map(|list| list.split(',')).map(|tag| tag.trim().to_owned()).collect()
    };
    let date = |name| {
        let time = httpdate::parse_http_date(headers.get(name)?.to_str().ok()?).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs().cast_signed())
    };
    Condition {
        matches: tags(IF_MATCH),
        matches_none: tags(IF_NONE_MATCH),
        unmodified_since: date(IF_UNMODIFIED_SINCE),
        modified_since: date(IF_MODIFIED_SINCE),
    }
}
