//! Reading the log for a subscriber that wants few runs or few tags, at the cost of what it gets.

use super::block::Place;
use super::connection::Connection;
use super::log::PAGE_BYTES;
use super::pointers::Pick;
use super::run_row::RunRow;
use super::sql::{Param, Row, sql};
use super::tags::MARK_SPAN;
use super::{Store, StoreError};
use crate::event::Text;
use crate::event::cursor::{Cursor, Page, Position};
use crate::event::filter::{Filter, tag_label};
use crate::event::grant::Grant;

/// Past this many runs or tags, reading the whole log is as cheap.
const MOST_KEYS: usize = 64;
/// How many marks one page goes through.
const MOST_MARKS: usize = if cfg!(test) { 32 } else { 512 };

/// What every event that a subscriber wants has one of.
#[derive(Clone)]
pub(crate) enum Index {
    Runs(Vec<Text>),
    Labels(Vec<String>),
}

impl Index {
    pub(crate) fn serving(filter: &Filter, grant: &Grant) -> Option<Self> {
        // A token for repositories sees events that have neither a run nor tags.
        let granted = Some(grant).filter(|grant| grant.repos.is_none());
        let runs = Some(&filter.runs).filter(|runs| !runs.is_empty());
        let runs = runs.or(granted.and_then(|grant| grant.runs.as_ref()));
        if let Some(runs) = runs.filter(|runs| runs.len() <= MOST_KEYS) {
            return Some(Self::Runs(runs.iter().cloned().collect()));
        }
        let labels = filter.tags.leading_labels();
        if (1..=MOST_KEYS).contains(&labels.len()) {
            return Some(Self::Labels(labels));
        }
        let (key, value) = granted?.tags.first_key_value()?;
        Some(Self::Labels(vec![tag_label(key, value)]))
    }
}

impl Store {
    /// Up to `limit` entries after a cursor, among them all that `index` finds. `None` if the
    /// cursor is expired, or not of this record.
    pub(crate) async fn replay(
        &self,
        after: Cursor,
        limit: usize,
        index: Option<&Index>,
    ) -> Result<Option<Page>, StoreError> {
        let mut connection = self.0.replays.acquire().await?;
        let (bounds, found) = connection.locate(after.position).await?;
        if found != Some(after) {
            return Ok(None);
        }
        let Some(index) = index else { return connection.page(after, bounds, limit).await };
        let (runs, until) = connection.candidates(index, after.position).await?;
        let until = until.min(bounds.head.position);
        if until <= after.position {
            return connection.page(after, bounds, limit).await;
        }
        let mut places = Vec::new();
        for run in runs.iter().filter(|run| run.body.last > after.position) {
            let pointers = connection.pointers(run, Pick::After(after.position), limit).await?;
            places.extend(pointers.iter().map(|pointer| pointer.place));
        }
        let gaps = "SELECT pos, block FROM gaps WHERE pos > ? ORDER BY pos LIMIT ?";
        let read = |row: &Row| Ok(Place::new(row.position(0)?, row.position(1)?));
        places.extend(connection.all(sql!(gaps, after.position, limit), read).await?);
        places.retain(|place| place.position <= until);
        places.sort_unstable_by_key(|place| place.position);
        places.truncate(limit);
        let mut page = Page::empty(after);
        let is_whole = connection.fill(&mut page, &places).await? && places.len() < limit;
        // Asked last, since retention may have passed meanwhile.
        let (now, end) =
            connection.locate(if is_whole { until } else { page.end.position }).await?;
        page.end = end.unwrap_or(page.end);
        Ok((now.horizon.position <= after.position).then_some(page))
    }
}

impl Connection {
    /// Runs that have all the wanted events from `after` up to the position that is returned.
    async fn candidates(
        &mut self,
        index: &Index,
        after: Position,
    ) -> Result<(Vec<RunRow>, Position), StoreError> {
        let (select, mut until) = (sql!(RunRow::SELECT), Position::LAST);
        let (select, keys) = match index {
            Index::Runs(runs) => (
                select.with("FROM runs r WHERE r.external_id", []),
                runs.iter().map(Param::from).collect(),
            ),
            Index::Labels(labels) => {
                let mut marks = Vec::new();
                for label in labels {
                    let select = "SELECT mark, run_id FROM run_tags WHERE label = ? AND mark >= ?
                        ORDER BY mark LIMIT ?";
                    let select = sql!(select, label.as_str(), after.0 - MARK_SPAN, MOST_MARKS);
                    let found = self.all(select, |row| Ok((row.position(0)?, row.int(1)?))).await?;
                    if let Some((last, _)) = found.get(MOST_MARKS - 1) {
                        until = until.min(*last);
                    }
                    marks.extend(found);
                }
                marks.retain(|(mark, _)| *mark <= until && until > after);
                let runs: std::collections::BTreeSet<_> =
                    marks.into_iter().map(|(_, run)| run).collect();
                (
                    select.with("FROM runs r WHERE r.id", []),
                    runs.into_iter().map(Param::from).collect(),
                )
            }
        };
        Ok((self.all_among(select, keys, sql!(""), RunRow::read).await?, until))
    }

    /// Returns whether the page had room for them all.
    async fn fill(&mut self, page: &mut Page, places: &[Place]) -> Result<bool, StoreError> {
        let mut bytes = 0;
        for chunk in places.chunks(32) {
            if bytes >= PAGE_BYTES {
                return Ok(false);
            }
            let visit = self.visit(chunk, |entry| {
                bytes += entry.body.len();
                page.push(entry.entry());
                Ok(())
            });
            visit.await?;
        }
        Ok(true)
    }
}
