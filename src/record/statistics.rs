//! Counts and durations for each train: from the roll-ups, and from the runs where those cannot say.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::connection::Connection;
use super::narrowing::visible_to;
use super::run_row::RunRow;
use super::runs::listed_by_tag;
use super::sql::{Sql, sql};
pub(crate) use super::tallies::Tally;
use super::tallies::{HOUR, Key, MINUTE, OPEN};
use super::{Store, StoreError};
use crate::event::filter::TagFilter;
use crate::event::grant::{Grant, Scope};
use crate::event::{Phase, Text};

/// With more runs than this in the part of a minute that a window begins with, all of that
/// minute is counted.
const MOST_RUNS_AT_EDGE: usize = 2000;

#[derive(Default)]
pub(crate) struct TrainStatistics {
    pub(crate) total: Tally,
    /// By the time at which each begins.
    pub(crate) buckets: BTreeMap<i64, Tally>,
}

struct Report<'a> {
    trains: &'a BTreeSet<Text>,
    bucket: Option<i64>,
    grant: &'a Grant,
    all: BTreeMap<Text, TrainStatistics>,
}

fn round_up(time: i64, span: i64) -> i64 {
    time + (-time).rem_euclid(span)
}

impl Report<'_> {
    /// `at` is `None` for open runs.
    fn add(&mut self, train: &Text, unlisted: bool, at: Option<i64>, add: impl Fn(&mut Tally)) {
        let is_allowed = self.grant.trains.as_ref().is_none_or(|trains| trains.contains(train));
        let is_wanted = self.trains.is_empty() || self.trains.contains(train);
        if is_allowed && is_wanted && (!unlisted || self.grant.has(Scope::Operate)) {
            let train = self.all.entry(train.clone()).or_default();
            add(&mut train.total);
            if let Some((at, bucket)) = at.zip(self.bucket) {
                add(train.buckets.entry(at - at.rem_euclid(bucket)).or_default());
            }
        }
    }

    async fn add_roll_ups(
        &mut self,
        from: &mut Connection,
        span: i64,
        starts: Range<i64>,
    ) -> Result<(), StoreError> {
        let rest = "FROM tallies t WHERE t.span = ? AND t.start >= ? AND t.start < ?";
        let select =
            sql!(Key::SELECT).with(rest, [span.into(), starts.start.into(), starts.end.into()]);
        let scan = from.scan(select, |row| {
            let (key, tally) = Key::read(&row)?;
            self.add(&key.train, key.unlisted, (span != OPEN).then_some(key.start), |it| {
                it.add(&tally)
            });
            Ok(true)
        });
        scan.await
    }

    fn add_run(&mut self, run: &RunRow, times: &Range<i64>, counts_open: bool) {
        let (course, standing) = (run.course(), run.course().standing());
        if counts_open && standing.phase != Phase::Ended {
            self.add(&course.train, course.unlisted, None, |it| it.count(standing.state, None, 1));
        }
        let first = run
            .handover_to(self.grant)
            .filter(|_| !self.grant.tags.is_empty())
            .map(|it| it.attempt);
        for outcome in
            run.body.counted.iter().filter(|it| times.contains(&it.at) && Some(it.attempt) >= first)
        {
            let train = outcome.train.as_ref().unwrap_or(&course.train);
            self.add(train, outcome.unlisted, Some(outcome.at), |it| {
                it.count(outcome.state, outcome.duration_us, 1)
            });
        }
    }

    async fn add_runs(
        &mut self,
        from: &mut Connection,
        rest: Sql,
        times: Range<i64>,
        counts_open: bool,
    ) -> Result<(), StoreError> {
        let scan = from.scan(sql!(RunRow::SELECT).then(rest), |row| {
            self.add_run(&RunRow::read(&row)?, &times, counts_open);
            Ok(true)
        });
        scan.await
    }
}

fn runs_between(times: &Range<i64>) -> Sql {
    sql!("FROM runs r WHERE r.at >= ? AND r.at < ?", times.start, times.end)
}

impl Store {
    /// Open runs, and attempts that ended at or after `since`. Times are in milliseconds.
    pub(crate) async fn statistics(
        &self,
        trains: &BTreeSet<Text>,
        since: i64,
        bucket: Option<i64>,
        grant: &Grant,
    ) -> Result<BTreeMap<Text, TrainStatistics>, StoreError> {
        let mut report = Report { trains, bucket, grant, all: BTreeMap::new() };
        let connection = &mut self.0.queries.acquire().await?;
        let divides_buckets = |span: i64| bucket.is_none_or(|bucket| bucket % span == 0);
        if grant.runs.is_some() || !grant.tags.is_empty() || !grant.covers_any_run() {
            let by_tag =
                listed_by_tag(&TagFilter::default(), grant).filter(|_| grant.runs.is_none());
            let own =
                by_tag.unwrap_or_else(|| sql!("FROM runs r WHERE 1 = 1")).then(visible_to(grant));
            let own = own.with("AND (r.at + 0 >= ? OR r.state + 0 IN (1, 2))", [since.into()]);
            report.add_runs(connection, own, since..i64::MAX, true).await?;
            return Ok(report.all);
        }
        report.add_roll_ups(connection, OPEN, 0..1).await?;
        let mut edge =
            since..if divides_buckets(MINUTE) { round_up(since, MINUTE) } else { i64::MAX };
        let crowd = sql!("SELECT 1")
            .then(runs_between(&edge))
            .with("LIMIT 1 OFFSET ?", [MOST_RUNS_AT_EDGE.into()]);
        if divides_buckets(MINUTE) && connection.first(crowd, |_| Ok(())).await?.is_some() {
            edge.end -= MINUTE;
        }
        report.add_runs(connection, runs_between(&edge), edge.clone(), false).await?;
        if divides_buckets(MINUTE) {
            let hours = if divides_buckets(HOUR) { round_up(edge.end, HOUR) } else { i64::MAX };
            report.add_roll_ups(connection, MINUTE, edge.end..hours).await?;
            report.add_roll_ups(connection, HOUR, hours..i64::MAX).await?;
        }
        Ok(report.all)
    }
}
