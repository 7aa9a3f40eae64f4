//! Listing runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::block::Place;
use super::connection::Connection;
use super::narrowing::{tagged, visible_to};
pub(crate) use super::run_row::RunRow;
use super::run_row::state_code;
use super::sql::{Row, Sql, sql};
use super::tallies::duration_bin;
use super::{Listing, Store, StoreError};
use crate::event::cursor::Position;
use crate::event::filter::{TagFilter, tag_label};
use crate::event::grant::Grant;
use crate::event::{Event, EventType, Json, Text, TrainState};

/// A page ends with the item that takes it past this.
pub(super) const PAGE_BYTES: usize = 4 << 20;
/// Up to this many long runs are found through their index. More are common enough to come across.
const RARE: usize = 4096;

/// The values of one field are alternatives, and every field that has any must match.
#[derive(Clone, Default)]
pub(crate) struct RunQuery {
    pub(crate) runs: BTreeSet<Text>,
    pub(crate) trains: BTreeSet<Text>,
    pub(crate) tags: TagFilter,
    pub(crate) parents: BTreeSet<Text>,
    pub(crate) states: Vec<TrainState>,
    /// Part of the run's id or of its train's name, in any case.
    pub(crate) search: Option<String>,
    /// In milliseconds, of the run's end, or of its start while it is open.
    pub(crate) since: Option<i64>,
    pub(crate) until: Option<i64>,
    pub(crate) min_duration_us: Option<i64>,
    /// The run has such a failed attempt. `since` and `until` are then about that.
    pub(crate) failure: Option<Failed>,
    pub(crate) longest_first: bool,
    pub(crate) after: Option<PageKey>,
    pub(crate) limit: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Failed {
    Anyhow,
    InGroup(i64),
}

/// The last run of a page, with its time or duration if the list is ordered by that.
#[derive(Clone, Copy)]
pub(crate) struct PageKey {
    id: i64,
    rank: Option<i64>,
}

impl std::fmt::Display for PageKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.id)?;
        self.rank.map_or(Ok(()), |rank| write!(f, "_{rank}"))
    }
}

impl std::str::FromStr for PageKey {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (id, rank) = text.split_once('_').map_or((text, None), |(id, rank)| (id, Some(rank)));
        Ok(Self { id: id.parse()?, rank: rank.map(str::parse).transpose()? })
    }
}

/// An event, and where it is in the log.
pub(crate) type Logged = (Position, Arc<Event>);

/// A run with the events that describe its current attempt.
pub(crate) struct StoredRun {
    pub(crate) row: RunRow,
    /// The attempt's start, or else its first event.
    pub(crate) first: Option<Logged>,
    pub(crate) progress: Option<Logged>,
    /// The publisher's latest word on the run's state.
    pub(crate) change: Option<Logged>,
    /// A hub's verdict, for as long as it stands.
    pub(crate) verdict: Option<Logged>,
    pub(crate) input: Option<Json>,
}

impl StoredRun {
    /// The event that put the run where it stands.
    pub(crate) fn latest(&self) -> Option<&Arc<Event>> {
        self.verdict.as_ref().or(self.change.as_ref()).map(|(_, event)| event)
    }

    /// An outcome, or `Retrying`.
    pub(crate) fn ending(&self) -> Option<&Event> {
        let latest = self.latest().map(|event| &**event);
        latest.filter(|event| event.kind.is_outcome() || event.kind == EventType::Retrying)
    }
}

fn places(row: &RunRow) -> [Option<Place>; 5] {
    let it = &row.body.current;
    [it.start.or(Some(it.opening)), it.progress, it.change, it.verdict, it.input]
}

impl Connection {
    /// The rows with their events, and the bytes of those.
    pub(super) async fn describe(
        &mut self,
        rows: Vec<RunRow>,
    ) -> Result<(Vec<StoredRun>, usize), StoreError> {
        let wanted: Vec<_> = rows.iter().flat_map(places).flatten().collect();
        let (mut found, mut bytes) = (HashMap::default(), 0);
        let visit = self.visit(&wanted, |entry| {
            bytes += entry.body.len() + entry.input.map_or(0, str::len);
            found
                .insert(entry.position, (entry.event(), entry.input.map(Json::parse).transpose()?));
            Ok(())
        });
        visit.await?;
        let describe = |row: RunRow| {
            let [first, progress, change, verdict, input] = places(&row);
            let [first, progress, change, verdict] = [first, progress, change, verdict]
                .map(|place| Some((place?.position, found.get(&place?.position)?.0.clone()?)));
            let input = input.and_then(|place| found.get(&place.position)?.1.clone());
            StoredRun { row, first, progress, change, verdict, input }
        };
        Ok((rows.into_iter().map(describe).collect(), bytes))
    }

    async fn are_long_runs_rare(&mut self, micros: i64) -> Result<bool, StoreError> {
        let select =
            "SELECT 1 FROM runs WHERE duration_bin >= ? ORDER BY duration_bin LIMIT 1 OFFSET ?";
        Ok(self.first(sql!(select, duration_bin(micros), RARE), |_| Ok(())).await?.is_none())
    }

