//! Full Sync: both sides' paths are compared a page at a time, and those that differ are queued.
//! The queue stays open meanwhile, so nothing that changes during one is missed.

use reqwest::Method;

use super::protocol::{self, Call};
use super::sender::Sender;
use super::{Fault, Federation};
use crate::event::Text;
use crate::record::repositories::queue::SYNC;
use crate::replica::compare::{Difference, Page, compare};
use crate::replica::link::{Link, SyncProgress};
use crate::replica::repository::Repository;

const PAGE: usize = 1000;
const MOST_DRY_PATHS: usize = 10_000;

pub(super) struct Comparison {
    /// The link as it stood at the start. What is asked after that needs another.
    began_as: Link,
    after: Text,
    progress: SyncProgress,
}

impl Federation {
    pub(crate) async fn summaries(&self, repo: i64, after: &str) -> Result<Page, Fault> {
        Ok(self.store.summaries(repo, after, PAGE).await?)
    }

    async fn compare_page(
        &self,
        repository: &Repository,
        member: &str,
        after: &str,
    ) -> Result<Difference, Fault> {
        let call = Call { from: repository, to: member, method: Method::GET, route: &["items"] };
        let theirs = async {
            Ok(protocol::read::<Page>(self.call(call, |it| it, &[("after", after)]).await?).await?)
        };
        let (ours, theirs) = tokio::try_join!(self.summaries(repository.id, after), theirs)?;
        let difference = compare(&ours, &theirs);
        match difference.next.as_deref().is_some_and(|next| next <= after) {
            true => Err(Fault::Unavailable("the member's listing is out of order".into())),
            false => Ok(difference),
        }
    }

    /// The first paths that a Full Sync with the member would carry, either way, and how many there are.
    pub(super) async fn differences(
        &self,
        repository: &Repository,
        link: &Link,
    ) -> Result<(Vec<Text>, usize), Fault> {
        let takes_files = repository.settings.lets_files_go(&link.url, &repository.url);
        let (mut paths, mut count, mut after) =
            (Vec::new(), 0, Some(Text::default()).filter(|_| takes_files || link.carries_files));
        while let Some(start) = after {
            let Difference { to_send, to_get, unseen, next, .. } =
                self.compare_page(repository, &link.url, &start).await?;
            let both = to_send
                .into_iter()
                .filter(|_| link.carries_files)
                .chain(to_get.into_iter().filter(|_| takes_files));
            let differing: std::collections::BTreeSet<_> =
                both.filter(|path| !unseen.contains(path)).collect();
            count += differing.len();
            paths.extend(differing.into_iter().take(MOST_DRY_PATHS - paths.len()));
            after = next;
        }
        Ok((paths, count))
    }
}

impl Sender {
    /// Keeps the result of a comparison once all that it queued has gone. Returns whether it has.
    pub(super) async fn end_sync(&mut self) -> Result<bool, Fault> {
        let store = &self.federation.store;
        if store.has_syncs_queued(self.id).await? {
            return Ok(false);
        }
        let parked = store.depth(self.id).await?.parked.unsigned_abs();
        let mut tx = store.begin().await?;
        let now = tx.now;
        self.update(&mut tx, |link| link.end_sync(now, parked)).await?;
        tx.commit().await?;
        // The member shows the result too.
        self.is_check_due = true;
        Ok(true)
    }

    pub(super) async fn compare_next_page(
        &mut self,
        repository: &Repository,
        link: &Link,
    ) -> Result<(), Fault> {
        let federation = self.federation.clone();
        if self.comparison.is_none() {
            let progress = SyncProgress {
                total: federation.store.count_items(repository.id).await?.0,
                ..SyncProgress::default()
            };
            self.comparison =
                Some(Comparison { began_as: link.clone(), after: Text::default(), progress });
        }
        let Some(Comparison { began_as, after, progress }) = &self.comparison else {
            return Ok(());
        };
        let Difference { to_send, compared, next, .. } = match link.carries_files {
            true => federation.compare_page(repository, &link.url, after).await?,
            false => Difference::default(),
        };
        let (compared, differing) =
            (progress.compared + compared, progress.differing + to_send.len() as u64);
        let progress = SyncProgress { compared, differing, total: progress.total.max(compared) };

        let mut tx = federation.store.begin().await?;
        if !to_send.is_empty()
            && tx.link(self.id).await?.is_some_and(|(_, link)| link.carries_files)
        {
            let revision = tx.revise().await?;
            tx.enqueue(self.id, revision, to_send.into_iter().map(|path| (path, SYNC)).collect())
                .await?;
        }
        let (now, is_first) = (tx.now, after.is_empty());
        let note = |link: &mut Link| {
            if is_first {
                link.sync_started_at = Some(now);
            }
            link.progress = Some(progress);
            if next.is_none() {
                (link.syncs.done, link.lapses.done) = (began_as.syncs.asked, began_as.lapses.asked);
            }
        };
        self.update(&mut tx, note).await?;
        tx.commit().await?;
        self.comparison = self.comparison.take().zip(next).map(|(so_far, after)| Comparison {
            after,
            progress,
            ..so_far
        });
        Ok(())
    }
}
