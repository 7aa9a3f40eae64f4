//! Whose a run's id has been. It may pass to other tags or to another train between attempts, and a
//! narrowed token must not look back past a time when it was somebody else's.

use serde::{Deserialize, Serialize};

use crate::event::{Attempt, Tags, Text};

const REMEMBERED: usize = 16;

/// Stored by the order of its fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Owners {
    /// When the run's first event was recorded.
    pub(super) since: i64,
    /// Oldest first.
    pub(super) former: Vec<FormerOwner>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FormerOwner {
    pub(super) train: Text,
    pub(super) tags: Option<Tags>,
    pub(super) until: Handover,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Handover {
    /// The first of the next owner's.
    pub(super) attempt: Attempt,
    /// The last log line before it.
    pub(super) log_id: i64,
    pub(super) at: i64,
}

impl Owners {
    /// Past the limit, the oldest owner stands for all before it, and is known to nobody.
    pub(super) fn push(&mut self, owner: FormerOwner) {
        self.former.push(owner);
        if self.former.len() > REMEMBERED {
            self.former.remove(0);
            (self.former[0].train, self.former[0].tags) = (Text::default(), None);
        }
    }

    pub(super) fn of_attempt(&self, attempt: Attempt) -> Option<&FormerOwner> {
        self.former.iter().find(|owner| attempt < owner.until.attempt)
    }
}

#[cfg(feature = "hub")]
impl super::run_row::RunRow {
    /// The end of the last time at which the grant did not cover the run.
    pub(super) fn handover_to(&self, grant: &crate::event::grant::Grant) -> Option<Handover> {
        let is_foreign =
            |it: &&FormerOwner| !grant.covers_run(&self.external_id, &it.train, it.tags.as_ref());
        self.body.owners.former.iter().rfind(is_foreign).map(|owner| owner.until)
    }

    /// The time from which a file that names the run's id is for this grant to see. An upload may
    /// come a little before the run's first event is recorded.
    pub(crate) fn files_since(&self, grant: &crate::event::grant::Grant) -> i64 {
        const LEAD_MS: i64 = 600_000;
        let first =
            if grant.names_an_owner() { self.body.owners.since - LEAD_MS } else { i64::MIN };
        self.handover_to(grant).map_or(first, |handover| handover.at)
    }
}