    pub(super) async fn runs(
        &mut self,
        query: &RunQuery,
        grant: &Grant,
    ) -> Result<Listing<StoredRun, PageKey>, StoreError> {
        let is_rare = match query.min_duration_us.filter(|_| !query.longest_first) {
            Some(micros) => self.are_long_runs_rare(micros).await?,
            None => false,
        };
        let read = |row: &Row| Ok((RunRow::read(row)?, row.get::<Option<i64>>(3)?));
        let mut rows = self.all(query.select(grant, is_rare, self.is_postgres()), read).await?;
        let mut has_more = rows.len() > query.limit;
        rows.truncate(query.limit);
        let (mut rows, mut items, mut total, mut last) = (rows.into_iter(), Vec::new(), 0, None);
        while rows.len() > 0 && total <= PAGE_BYTES {
            // Fewer at a time if they are large, so that a page does not overshoot by much.
            let count = if total * 64 < items.len() * PAGE_BYTES / 4 { 32 } else { 2 };
            let chunk: Vec<_> = rows.by_ref().take(count).collect();
            last = chunk.last().map(|(row, rank)| PageKey { id: row.id.0, rank: *rank });
            let (runs, bytes) =
                self.describe(chunk.into_iter().map(|(row, _)| row).collect()).await?;
            items.extend(runs);
            total += bytes;
        }
        has_more |= rows.len() > 0;
        Ok(Listing { items, next: last.filter(|_| has_more) })
    }
}

/// The runs that a tag lists, if one tag can lead the search, however rare or common it is.
pub(super) fn listed_by_tag(tags: &TagFilter, grant: &Grant) -> Option<Sql> {
    let granted = grant.tags.first_key_value().map(|(key, value)| tag_label(key, value));
    let asked = <[String; 1]>::try_from(tags.leading_labels()).ok().map(|[label]| label);
    let from = "FROM run_tags t CROSS JOIN runs r
        WHERE t.label = ? AND t.key_length IS NOT NULL AND r.id = t.mark";
    Some(sql!(from, asked.or(granted)?))
}

pub(super) fn has_tags(tags: &TagFilter) -> Sql {
    let mut sql = Sql::default();
    if !tags.any.is_empty() {
        let exists = "AND EXISTS (SELECT 1 FROM run_tags f
            WHERE f.mark = r.id AND f.key_length IS NOT NULL AND f.label IN";
        sql = sql.with(exists, []).list(&tags.any).with(")", []);
    }
    for (key, values) in &tags.by_key {
        sql = sql.then(tagged(key, values.iter().map(|value| &**value)));
    }
    sql
}

impl RunQuery {
    /// One page and one run more. Whichever index leads, a sum keeps the planner off the others.
    fn select(&self, grant: &Grant, are_long_runs_rare: bool, is_postgres: bool) -> Sql {
        let are_few = !self.runs.is_empty()
            || !self.parents.is_empty()
            || grant.runs.is_some()
            || are_long_runs_rare;
        let is_pinned = are_few || self.failure.is_some();
        let by_tag = listed_by_tag(&self.tags, grant).filter(|_| !is_pinned);
        let is_led = is_pinned || by_tag.is_some();
        let is_by_time = !is_led && !self.longest_first && self.since.or(self.until).is_some();
        let (rank, id) = match () {
            () if self.longest_first => (", r.duration_us", "r.id"),
            () if is_by_time => (", r.at", "r.id"),
            // SQLite keeps the failed runs' ids in order, and so reads one page of their rows.
            () if is_pinned && (are_few || is_postgres) => (", CAST(NULL AS BIGINT)", "r.id + 0"),
            () => (", CAST(NULL AS BIGINT)", if by_tag.is_some() { "t.mark" } else { "r.id" }),
        };
        let from = by_tag.unwrap_or_else(|| sql!("FROM runs r WHERE 1 = 1"));
        let is_plain = !is_led && !is_by_time && !self.longest_first;
        let mut sql = sql!(RunRow::SELECT)
            .with(rank, [])
            .then(from)
            .then(self.conditions(is_plain))
            .then(self.searched(is_postgres));
        if let Some(failure) = self.failure {
            let among = "AND r.id IN (SELECT run_id FROM failures WHERE at >= ? AND at < ?";
            sql = sql.then(sql!(
                among,
                self.since.unwrap_or(i64::MIN),
                self.until.unwrap_or(i64::MAX)
            ));
            if let Failed::InGroup(id) = failure {
                sql = sql.with("AND group_id = ?", [id.into()]);
            }
            let is_for_an_owner = grant.is_narrowed() || !self.tags.is_empty();
            sql = sql.with(if is_for_an_owner { "AND is_former = 0)" } else { ")" }, []);
        }
        let bounds = match is_by_time {
            true => ["AND r.at >= ?", "AND r.at < ?"],
            false => ["AND r.at + 0 >= ?", "AND r.at + 0 < ?"],
        };
        for (condition, bound) in bounds.into_iter().zip([self.since, self.until]) {
            sql = sql.then(
                bound
                    .filter(|_| self.failure.is_none())
                    .map(|bound| sql!(condition, bound))
                    .unwrap_or_default(),
            );
        }
        if let Some(micros) = self.min_duration_us.filter(|_| are_long_runs_rare) {
            sql = sql.with("AND r.duration_bin >= ?", [duration_bin(micros).into()]);
        }
        let PageKey { id: last, rank } = self.after.unwrap_or(PageKey { id: i64::MAX, rank: None });
        let rank = rank.unwrap_or(i64::MAX);
        let order = match () {
            () if self.longest_first => {
                let least = duration_bin(self.min_duration_us.unwrap_or(0));
                sql!(if is_led { "AND r.duration_bin + 0" } else { "AND r.duration_bin" })
                    .with("BETWEEN ? AND ?", [least.into(), duration_bin(rank).into()])
                    .with("AND (r.duration_us, r.id) < (?, ?) ORDER BY", [rank.into(), last.into()])
                    .with(if is_led { "" } else { "r.duration_bin DESC," }, [])
                    .with("r.duration_us DESC, r.id DESC", [])
            }
            () if is_by_time => {
                sql!("AND (r.at, r.id) < (?, ?) ORDER BY r.at DESC, r.id DESC", rank, last)
            }
            () => sql!("AND")
                .with(id, [])
                .with("< ? ORDER BY", [last.into()])
                .with(id, [])
                .with("DESC", []),
        };
        sql.then(visible_to(grant)).then(order).with("LIMIT ?", [(self.limit + 1).into()])
    }

