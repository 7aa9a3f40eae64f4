//! Failed attempts, counted by group and by train.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;

use super::Failure;
use crate::event::Text;
use crate::event::filter::TagFilter;
use crate::event::grant::Grant;
use crate::record::connection::Connection;
use crate::record::narrowing::covered_by;
use crate::record::runs::has_tags;
use crate::record::sql::{Row, Sql, sql};
use crate::record::{Store, StoreError};

pub(crate) const TREND_POINTS: usize = 24;
const SAMPLES: usize = 5;
/// Tags are gathered from this many of a group's latest failures, up to so many values of a key.
const TAGGED_FAILURES: usize = 500;
const MOST_TAG_VALUES: usize = 50;

pub(crate) struct FailureQuery<'a> {
    pub(crate) times: Range<i64>,
    pub(crate) trains: &'a BTreeSet<Text>,
    pub(crate) tags: &'a TagFilter,
    pub(crate) grant: &'a Grant,
}

pub(crate) struct Group {
    pub(crate) id: i64,
    pub(crate) train: Text,
    pub(crate) trend: [i64; TREND_POINTS],
    pub(crate) runs: i64,
    pub(crate) first_seen: i64,
    pub(crate) last_seen: i64,
    pub(crate) tags: BTreeMap<String, BTreeSet<String>>,
    /// The latest first, each with its attempt. There is at least one.
    pub(crate) samples: Vec<(Failure, i64)>,
}

impl FailureQuery<'_> {
    pub(crate) fn bucket(&self) -> i64 {
        ((self.times.end - self.times.start).unsigned_abs().div_ceil(TREND_POINTS as u64) as i64)
            .max(1)
    }

    /// At any time.
    fn every_group(&self) -> Sql {
        let mut from = sql!("FROM failures f WHERE 1 = 1");
        if self.grant.is_narrowed() || !self.tags.is_empty() {
            from =
                sql!("FROM failures f CROSS JOIN runs r WHERE r.id = f.run_id AND f.is_former = 0")
                    .then(covered_by(self.grant))
                    .then(has_tags(self.tags));
        }
        if self.trains.is_empty() {
            from
        } else {
            from.with("AND f.train IN", []).list(self.trains)
        }
    }

    fn from(&self) -> Sql {
        self.every_group()
            .with("AND f.at >= ? AND f.at < ?", [self.times.start.into(), self.times.end.into()])
    }
}

impl Connection {
    /// How many there are of each train in each bucket, which is counted from the start of 1970.
    pub(in crate::record) async fn failures_by_train(
        &mut self,
        query: &FailureQuery<'_>,
        bucket: Option<i64>,
    ) -> Result<Vec<(Text, i64, i64)>, StoreError> {
        let select = sql!("SELECT f.train, f.at / ?, COUNT(*)", bucket.unwrap_or(i64::MAX))
            .then(query.from());
        let read =
            |row: &Row| Ok((row.text(0)?.into(), row.int(1)? * bucket.unwrap_or(0), row.int(2)?));
        self.all(select.with("GROUP BY 1, 2", []), read).await
    }

    async fn failure_group(
        &mut self,
        query: &FailureQuery<'_>,
        id: i64,
        trend: [i64; TREND_POINTS],
    ) -> Result<Option<Group>, StoreError> {
        let of_group = |from: Sql| from.with("AND f.group_id = ?", [id.into()]);
        let latest = |count: usize| {
            of_group(query.from()).with("ORDER BY f.at DESC LIMIT ?", [count.into()])
        };
        let read = |row: &Row| Ok((row.text(0)?.into(), row.int(1)?, (row.json(2)?, row.int(3)?)));
        let samples: Vec<(Text, _, _)> = self
            .all(sql!("SELECT f.train, f.at, f.body, f.attempt").then(latest(SAMPLES)), read)
            .await?;
        let Some((train, last_seen, _)) = samples.first() else { return Ok(None) };
        let first = sql!("SELECT f.at")
            .then(of_group(query.every_group()))
            .with("ORDER BY f.at LIMIT 1", []);
        let runs = sql!("SELECT COUNT(DISTINCT f.run_id)").then(of_group(query.from()));
        let mut group = Group {
            id,
            train: train.clone(),
            trend,
            runs: self.first(runs, |row| row.int(0)).await?.unwrap_or_default(),
            first_seen: self.first(first, |row| row.int(0)).await?.unwrap_or(*last_seen),
            last_seen: *last_seen,
            tags: BTreeMap::new(),
            samples: samples.into_iter().map(|(.., sample)| sample).collect(),
        };
        let tags = sql!("SELECT DISTINCT tags FROM (SELECT f.tags")
            .then(latest(TAGGED_FAILURES))
            .with(") AS latest", []);
        let scan = self.scan(tags, |row| {
            for (key, value) in
                row.json::<Option<BTreeMap<String, String>>>(0)?.into_iter().flatten()
            {
                let values = group.tags.entry(key).or_default();
                values.extend((values.len() < MOST_TAG_VALUES).then_some(value));
            }
            Ok(true)
        });
        scan.await.map(|()| Some(group))
    }
}

impl Store {
    /// The most frequent groups, and whether there are more.
    pub(crate) async fn failure_groups(
        &self,
        query: &FailureQuery<'_>,
        limit: usize,
    ) -> Result<(Vec<Group>, bool), StoreError> {
        let (mut connection, mut trends) =
            (self.0.queries.acquire().await?, HashMap::<_, [i64; TREND_POINTS]>::default());
        let select =
            sql!("SELECT f.group_id, (f.at - ?) / ?, COUNT(*)", query.times.start, query.bucket());
        let scan = connection.scan(select.then(query.from()).with("GROUP BY 1, 2", []), |row| {
            let point = (row.int(1)? as usize).min(TREND_POINTS - 1);
            trends.entry(row.int(0)?).or_default()[point] += row.int(2)?;
            Ok(true)
        });
        scan.await?;
        let mut trends: Vec<_> = trends.into_iter().collect();
        trends.sort_by_cached_key(|(id, trend)| (-trend.iter().sum::<i64>(), *id));
        let mut groups = Vec::new();
        for &(id, trend) in trends.iter().take(limit) {
            groups.extend(connection.failure_group(query, id, trend).await?);
        }
        Ok((groups, trends.len() > limit))
    }
}
