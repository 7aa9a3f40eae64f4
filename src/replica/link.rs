//! What a repository remembers about one other member.

use serde::{Deserialize, Serialize};

use super::Version;
use crate::event::{Text, Timestamp};

/// A place in a member's log: a position, and the stamp of its commit.
pub(crate) type Mark = (i64, i64);

/// Work that may be asked for again while it is being done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PendingWork {
    pub(crate) asked: u64,
    pub(crate) done: u64,
}

impl PendingWork {
    pub(crate) fn is_due(self) -> bool {
        self.asked > self.done
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct SyncProgress {
    pub(crate) compared: u64,
    pub(crate) total: u64,
    pub(crate) differing: u64,
}

/// How a Full Sync ended, in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SyncResult {
    pub(crate) started_at: Timestamp,
    pub(crate) ended_at: Timestamp,
    pub(crate) compared: u64,
    /// The paths that it sent.
    pub(crate) differing: u64,
    /// The changes that the other side had rejected for good when it ended.
    pub(crate) parked: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Link {
    pub(crate) id: i64,
    pub(crate) url: Text,
    /// Whether the modes let files go this way.
    pub(crate) carries_files: bool,
    /// When one of the two left. The link then lasts only until the other has been told.
    pub(crate) parted_at: Option<i64>,
    pub(crate) settings_sent: Version,
    pub(crate) peer_identity: Option<i64>,
    /// The furthest that the member's log is known to have come. It loses that only by a restore.
    pub(crate) peer_head: Option<Mark>,
    pub(crate) syncs: PendingWork,
    /// Requests for the member to run a Full Sync this way.
    pub(crate) syncs_back: PendingWork,
    /// Times that changes were missed.
    pub(crate) lapses: PendingWork,
    pub(crate) progress: Option<SyncProgress>,
    /// From a Full Sync's first page until all that it queued has been sent.
    pub(crate) sync_started_at: Option<i64>,
    pub(crate) last_sync: Option<SyncResult>,
    /// The member's own, towards this one.
    pub(crate) last_sync_back: Option<SyncResult>,
    pub(crate) error: Option<String>,
}

impl Link {
    pub(crate) fn ask_for_sync_both_ways(&mut self) {
        self.syncs.asked += 1;
        self.syncs_back.asked += 1;
    }

    pub(crate) fn end_sync(&mut self, now: i64, parked: u64) {
        let SyncProgress { compared, differing, .. } = self.progress.unwrap_or_default();
        let [started_at, ended_at] =
            [self.sync_started_at.take().unwrap_or(now), now].map(Timestamp::from_millis);
        self.last_sync = Some(SyncResult { started_at, ended_at, compared, differing, parked });
    }

    pub(crate) fn lapse(&mut self, mends_itself: bool) {
        self.lapses.asked += 1;
        if mends_itself {
            self.ask_for_sync_both_ways();
        }
    }

    /// A member that is not the one of before has none of what that one was sent.
    pub(crate) fn meet(&mut self, identity: i64, head: Option<Mark>) {
        if self.peer_identity.replace(identity).is_some_and(|known| known != identity) {
            self.syncs.asked += 1;
            self.peer_head = None;
        }
        self.peer_head = self.peer_head.max(head);
    }
}