    /// With `is_plain`, the index of states or of trains may lead.
    fn conditions(&self, is_plain: bool) -> Sql {
        let are_rare_states =
            is_plain && !self.states.is_empty() && !self.states.contains(&TrainState::Completed);
        let train =
            if is_plain && !are_rare_states { "AND r.train IN" } else { "AND r.train || '' IN" };
        let lists = [
            ("AND r.external_id IN", &self.runs),
            (train, &self.trains),
            ("AND r.parent IN", &self.parents),
        ];
        let mut sql = has_tags(&self.tags);
        for (condition, values) in lists.into_iter().filter(|(_, values)| !values.is_empty()) {
            sql = sql.with(condition, []).list(values);
        }
        if !self.states.is_empty() {
            let state = if are_rare_states {
                "AND r.state <> 0 AND r.state IN"
            } else {
                "AND r.state + 0 IN"
            };
            sql = sql.with(state, []).list(self.states.iter().copied().map(state_code));
        }
        if let Some(micros) = self.min_duration_us {
            sql = sql.with("AND r.duration_us >= ?", [micros.into()]);
        }
        sql
    }

    /// Both databases fold the case of ASCII alone, so any other search spells out both cases.
    fn searched(&self, is_postgres: bool) -> Sql {
        let Some(text) = &self.search else { return Sql::default() };
        let either_case = |character: char| {
            let upper = character.to_uppercase().filter(|_| character.to_uppercase().len() == 1);
            let cases: String = character.to_lowercase().take(1).chain(upper).collect();
            match character {
                _ if character.is_alphabetic() => format!("[{character}{cases}]"),
                _ if is_postgres && character.is_ascii_punctuation() => format!("\\{character}"),
                '*' | '?' | '[' => format!("[{character}]"),
                _ => character.into(),
            }
        };
        let cases = || text.chars().map(either_case).collect::<String>();
        let (condition, pattern) = match () {
            () if text.is_ascii() => {
                let escaped = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
                let like = "AND (LOWER(r.external_id) LIKE ? ESCAPE '!' OR LOWER(r.train) LIKE ? ESCAPE '!')";
                (like, format!("%{}%", escaped.to_ascii_lowercase()))
            }
            () if is_postgres => ("AND (r.external_id ~ ? OR r.train ~ ?)", cases()),
            () => ("AND (r.external_id GLOB ? OR r.train GLOB ?)", format!("*{}*", cases())),
        };
        sql!(condition, pattern.as_str(), pattern.as_str())
    }
}

impl Store {
    pub(crate) async fn runs(
        &self,
        query: &RunQuery,
        grant: &Grant,
    ) -> Result<Listing<StoredRun, PageKey>, StoreError> {
        self.0.queries.acquire().await?.runs(query, grant).await
    }

    /// The same for a subscriber, which waits behind no query.
    pub(crate) async fn runs_for_feed(
        &self,
        query: &RunQuery,
        grant: &Grant,
    ) -> Result<Listing<StoredRun, PageKey>, StoreError> {
        self.0.replays.acquire().await?.runs(query, grant).await
    }

    /// For the hub's own use.
    pub(crate) async fn describe(&self, rows: Vec<RunRow>) -> Result<Vec<StoredRun>, StoreError> {
        Ok(self.read().await?.describe(rows).await?.0)
    }

    /// `None` also for a run that the grant does not cover.
    pub(crate) async fn run(
        &self,
        id: &str,
        grant: &Grant,
    ) -> Result<Option<StoredRun>, StoreError> {
        let query = RunQuery { runs: [id.into()].into(), limit: 1, ..RunQuery::default() };
        Ok(self.runs_for_feed(&query, grant).await?.items.pop())
    }
}
