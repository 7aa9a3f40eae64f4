//! Counts and durations for each train: from the roll-ups, and from the runs where those cannot say.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::connection::Connection;
use super::failures::groups::FailureQuery;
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

/// With more runs than this in the part of a minute that a window begins or ends with, all of that
/// minute is counted.
const MOST_RUNS_AT_EDGE: usize = 2000;

#[derive(Default)]
pub(crate) struct TrainStatistics {
    pub(crate) total: Tally,
    /// By the time at which each begins.
    pub(crate) buckets: BTreeMap<i64, Tally>,
    /// By bucket too, or all at 0. They are counted for operators only.
    pub(crate) failed_attempts: Option<BTreeMap<i64, i64>>,
}

pub(crate) struct Statistics {
    /// What was counted, which may be a little more than was asked for.
    pub(crate) times: Range<i64>,
    pub(crate) trains: BTreeMap<Text, TrainStatistics>,
}

struct Report<'a> {
    trains: &'a BTreeSet<Text>,
    bucket: Option<i64>,
    grant: &'a Grant,
    all: BTreeMap<Text, TrainStatistics>,
}

/// The whole spans within these times.
fn whole(times: &Range<i64>, span: i64) -> Range<i64> {
    times.start + (-times.start).rem_euclid(span)..times.end - times.end.rem_euclid(span)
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

impl Connection {
    async fn is_crowded(&mut self, times: &Range<i64>) -> Result<bool, StoreError> {
        let crowd = sql!("SELECT 1")
            .then(runs_between(times))
            .with("LIMIT 1 OFFSET ?", [MOST_RUNS_AT_EDGE.into()]);
        Ok(self.first(crowd, |_| Ok(())).await?.is_some())
    }
}

impl Report<'_> {
    /// Returns the times that it has counted.
    async fn add_all(
        &mut self,
        from: &mut Connection,
        mut times: Range<i64>,
    ) -> Result<Range<i64>, StoreError> {
        let (grant, bucket) = (self.grant, self.bucket);
        let divides_buckets = |span: i64| bucket.is_none_or(|bucket| bucket % span == 0);
        if grant.runs.is_some() || !grant.tags.is_empty() || !grant.covers_any_run() {
            let by_tag =
                listed_by_tag(&TagFilter::default(), grant).filter(|_| grant.runs.is_none());
            let own =
                by_tag.unwrap_or_else(|| sql!("FROM runs r WHERE 1 = 1")).then(visible_to(grant));
            let own =
                own.with("AND (r.at + 0 >= ? OR r.state + 0 IN (1, 2))", [times.start.into()]);
            return self.add_runs(from, own, times.clone(), true).await.map(|()| times);
        }
        self.add_roll_ups(from, OPEN, 0..1).await?;
        let mut minutes = whole(&times, MINUTE);
        if !divides_buckets(MINUTE) || minutes.start > minutes.end {
            return self
                .add_runs(from, runs_between(&times), times.clone(), false)
                .await
                .map(|()| times);
        }
        if from.is_crowded(&(times.start..minutes.start)).await? {
            minutes.start -= MINUTE;
            times.start = minutes.start;
        }
        if from.is_crowded(&(minutes.end..times.end)).await? {
            minutes.end = minutes.end.saturating_add(MINUTE);
            times.end = minutes.end;
        }
        for edge in [times.start..minutes.start, minutes.end..times.end] {
            self.add_runs(from, runs_between(&edge), edge, false).await?;
        }
        let hours =
            Some(whole(&minutes, HOUR)).filter(|it| divides_buckets(HOUR) && !it.is_empty());
        let hours = hours.unwrap_or(minutes.end..minutes.end);
        self.add_roll_ups(from, MINUTE, minutes.start..hours.start).await?;
        self.add_roll_ups(from, MINUTE, hours.end..minutes.end).await?;
        self.add_roll_ups(from, HOUR, hours).await.map(|()| times)
    }

    async fn add_failed_attempts(
        &mut self,
        from: &mut Connection,
        times: Range<i64>,
    ) -> Result<(), StoreError> {
        let query = FailureQuery {
            times,
            trains: self.trains,
            tags: &TagFilter::default(),
            grant: self.grant,
        };
        for (train, start, count) in from.failures_by_train(&query, self.bucket).await? {
            let train = self.all.entry(train).or_default();
            train.failed_attempts.get_or_insert_default().insert(start, count);
            if self.bucket.is_some() {
                train.buckets.entry(start).or_default();
            }
        }
        for train in self.all.values_mut() {
            train.failed_attempts.get_or_insert_default();
        }
        Ok(())
    }
}

impl Store {
    /// Open runs, and attempts that ended within `times`, in milliseconds.
    pub(crate) async fn statistics(
        &self,
        trains: &BTreeSet<Text>,
        times: Range<i64>,
        bucket: Option<i64>,
        grant: &Grant,
    ) -> Result<Statistics, StoreError> {
        let mut report = Report { trains, bucket, grant, all: BTreeMap::new() };
        let connection = &mut self.0.queries.acquire().await?;
        let times = report.add_all(connection, times).await?;
        if grant.has(Scope::Operate) {
            report.add_failed_attempts(connection, times.clone()).await?;
        }
        Ok(Statistics { times, trains: report.all })
    }
}
