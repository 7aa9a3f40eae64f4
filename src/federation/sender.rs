//! The task that empties one link's queue.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::{Method, StatusCode};

use super::full_sync::Comparison;
use super::protocol::{self, Call, CallError, Letter, Rejection, Reply};
use super::{Fault, Federation, membership, millis};
use crate::event::{EventType, Text};
use crate::queue::Pauses;
use crate::record::Transaction;
use crate::record::repositories::queue::Batch;
use crate::replica::link::Link;
use crate::replica::pacer::Pacer;
use crate::replica::repository::{Priority, Repository, split_url};

/// A letter ends with the change that takes it past this.
const LETTER_BYTES: usize = 1 << 20;
/// A link that gives way still sends this often.
const LONGEST_YIELD: Duration = Duration::from_secs(1);

/// The links that are sending, each with its member's hub and its priority.
#[derive(Default)]
pub(super) struct Precedence(Mutex<HashMap<i64, (Option<url::Url>, Priority)>>);

impl Precedence {
    async fn take_turn(&self, link: &Link, priority: Priority) {
        let (hub, began) = (split_url(&link.url).map(|(hub, _)| hub), Instant::now());
        self.0.lock().insert(link.id, (hub.clone(), priority));
        while began.elapsed() < LONGEST_YIELD
            && self.0.lock().values().any(|other| other.0 == hub && other.1 > priority)
        {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

pub(super) struct Sender {
    pub(super) federation: Arc<Federation>,
    pub(super) id: i64,
    pub(super) comparison: Option<Comparison>,
    pacer: Pacer,
    /// The first letter carries no change: its reply may show that this record has been restored.
    is_introduced: bool,
    /// How many changes the member takes in a letter, if it has said.
    most_changes: Option<usize>,
    healed_at: Instant,
    heard_at: Instant,
    /// A letter must go, even with no change in it.
    pub(super) is_check_due: bool,
}

enum Next {
    Again,
    Rest(Duration),
    End,
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.stand_aside();
    }
}

impl Sender {
    pub(super) async fn run(federation: Arc<Federation>, id: i64) {
        let (mut changed, longest) = (
            federation.repositories.changed.subscribe(),
            federation.setup.options.pause_for_outage(),
        );
        let (pacer, healed_at) = (Pacer::default(), Instant::now());
        let mut sender = Self {
            federation,
            id,
            comparison: None,
            pacer,
            is_introduced: false,
            most_changes: None,
            healed_at,
            heard_at: healed_at,
            is_check_due: false,
        };
        let mut pauses = Pauses::up_to(longest);
        loop {
            changed.mark_unchanged();
            match sender.step().await {
                Ok(Next::Again) => pauses = Pauses::up_to(longest),
                Ok(Next::End) => return,
                Ok(Next::Rest(pause)) => {
                    sender.stand_aside();
                    let _ = tokio::time::timeout(pause, changed.changed()).await;
                }
                Err(fault) => {
                    sender.stand_aside();
                    let _ = sender.note_failure(fault.to_string()).await;
                    tokio::time::sleep(pauses.next()).await;
                }
            }
        }
    }

    fn stand_aside(&self) {
        self.federation.precedence.0.lock().remove(&self.id);
    }

    /// Changes the link as it is stored now, which others may have changed meanwhile.
    pub(super) async fn update(
        &self,
        tx: &mut Transaction,
        change: impl FnOnce(&mut Link),
    ) -> Result<(), Fault> {
        let Some((repository, mut link)) = tx.link(self.id).await? else { return Ok(()) };
        change(&mut link);
        Ok(tx.save_link(repository.id, &link).await?)
    }

    async fn note_failure(&self, error: String) -> Result<(), Fault> {
        let store = &self.federation.store;
        let Some((repository, link)) =
            store.link(self.id).await?.filter(|(_, it)| it.error.as_ref() != Some(&error))
        else {
            return Ok(());
        };
        tracing::warn!(
            repo = &*repository.key,
            member = &*link.url,
            ?error,
            "cannot send to a member; trying again"
        );
        let mut tx = store.begin().await?;
        self.update(&mut tx, |link| link.error = Some(error)).await?;
        Ok(tx.commit().await?)
    }

    async fn step(&mut self) -> Result<Next, Fault> {
        let federation = self.federation.clone();
        let (store, options) = (&federation.store, &federation.setup.options);
        let Some((repository, link)) = store.link(self.id).await? else { return Ok(Next::End) };
        let oldest = store.oldest_queued(self.id).await?;
        if self.expire(oldest, &link).await? || self.heal(&repository).await? {
            return Ok(Next::Again);
        }

        let is_in_step = self.is_introduced
            && link.settings_sent == repository.settings.version
            && link.error.is_none();
        if is_in_step && self.heard_at.elapsed() >= options.check_interval {
            self.ping(&repository, &link).await?;
        }
        if link.sync_started_at.is_some() && !link.syncs.is_due() && self.end_sync().await? {
            return Ok(Next::Again);
        }
        let until_check = options.check_interval.saturating_sub(self.heard_at.elapsed());
        let (now, mut rest) =
            (Instant::now(), options.heal_interval.min(options.retention / 4).min(until_check));
        let is_due = |path: &str| {
            self.pacer.resting_until(path, now).map(|until| rest = rest.min(until - now)).is_none()
        };
        let most = usize::from(options.batch_size.get())
            * if repository.settings.priority > Priority::Standard { 4 } else { 1 };
        let batch = match self.is_introduced && oldest.is_some() {
            true => store.next_batch((repository.id, self.id), most, is_due).await?,
            false => Batch::default(),
        };
        let published = batch.items.iter().find_map(|item| item.published.as_ref());
        let batch = match published.zip(self.most_changes) {
            Some((folder, most)) => {
                store.published_batch((repository.id, self.id), folder, most / 2).await?
            }
            None => batch,
        };
        let must_write =
            !batch.items.is_empty() || !is_in_step || link.syncs_back.is_due() || self.is_check_due;
        if must_write {
            self.exchange(&repository, &link, batch).await?;
        }
        if is_in_step && link.syncs.is_due() {
            self.compare_next_page(&repository, &link).await?;
        }
        Ok(if must_write || link.syncs.is_due() { Next::Again } else { Next::Rest(rest) })
    }

    /// Any refusal is looked into with a letter, whose answer says more.
    async fn ping(&mut self, repository: &Repository, link: &Link) -> Result<(), Fault> {
        let call = Call { from: repository, to: &link.url, method: Method::GET, route: &["ping"] };
        match self.federation.call(call, |it| it, &[]).await {
            Ok(_) => self.federation.store.note_heard(self.id).await?,
            Err(CallError { status: Some(_), .. }) => self.is_check_due = true,
            Err(silence) => return Err(silence.into()),
        }
        self.heard_at = Instant::now();
        Ok(())
    }

    /// Returns whether anything was past the retention.
    async fn expire(&self, oldest: Option<i64>, link: &Link) -> Result<bool, Fault> {
        let (federation, options) = (&self.federation, &self.federation.setup.options);
        let before = federation.steady(i64::MAX) - millis(options.retention);
        if oldest.into_iter().chain(link.parted_at).all(|at| at >= before) {
            return Ok(false);
        }
        let mut tx = federation.store.begin().await?;
        let before = federation.steady(tx.now) - millis(options.retention);
        if link.parted_at.is_some_and(|at| at < before) {
            tx.delete_link(self.id).await?;
        } else if oldest.is_some_and(|at| at < before) {
            tracing::warn!(
                member = &*link.url,
                "changes have outlived federation.retention; a Full Sync is due"
            );
            tx.expire_queued(self.id, before).await?;
            self.update(&mut tx, |link| link.lapse(options.auto_full_sync)).await?;
        } else {
            return Ok(tx.roll_back().await.map(|()| false)?);
        }
        federation.repositories.commit(tx).await.map(|()| true)
    }

    /// Retries what is parked or has failed, and has the member asked whether it is still there.
    async fn heal(&mut self, repository: &Repository) -> Result<bool, Fault> {
        if self.healed_at.elapsed() < self.federation.setup.options.heal_interval {
            return Ok(false);
        }
        let mut tx = self.federation.store.begin().await?;
        tx.unpark(self.id).await?;
        tx.replay_failed(repository.id, None).await?;
        tx.hasten_tasks(millis(self.federation.setup.options.pause_after(i64::MAX))).await?;
        (self.healed_at, self.is_check_due) = (Instant::now(), true);
        self.federation.repositories.commit(tx).await.map(|()| true)
    }

    async fn exchange(
        &mut self,
        repository: &Repository,
        link: &Link,
        Batch { revision, items, is_whole }: Batch,
    ) -> Result<(), Fault> {
        let federation = self.federation.clone();
        federation.precedence.take_turn(link, repository.settings.priority).await;
        let room = if is_whole { protocol::MOST_BODY_BYTES - LETTER_BYTES } else { LETTER_BYTES };
        let mut weight = 0;
        let fits = |item: &crate::replica::Item| {
            let had_room = weight < room;
            weight += serde_json::to_vec(item).map_or(0, |json| json.len());
            had_room
        };
        let changes: Vec<_> = items.into_iter().take_while(fits).collect();
        let head = federation.store.bounds().await?.head;
        let letter = Letter {
            to: link.url.clone(),
            identity: repository.id,
            settings: repository.settings.clone(),
            head: self.is_introduced.then_some((head.position.0, head.stamp)),
            remembered: link.peer_head,
            sync_back: link.syncs_back.is_due(),
            changes,
            last_sync: link.last_sync,
        };
        let call =
            Call { from: repository, to: &link.url, method: Method::POST, route: &["changes"] };
        let reply = async {
            protocol::read::<Reply>(federation.call(call, |it| it.json(&letter), &[]).await?).await
        };
        match reply.await {
            Ok(reply) => self.take(link, letter, revision, reply).await,
            Err(CallError { status: Some(StatusCode::GONE), .. }) => self.part(&letter).await,
            Err(CallError { status: Some(StatusCode::CONFLICT), .. })
                if link.parted_at.is_some() =>
            {
                self.part(&letter).await
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The member is no longer there.
    async fn part(&self, letter: &Letter) -> Result<(), Fault> {
        let mut tx = self.federation.store.begin().await?;
        let current = tx
            .link(self.id)
            .await?
            .filter(|(it, _)| it.settings.version == letter.settings.version);
        if let Some((mut repository, link)) = current {
            if link.parted_at.is_none() {
                repository.drop_member(&link.url);
                membership::save(&mut tx, &repository, EventType::RepositoryUpdated).await?;
            }
            tx.delete_link(self.id).await?;
        }
        self.federation.repositories.commit(tx).await
    }

    async fn take(
        &mut self,
        sent_as: &Link,
        letter: Letter,
        revision: i64,
        reply: Reply,
    ) -> Result<(), Fault> {
        let federation = self.federation.clone();
        let options = &federation.setup.options;
        let is_restored = !self.is_introduced && federation.disowns(reply.remembered).await?;
        let mut tx = federation.store.begin().await?;
        let Some((mut repository, mut link)) = tx.link(self.id).await? else { return Ok(()) };
        if link.parted_at.is_some() && repository.settings.version == letter.settings.version {
            tx.delete_link(self.id).await?;
            return federation.repositories.commit(tx).await;
        }
        if reply.is_restored {
            link.peer_head = None;
        }
        link.meet(reply.identity, Some(reply.head));
        (link.settings_sent, link.syncs_back.done, link.error) =
            (letter.settings.version, sent_as.syncs_back.asked, None);
        // A member that is out must not put this one out by its own settings.
        let is_sound =
            reply.settings.check().is_ok() && reply.settings.member(&repository.url).is_some();
        let has_adopted = is_sound && repository.adopt(&reply.settings);
        link.last_sync_back = reply.last_sync;
        tx.save_link(repository.id, &link).await?;
        tx.note_heard(self.id).await?;
        let mut conflicts = reply.conflicts;
        conflicts.retain(|it| it.winner.check().and(it.loser.check()).is_ok());
        tx.save_conflicts(repository.id, conflicts).await?;
        if has_adopted {
            membership::save(&mut tx, &repository, EventType::RepositoryUpdated).await?;
        }
        if is_restored {
            federation.lapse_all(&mut tx, &repository).await?;
        }

        let (now, mut applied) = (Instant::now(), Vec::<Text>::new());
        let reasons: HashMap<_, _> = reply.rejected.iter().map(|it| (&it.path, it)).collect();
        let mut rejected = HashMap::<_, Vec<_>>::new();
        for path in letter.changes.iter().map(|item| &item.path).filter(|_| reply.takes_files) {
            let pause = match reasons.get(path) {
                Some(Rejection { waits: true, reason, .. }) => {
                    if tx.note_waiting(self.id, path, reason).await? {
                        tracing::warn!(member = &*link.url, ?path, ?reason, "a change must wait");
                    }
                    options.retry_pause
                }
                Some(Rejection { reason, .. }) => {
                    rejected.entry(reason).or_default().push(path);
                    continue;
                }
                None => {
                    applied.push(path.clone());
                    Duration::ZERO
                }
            };
            self.pacer.rest(path.clone(), now + pause.max(options.grace_period), now);
        }
        for (reason, paths) in rejected {
            let attempts =
                tx.reject((self.id, revision), &paths, reason, options.max_retries.into()).await?;
            let until = now + options.pause_after(attempts).max(options.grace_period);
            paths.into_iter().for_each(|path| self.pacer.rest(path.clone(), until, now));
        }
        tx.acknowledge(self.id, revision, &applied).await?;
        match has_adopted || is_restored {
            true => federation.repositories.commit(tx).await?,
            false => tx.commit().await?,
        }
        federation.sent_changes.fetch_add(applied.len() as u64, Relaxed);
        (self.heard_at, self.most_changes) = (now, reply.most_changes);
        // The member must learn the new head, or the next start would meet the same old mark.
        (self.is_introduced, self.is_check_due) = (true, is_restored);
        match link.carries_files && !reply.takes_files && !has_adopted {
            true => {
                Err(Fault::Forbidden("the member's settings let no file come from this one".into()))
            }
            false => Ok(()),
        }
    }
}
