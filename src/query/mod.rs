//! What a caller may ask of the record. REST and GraphQL both call this, with types, so that they
//! keep one set of limits and one meaning. To a caller whose grant does not cover a run, it does
//! not exist.

mod arguments;

use std::ops::Range;
use std::time::Duration;

pub(crate) use arguments::{
    GroupId, LogFilter, Paging, RunFilter, Span, Tagged, failed, names, run_id, time, time_ahead,
};

use crate::event::grant::{Grant, Scope};
use crate::event::read::ReadLimits;
use crate::event::{Declaration, Junction, Manifest, Text};
use crate::record::failures::groups::{FailureQuery, Group};
use crate::record::logs::{FoundLine, StoredLine};
use crate::record::repositories::attachments::Attached;
use crate::record::run_details::Attempt;
use crate::record::runs::{PageKey, RunRow, StoredRun};
use crate::record::statistics::Statistics;
use crate::record::{Listing, Store, StoreError};

const MOST_BUCKETS: i64 = 1000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum QueryError {
    /// It names the argument at fault.
    #[error("{0}")]
    Invalid(String),
    #[error("there is no such run")]
    NoSuchRun,
    #[error(transparent)]
    Store(#[from] StoreError),
}

type Answer<T> = Result<T, QueryError>;

pub(crate) struct FailureGroups {
    pub(crate) times: Range<i64>,
    /// The span of each point of a trend.
    pub(crate) bucket: i64,
    pub(crate) groups: Vec<Group>,
    pub(crate) has_more: bool,
}

/// The record, as one caller sees it.
#[derive(Clone, Copy)]
pub(crate) struct Queries<'a> {
    pub(crate) store: &'a Store,
    pub(crate) limits: &'a ReadLimits,
    pub(crate) grant: &'a Grant,
}

impl Queries<'_> {
    pub(crate) async fn runs(
        self,
        filter: RunFilter,
        paging: Paging,
    ) -> Answer<Listing<StoredRun, PageKey>> {
        let query = filter.checked(self.limits, paging.key()?, paging.limit(50, 500)?)?;
        Ok(self.store.runs(&query, self.grant).await?)
    }

    pub(crate) async fn run(self, id: &str) -> Answer<StoredRun> {
        self.store.run(run_id(id)?, self.grant).await?.ok_or(QueryError::NoSuchRun)
    }

    pub(crate) async fn attempts(self, run: &RunRow) -> Answer<Vec<Attempt>> {
        Ok(self.store.attempts(run, self.grant).await?)
    }

    /// In any repository. Those of whoever had the run's id before are left out.
    pub(crate) async fn files(self, run: &RunRow, path: Option<&str>) -> Answer<Vec<Attached>> {
        Ok(self.store.attachments(&run.external_id, run.files_since(self.grant), path).await?)
    }

    pub(crate) async fn junctions(
        self,
        id: &str,
        paging: Paging,
    ) -> Answer<Listing<Junction, i64>> {
        let (after, limit) = (paging.key()?.unwrap_or(0), paging.limit(500, 1000)?);
        let mut page =
            self.store.junctions(&self.run(id).await?.row, self.grant, after, limit).await?;
        if !self.grant.has(Scope::Operate) {
            page.items = page.items.iter().map(Junction::for_customers).collect();
        }
        Ok(page)
    }

    /// The lines, and the key that gives those that follow, once there are any.
    pub(crate) async fn logs(
        self,
        id: &str,
        filter: LogFilter,
        paging: Paging,
    ) -> Answer<(Listing<StoredLine, i64>, i64)> {
        let (after, query) =
            (paging.key()?.unwrap_or(0), filter.checked(self.limits, paging.limit(500, 1000)?)?);
        Ok(self.store.logs(&self.run(id).await?.row, self.grant, after, &query).await?)
    }

    pub(crate) async fn search_logs(
        self,
        filter: LogFilter,
        paging: Paging,
    ) -> Answer<Listing<FoundLine, i64>> {
        let query = filter.checked(self.limits, paging.limit(100, 1000)?)?;
        Ok(self.store.search_logs(&query, self.grant, paging.key()?.unwrap_or(i64::MAX)).await?)
    }

    pub(crate) async fn failures(
        self,
        span: Span,
        trains: &[String],
        tags: Tagged,
        paging: Paging,
    ) -> Answer<FailureGroups> {
        let (trains, tags) = (&names("train", trains, self.limits)?, &tags.checked(self.limits)?);
        let query = FailureQuery { times: span.times()?, trains, tags, grant: self.grant };
        let (groups, has_more) = self.store.failure_groups(&query, paging.limit(50, 200)?).await?;
        Ok(FailureGroups { bucket: query.bucket(), times: query.times, groups, has_more })
    }

    pub(crate) async fn manifests(self, paging: Paging) -> Answer<Listing<Manifest, Text>> {
        let after =
            names("after", paging.after.as_slice(), self.limits)?.pop_last().unwrap_or_default();
        Ok(self.store.manifests(self.grant, &after, paging.limit(100, 500)?).await?)
    }

    /// Each with what the alert rules remember of the train.
    pub(crate) async fn declarations(
        self,
        trains: &[String],
        paging: Paging,
    ) -> Answer<Listing<(Declaration, Option<String>), Text>> {
        let after =
            names("after", paging.after.as_slice(), self.limits)?.pop_last().unwrap_or_default();
        let asked = Some(names("train", trains, self.limits)?).filter(|it| !it.is_empty());
        let trains = asked.as_ref().or(self.grant.trains.as_ref());
        let mut page = self.store.declarations(trains, &after, paging.limit(100, 500)?).await?;
        page.items.retain(|(it, _)| self.grant.covers_train(&it.train));
        page.next.take_if(|last| !self.grant.covers_train(last));
        Ok(page)
    }

    pub(crate) async fn statistics(
        self,
        trains: &[String],
        span: Span,
        bucket: Option<Duration>,
    ) -> Answer<Statistics> {
        let (times, bucket) = (span.times()?, bucket.map(|it| it.as_millis() as i64));
        // Up to a second passes between the reading of the two ends.
        let length = times.end - times.start - 1000;
        if bucket.is_some_and(|bucket| bucket == 0 || length / bucket > MOST_BUCKETS) {
            return Err(QueryError::Invalid(format!(
                "`bucket` must cut `since` into {MOST_BUCKETS} parts at most"
            )));
        }
        // With no end given, an outcome counts though its publisher's clock is ahead.
        let end = span.until.map_or(i64::MAX, |_| times.end);
        let trains = names("train", trains, self.limits)?;
        let mut statistics =
            self.store.statistics(&trains, times.start..end, bucket, self.grant).await?;
        statistics.times.end = span.until.map_or(times.end, |_| statistics.times.end);
        Ok(statistics)
    }
}
