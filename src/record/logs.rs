//! Reading and searching log lines. No index serves a search, so each call looks at a bounded
//! stretch and says where to go on.

use std::collections::BTreeSet;

use super::narrowing::covered_by;
use super::run_row::RunRow;
use super::runs::PAGE_BYTES;
use super::sql::{Row, Sql, sql};
pub(crate) use super::write::StoredLine;
use super::{Listing, Store, StoreError};
use crate::event::grant::Grant;
use crate::event::search::folded;
use crate::event::{LogLevel, Text};

/// How many lines the database looks at for one call, and how many of them the hub does.
const STRETCH: i64 = 100_000;
const MOST_CANDIDATES: usize = 20_000;
/// A line is not recorded this long before the time that it bears.
const CLOCK_SKEW_MS: i64 = 3_600_000;

#[derive(Default)]
pub(crate) struct LogQuery {
    /// Folded.
    pub(crate) search: String,
    pub(crate) least_level: Option<LogLevel>,
    pub(crate) since: Option<i64>,
    pub(crate) until: Option<i64>,
    pub(crate) runs: BTreeSet<Text>,
    pub(crate) trains: BTreeSet<Text>,
    pub(crate) limit: usize,
}

pub(crate) struct FoundLine {
    pub(crate) run: Text,
    pub(crate) train: Text,
    pub(crate) line: StoredLine,
}

impl LogQuery {
    /// Rules out most lines in the database. A terminal code may stand in the midst of the word.
    fn first_sieve(&self) -> Sql {
        let words = self.search.split(|c: char| !c.is_ascii_alphanumeric());
        match words.max_by_key(|word| word.len()).filter(|word| word.len() > 1) {
            Some(word) => {
                sql!("AND (LOWER(l.body) LIKE ? OR l.body LIKE '%u001b%')", format!("%{word}%"))
            }
            None => Sql::default(),
        }
    }

    fn matches(&self, line: &StoredLine) -> bool {
        let at = line.timestamp.millis();
        self.least_level.is_none_or(|least| line.level as u8 >= least as u8)
            && (self.since.unwrap_or(i64::MIN)..self.until.unwrap_or(i64::MAX)).contains(&at)
            && (self.search.is_empty() || folded(&line.message).contains(&self.search))
    }
}

/// Gathers lines until the page is full or enough have been looked at.
struct PageBuilder<T> {
    page: Listing<T, i64>,
    last: Option<i64>,
    candidates: usize,
    bytes: usize,
}

impl<T> PageBuilder<T> {
    fn new() -> Self {
        Self {
            page: Listing { items: Vec::new(), next: None },
            last: None,
            candidates: 0,
            bytes: 0,
        }
    }

    /// Returns whether to go on.
    fn take(&mut self, id: i64, found: Option<(T, usize)>, limit: usize) -> bool {
        (self.last, self.candidates) = (Some(id), self.candidates + 1);
        if let Some((item, bytes)) = found {
            self.page.items.push(item);
            self.bytes += bytes;
        }
        let is_full = self.page.items.len() >= limit
            || self.bytes > PAGE_BYTES
            || self.candidates >= MOST_CANDIDATES;
        self.page.next = is_full.then_some(id);
        !is_full
    }
}

impl Store {
    /// A run's lines in the order of their recording, and the key to go on from. The listing has a
    /// next key if there may be more by now.
    pub(crate) async fn logs(
        &self,
        run: &RunRow,
        grant: &Grant,
        after: i64,
        query: &LogQuery,
    ) -> Result<(Listing<StoredLine, i64>, i64), StoreError> {
        let (first, since) = run.handover_to(grant).map_or((0, 0), |it| (it.log_id, it.at));
        let select = "SELECT l.id, l.body FROM logs l WHERE l.external_id = ? AND l.id > ? AND l.recorded_at >= ?";
        let most = if query.search.is_empty() { query.limit } else { MOST_CANDIDATES };
        let select = sql!(select, &run.external_id, after.max(first), since)
            .then(query.first_sieve())
            .with("ORDER BY l.external_id, l.id LIMIT ?", [most.into()]);
        let (mut connection, mut lines) = (self.0.queries.acquire().await?, PageBuilder::new());
        let scan = connection.scan(select, |row| {
            let line = Some(row.json(1)?).filter(|line| query.matches(line));
            // Released readers take a short page for the last, so its size does not end it.
            Ok(lines.take(row.int(0)?, line.map(|line| (line, 0)), query.limit))
        });
        scan.await?;
        Ok((lines.page, lines.last.unwrap_or(after)))
    }

    /// The lines of all runs from before a key, newest first.
    pub(crate) async fn search_logs(
        &self,
        query: &LogQuery,
        grant: &Grant,
        before: i64,
    ) -> Result<Listing<FoundLine, i64>, StoreError> {
        let mut connection = self.0.queries.acquire().await?;
        let older = "SELECT id, recorded_at FROM logs WHERE id < ? ORDER BY id DESC LIMIT 1";
        let read = |row: &Row| Ok((row.int(0)?, row.int(1)?));
        let newest = connection.first(sql!(older, before), read).await?;
        let is_in_time =
            |(_, at): &(i64, i64)| query.since.is_none_or(|since| *at >= since - CLOCK_SKEW_MS);
        let Some((newest, _)) = newest.filter(is_in_time) else {
            return Ok(PageBuilder::new().page);
        };
        let oldest = if query.runs.is_empty() { newest - STRETCH } else { 0 };
        let from = ", l.id, l.recorded_at, l.body FROM logs l CROSS JOIN runs r
            WHERE l.id <= ? AND l.id >= ? AND r.external_id = l.external_id";
        let mut select = sql!(RunRow::SELECT)
            .with(from, [newest.into(), oldest.into()])
            .then(query.first_sieve());
        for (condition, values) in
            [("AND l.external_id IN", &query.runs), ("AND r.train || '' IN", &query.trains)]
        {
            select =
                if values.is_empty() { select } else { select.with(condition, []).list(values) };
        }
        let is_sifted = !query.search.is_empty()
            || query.least_level.is_some()
            || query.until.or(query.since).is_some()
            || grant.is_narrowed();
        let most = if is_sifted { MOST_CANDIDATES } else { query.limit };
        let (select, mut lines) = (
            select.then(covered_by(grant)).with("ORDER BY l.id DESC LIMIT ?", [most.into()]),
            PageBuilder::new(),
        );
        let scan = connection.scan(select, |row| {
            let (id, mut found) = (row.int(3)?, None);
            if let Some(line) = Some(row.json(5)?).filter(|line| query.matches(line)) {
                let (run, at, bytes) = (RunRow::read(&row)?, row.int(4)?, row.text(5)?.len());
                let is_theirs =
                    run.handover_to(grant).is_none_or(|it| id > it.log_id && at >= it.at);
                found = is_theirs.then(|| {
                    (
                        FoundLine { train: run.course().train.clone(), run: run.external_id, line },
                        bytes,
                    )
                });
            }
            Ok(lines.take(id, found, query.limit))
        });
        scan.await?;
        if lines.page.next.is_none() {
            lines.page.next = connection
                .first(sql!(older, oldest), read)
                .await?
                .filter(is_in_time)
                .map(|_| oldest);
        }
        Ok(lines.page)
    }
}
