//! A grant's limits on runs, as SQL over a table called `r`.

use super::sql::{Sql, sql};
use crate::event::filter::tag_label;
use crate::event::grant::{Grant, Scope};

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
        sql = sql.with(
            "AND EXISTS (SELECT 1 FROM run_tags g
                 WHERE g.label = ? AND g.run_id = r.id AND g.key_length = ?)",
            [tag_label(key, value).into(), key.len().into()],
        );
    }
    sql
}

pub(super) fn visible_to(grant: &Grant) -> Sql {
    covered_by(grant).with(if grant.has(Scope::Operate) { "" } else { "AND r.unlisted = 0" }, [])
}
