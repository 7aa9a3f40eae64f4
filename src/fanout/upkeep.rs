//! One round of all connections, a few times a second, in place of a timer on each.

use std::time::Duration;

use slotmap::Key;

use super::backlog::QueuedFrame;
use super::connection::{Connection, ConnectionKey, FeedState};
use super::form::Frame;
use super::shard::Shard;
use super::{CloseReason, Notice, websocket};
use crate::event::Timestamp;
use crate::event::principal::Principal;

const ROUND_MS: i64 = 250;
/// A subscription is looked at in one round of this many.
const SUBSCRIPTION_ROUNDS: usize = 8;
/// How long a closed connection has to read its last words and close its own end.
const LINGER: Duration = Duration::from_secs(10);

enum Due {
    Ping,
    Close(CloseReason),
    Removal,
}

impl Shard {
    /// Returns the time until the next round.
    pub(super) fn make_round(&mut self) -> Duration {
        let wall_ms = Timestamp::now().millis();
        let due = self
            .connections
            .iter()
            .filter_map(|(key, it)| Some((key, self.due(key, it, wall_ms)?)));
        for (key, due) in due.collect::<Vec<_>>() {
            match due {
                Due::Ping => self.ping(key),
                Due::Close(reason) => self.close(key, &reason),
                Due::Removal => self.remove(key),
            }
        }
        self.rounds += 1;
        self.look_at_subscriptions();
        self.output.tidy(&self.connections);
        // Tokens expire on the second, so rounds keep to the wall clock's beat.
        Duration::from_millis((ROUND_MS - wall_ms % ROUND_MS).unsigned_abs())
    }

    fn due(&self, key: ConnectionKey, connection: &Connection, wall_ms: i64) -> Option<Due> {
        let age = self.now - connection.since;
        if connection.is_closing {
            return (age > LINGER).then_some(Due::Removal);
        }
        let expires_at = connection.principal.as_ref().and_then(|principal| principal.expires_at);
        // The golden ratio spreads any run of keys evenly.
        let share = || (f64::from(key.data().as_ffi() as u32 - 1) * 0.618_033_988_75).fract();
        let reason = if expires_at.is_some_and(|at| at <= wall_ms) {
            CloseReason::TokenExpired
        } else if self
            .leaving
            .is_some_and(|(began, spread)| self.now - began >= spread.mul_f64(share()))
        {
            CloseReason::Restarting
        } else if let Some(backlog) = &connection.backlog {
            (self.now - backlog.moved_at > self.limits.stall).then_some(CloseReason::TooSlow)?
        } else if connection.protocol.is_handshaking() {
            (age > self.limits.handshake).then_some(CloseReason::HandshakeTimeout)?
        } else {
            return (self.now - connection.written_at >= self.limits.ping).then_some(Due::Ping);
        };
        Some(Due::Close(reason))
    }

    fn ping(&mut self, key: ConnectionKey) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        let frame = match connection.protocol.ping() {
            Some(text) => Frame::message(text.into()),
            None => Frame::framed(websocket::frame(websocket::PING, &[])),
        };
        self.output.enqueue(key, connection, QueuedFrame::bare(frame));
    }

    /// Tells quiet readers of the record how far it has come, and ends the seams that are past.
    fn look_at_subscriptions(&mut self) {
        let (cursor, mut quiet) = (self.head, Vec::new());
        let chosen = self.subscriptions.iter_mut().skip(self.rounds % SUBSCRIPTION_ROUNDS);
        for (key, subscription) in chosen.step_by(SUBSCRIPTION_ROUNDS) {
            match &mut subscription.feed_state {
                FeedState::Following(last)
                    if last.position < cursor.position
                        && self.connections[subscription.connection].backlog.is_none() =>
                {
                    *last = cursor;
                    quiet.push(key);
                }
                FeedState::Joining(sent_states) => {
                    let names_runs =
                        !self.audiences[subscription.audience].interest.filter.runs.is_empty();
                    if sent_states.forget(self.now, names_runs) {
                        subscription.feed_state = FeedState::Live;
                    }
                }
                _ => {}
            }
        }
        quiet.into_iter().for_each(|key| self.notify(key, Notice::Cursor { cursor }));
    }

    pub(super) fn close_revoked(&mut self, is_revoked: impl Fn(&Principal) -> bool) {
        let revoked = self
            .connections
            .iter()
            .filter(|(_, it)| it.principal.as_deref().is_some_and(&is_revoked));
        for key in revoked.map(|(key, _)| key).collect::<Vec<_>>() {
            self.close(key, &CloseReason::TokenRefused("the token has been revoked".into()));
        }
    }
}
