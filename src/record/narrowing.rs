//! A grant's limits on runs, as SQL over a table called `r`.

use super::sql::{Sql, sql};
use crate::event::filter::tag_label;
use crate::event::grant::Grant;

/// The same rule as [`Grant::covers_run`].
pub(super) fn covered_by(grant: &Grant) -> Sql {
    let mut sql = sql!(if grant.covers_any_run() { "" } else { "AND 1 = 0" });
    if let Some(runs) = &grant.runs {
        sql = sql.with("AND r.external_id IN", []).list(runs);
    }
    if let Some(trains) = &grant.trains {
        sql = sql.with("AND r.train IN", []).list(trains);
    }
    for (key, value) in &grant.tags {
        sql = sql.then(tagged(key, [value.as_str()]));
    }
    sql
}

/// The run's tag `key` has one of these values.
pub(super) fn tagged<'a>(key: &str, values: impl IntoIterator<Item = &'a str>) -> Sql {
    let exists = "AND EXISTS (SELECT 1 FROM run_tags g
        WHERE g.mark = r.id AND g.key_length = ? AND g.label IN";
    sql!(exists, key.len())
        .list(values.into_iter().map(|value| tag_label(key, value)))
        .with(")", [])
}

#[cfg(feature = "hub")]
pub(super) fn visible_to(grant: &Grant) -> Sql {
    let sees_unlisted = grant.has(crate::event::grant::Scope::Operate);
    covered_by(grant).with(if sees_unlisted { "" } else { "AND r.unlisted = 0" }, [])
}
