//! What a protocol can do with its connection.

use std::sync::Arc;

use super::audience::Interest;
use super::backlog::QueuedFrame;
use super::catch_up::Task;
use super::connection::{Connection, ConnectionKey, FeedState, Subscription, SubscriptionKey};
use super::form::Frame;
use super::sent_states::SentStates;
use super::shard::Shard;
use super::{CloseReason, Form, Notice, Protocol, QuotaPermit};
use crate::event::cursor::After;
use crate::event::filter::Filter;
use crate::event::principal::Principal;

/// What a subscriber asks for, in any protocol.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub(crate) filter: Filter,
    pub(crate) snapshot: bool,
    pub(crate) after: Option<After>,
    pub(crate) output: bool,
    /// The keys of the request that mean nothing.
    pub(crate) ignored: Vec<String>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Refused {
    #[error("the connection has no token")]
    Unauthorized,
    #[error("the connection already has a subscription with this id")]
    DuplicateId,
    #[error("a connection may have {0} subscriptions (limits.subscriptions)")]
    TooMany(usize),
}

/// Once the connection is closing or gone, nothing here has any effect.
pub(crate) struct Link<'a> {
    pub(super) shard: &'a mut Shard,
    pub(super) key: ConnectionKey,
}

impl Link<'_> {
    fn connection(&mut self) -> Option<&mut Connection> {
        self.shard.connections.get_mut(self.key).filter(|connection| !connection.is_closing)
    }

    pub(crate) fn send(&mut self, text: impl Into<String>) {
        if self.connection().is_some() {
            let queued_frame = QueuedFrame::bare(Frame::message(text.into()));
            self.shard.output.enqueue(
                self.key,
                &mut self.shard.connections[self.key],
                queued_frame,
            );
        }
    }

    pub(crate) fn close(&mut self, reason: &CloseReason) {
        self.shard.close(self.key, reason);
    }

    pub(crate) fn close_normally(&mut self) {
        if self.connection().is_some() {
            self.shard.close_with(self.key, None, super::websocket::close_frame(Some(1000), ""));
        }
    }

    pub(crate) fn switch_to(&mut self, protocol: Arc<dyn Protocol>) {
        if let Some(connection) = self.connection() {
            connection.protocol = protocol;
        }
    }

    pub(crate) fn principal(&mut self) -> Option<Arc<Principal>> {
        self.connection()?.principal.clone()
    }

    /// Gives the connection a new credential. Its subscriptions go on under it, with no gap.
    pub(crate) fn renew(&mut self, principal: Arc<Principal>, quota_permit: Option<QuotaPermit>) {
        let Some(connection) = self.connection() else { return };
        let grant = principal.grant.clone();
        connection.principal = Some(principal);
        connection.quota_permit = quota_permit.or(connection.quota_permit.take());
        for key in connection.subscriptions.clone() {
            let (audiences, subscription) =
                (&mut self.shard.audiences, &mut self.shard.subscriptions[key]);
            let before = &audiences[subscription.audience];
            let interest = Interest { grant: grant.clone(), ..Interest::clone(&before.interest) };
            let form = before.form.clone();
            audiences.leave(subscription.audience, key);
            subscription.audience = audiences.join(interest, form, key);
        }
    }

    /// Runs `then` when `work` is done. No further message is read until then.
    pub(crate) fn defer<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(T, &mut Link) + Send + 'static,
    ) {
        let Some(connection) = self.connection() else { return };
        connection.is_deferring = true;
        let (handle, key) = (self.shard.handle.clone(), self.key);
        tokio::spawn(async move {
            let result = work.await;
            let resume = move |shard: &mut Shard| {
                let mut link = Link { shard, key };
                let Some(connection) = link.connection() else { return };
                connection.is_deferring = false;
                then(result, &mut link);
                shard.read(key);
            };
            handle.tell(resume).await;
        });
    }

    fn find(&self, id: &str) -> Option<SubscriptionKey> {
        let mut own = self.shard.connections.get(self.key)?.subscriptions.iter().copied();
        own.find(|&key| self.shard.subscriptions[key].id.as_deref() == Some(id))
    }

    pub(crate) fn has_subscription(&self, id: &str) -> bool {
        self.find(id).is_some()
    }

    pub(crate) fn subscribe(
        &mut self,
        id: Option<&str>,
        wanted: Wanted,
        form: Arc<dyn Form>,
    ) -> Result<(), Refused> {
        let grant = self.principal().ok_or(Refused::Unauthorized)?.grant.clone();
        if id.is_some_and(|id| self.has_subscription(id)) {
            return Err(Refused::DuplicateId);
        }
        let (shard, connection) = (&mut *self.shard, self.key);
        if shard.connections[connection].subscriptions.len() >= shard.limits.subscriptions {
            return Err(Refused::TooMany(shard.limits.subscriptions));
        }
        let Wanted { filter, snapshot, after, output, ignored } = wanted;
        let snapshot = snapshot || !filter.runs.is_empty();
        let (feed_state, task) = match after {
            Some(after) => {
                (FeedState::Behind, Some(Task::Begin { after, snapshot, ignored: ignored.clone() }))
            }
            None if snapshot => (
                FeedState::Joining(SentStates::new(shard.limits.subscriber_backlog)),
                Some(Task::Snapshot),
            ),
            None => (FeedState::Live, None),
        };
        let envelope = id.map(|id| form.envelope(id)).unwrap_or_default().into();
        let interest = Interest {
            filter,
            grant,
            form: form.key().clone(),
            output,
            reads_record: after.is_some(),
        };
        let key = shard.subscriptions.insert_with_key(|key| Subscription {
            connection,
            audience: shard.audiences.join(interest, form, key),
            id: id.map(Into::into),
            envelope,
            feed_state,
            sequence: 0,
            skips_a_number: false,
            dropped: 0,
            catch_up: None,
        });
        shard.connections[connection].subscriptions.push(key);
        shard.count_subscriptions();
        // On the record feed, this is said once the place to begin is fixed.
        if after.is_none() {
            shard.notify(key, Notice::Subscribed { ignored: &ignored });
        }
        task.into_iter().for_each(|task| shard.start_catch_up(key, task));
        Ok(())
    }

    /// Returns whether there was such a subscription.
    pub(crate) fn unsubscribe(&mut self, id: &str) -> bool {
        let Some(key) = self.find(id) else { return false };
        self.shard.connections[self.key].subscriptions.retain(|own| *own != key);
        self.shard.end_subscription(key);
        true
    }
}
