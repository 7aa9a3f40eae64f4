//! Listing runs, newest first.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::narrowing::visible_to;
pub(crate) use super::run_row::RunRow;
use super::sql::{Row, Sql, sql};
use super::{Listing, Store, StoreError};
use crate::event::filter::tag_label;
use crate::event::grant::Grant;
use crate::event::read::read_stored;
use crate::event::{Event, Json, Text, TrainState};

/// A page ends with the item that takes it past this.
pub(super) const PAGE_BYTES: usize = 4 << 20;

/// The values of one field are alternatives, and every field that has any must match.
#[derive(Clone, Default)]
pub(crate) struct RunQuery {
    pub(crate) runs: BTreeSet<Text>,
    pub(crate) trains: BTreeSet<Text>,
    pub(crate) tags: BTreeSet<Text>,
    pub(crate) parents: BTreeSet<Text>,
    pub(crate) states: Vec<TrainState>,
    /// Part of the run's id or of its train's name, in any case.
    pub(crate) search: Option<String>,
    pub(crate) before: Option<i64>,
    pub(crate) limit: usize,
}

/// A run with the events that describe its current attempt.
pub(crate) struct StoredRun {
    pub(crate) row: RunRow,
    /// The attempt's start, or its first event if that was lost.
    pub(crate) first: Option<Arc<Event>>,
    pub(crate) progress: Option<Arc<Event>>,
    /// An outcome, or `Retrying`.
    pub(crate) ending: Option<Arc<Event>>,
    pub(crate) input: Option<Json>,
}

impl StoredRun {
    fn read(row: &Row) -> Result<(Self, usize), StoreError> {
        let mut bytes = 0;
        let mut text = |offset| {
            let text = row.get::<Option<&str>>(RunRow::WIDTH + offset)?;
            bytes += text.map_or(0, str::len);
            Ok::<_, StoreError>(text)
        };
        let run = Self {
            row: RunRow::read(row)?,
            first: text(0)?.map(read_stored).transpose()?,
            progress: text(1)?.map(read_stored).transpose()?,
            ending: text(2)?.map(read_stored).transpose()?,
            input: text(3)?.map(Json::parse).transpose()?,
        };
        Ok((run, bytes))
    }
}

impl RunQuery {
    /// The ids of one page, and of one run more.
    fn ids(&self, grant: &Grant) -> Sql {
        // One tag can lead the search through its index, however rare or common it is.
        let granted = grant.tags.first_key_value().map(|(key, value)| tag_label(key, value));
        let asked = self.tags.first().filter(|_| self.tags.len() == 1).map(|tag| tag.to_string());
        let is_pinned = !self.runs.is_empty() || !self.parents.is_empty() || grant.runs.is_some();
        let (mut sql, id) = match asked.or(granted).filter(|_| !is_pinned) {
            Some(label) => (
                sql!(
                    "SELECT r.id FROM run_tags t CROSS JOIN runs r WHERE r.id = t.run_id AND t.label = ?",
                    label
                ),
                "t.run_id",
            ),
            None => (sql!("SELECT r.id FROM runs r WHERE 1 = 1"), "r.id"),
        };
        let lists = [
            ("AND r.external_id IN", &self.runs),
            ("AND r.train IN", &self.trains),
            ("AND r.parent IN", &self.parents),
        ];
        for (condition, values) in lists.into_iter().filter(|(_, values)| !values.is_empty()) {
            sql = sql.with(condition, []).list(values);
        }
        if !self.states.is_empty() {
            // Without statistics, SQLite would sooner read every run in a state than one by id.
            let state = if is_pinned { "AND r.state || '' IN" } else { "AND r.state IN" };
            sql = sql.with(state, []).list(self.states.iter().map(|state| state.name()));
        }
        if !self.tags.is_empty() {
            let tagged =
                "AND EXISTS (SELECT 1 FROM run_tags f WHERE f.run_id = r.id AND f.label IN";
            sql = sql.with(tagged, []).list(&self.tags).with(")", []);
        }
        if let Some(text) = &self.search {
            let escaped = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            let pattern = format!("%{}%", escaped.to_ascii_lowercase());
            sql = sql.with(
                "AND (LOWER(r.external_id) LIKE ? ESCAPE '!' OR LOWER(r.train) LIKE ? ESCAPE '!')",
                [pattern.as_str().into(), pattern.as_str().into()],
            );
        }
        if let Some(before) = self.before {
            sql = sql.with("AND", []).with(id, []).with("< ?", [before.into()]);
        }
        let sql = sql.then(visible_to(grant)).with("ORDER BY", []).with(id, []);
        sql.with("DESC LIMIT ?", [(self.limit + 1).into()])
    }
}

impl Store {
    pub(crate) async fn runs(
        &self,
        query: &RunQuery,
        grant: &Grant,
    ) -> Result<Listing<StoredRun, i64>, StoreError> {
        let select = RunRow::select()
            .with(
                ", s.body, p.body, e.body, s.input FROM runs r
                 LEFT JOIN events s ON s.pos = r.start_pos
                 LEFT JOIN events p ON p.pos = r.progress_pos
                 LEFT JOIN events e ON e.pos = r.end_pos WHERE r.id IN (",
                [],
            )
            .then(query.ids(grant))
            .with(") ORDER BY r.id DESC", []);
        let (mut page, mut total) = (Listing { items: Vec::<StoredRun>::new(), next: None }, 0);
        let mut connection = self.read().await?;
        let scan = connection.scan(select, |row| {
            if page.items.len() == query.limit || total > PAGE_BYTES {
                page.next = page.items.last().map(|run| run.row.id);
                return Ok(false);
            }
            let (run, bytes) = StoredRun::read(&row)?;
            page.items.push(run);
            total += bytes;
            Ok(true)
        });
        scan.await?;
        Ok(page)
    }

    /// `None` also for a run that the grant does not cover.
    pub(crate) async fn run(
        &self,
        id: &str,
        grant: &Grant,
    ) -> Result<Option<StoredRun>, StoreError> {
        let query = RunQuery { runs: [id.into()].into(), limit: 1, ..RunQuery::default() };
        Ok(self.runs(&query, grant).await?.items.pop())
    }
}
