//! What a caller may ask of the record. REST and GraphQL both call this, with types, so that they
//! keep one set of limits and one meaning. To a caller whose grant does not cover a run, it does
//! not exist.

mod arguments;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use arguments::{Paging, RunFilter, Tagged, names, run_id, time, time_ahead};

use crate::event::grant::{Grant, Scope};
use crate::event::read::ReadLimits;
use crate::event::{Declaration, Junction, Manifest, Text, Timestamp};
use crate::record::run_details::{Attempt, StoredLine};
use crate::record::runs::{PageKey, RunRow, StoredRun};
use crate::record::statistics::TrainStatistics;
use crate::record::{Listing, Store, StoreError};
use crate::replica::File;

const MOST_BUCKETS: u128 = 1000;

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

/// A file that a run has attached.
pub(crate) struct Attached {
    pub(crate) repo: Text,
    pub(crate) path: Text,
    pub(crate) file: File,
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
    pub(crate) async fn files(self, run: &RunRow) -> Answer<Vec<Attached>> {
        let files = self.store.attachments(&run.external_id, run.files_since(self.grant)).await?;
        Ok(files.into_iter().map(|(repo, path, file)| Attached { repo, path, file }).collect())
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
    pub(crate) async fn logs(self, id: &str, paging: Paging) -> Answer<(Vec<StoredLine>, i64)> {
        let (after, limit) = (paging.key()?.unwrap_or(0), paging.limit(500, 1000)?);
        let lines = self.store.logs(&self.run(id).await?.row, self.grant, after, limit).await?;
        let next = lines.last().map_or(after, |(key, _)| *key);
        Ok((lines.into_iter().map(|(_, line)| line).collect(), next))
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
        span: Option<Duration>,
        bucket: Option<Duration>,
    ) -> Answer<BTreeMap<Text, TrainStatistics>> {
        let (span, bucket) =
            (span.map_or(86_400_000, |it| it.as_millis()), bucket.map(|it| it.as_millis()));
        if bucket.is_some_and(|bucket| bucket == 0 || span / bucket > MOST_BUCKETS) {
            return Err(QueryError::Invalid(format!(
                "`bucket` must cut `since` into {MOST_BUCKETS} parts at most"
            )));
        }
        let (trains, since) =
            (names("train", trains, self.limits)?, Timestamp::now().millis() - span as i64);
        Ok(self.store.statistics(&trains, since, bucket.map(|it| it as i64), self.grant).await?)
    }
}
