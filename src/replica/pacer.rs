//! Which paths a sender must leave alone for now: for their grace period, or before a retry.

use std::collections::HashMap;
use std::time::Instant;

use crate::event::Text;

/// Past this, a path may be sent again sooner than its grace period allows.
const MOST_PATHS: usize = 200_000;

/// It knows only paths that were sent, so a first change never waits. The wait runs from the last
/// send and not from the last change, so a busy path cannot starve.
#[derive(Clone, Default)]
pub(crate) struct Pacer {
    rests: HashMap<Text, Instant>,
    tidy_at: usize,
}

impl Pacer {
    pub(crate) fn rest(&mut self, path: Text, until: Instant, now: Instant) {
        if self.rests.len() >= self.tidy_at {
            self.rests.retain(|_, until| *until > now);
            if self.rests.len() >= MOST_PATHS / 2 {
                self.rests.clear();
            }
            self.tidy_at = self.rests.len() * 2 + 1024;
        }
        self.rests.insert(path, until);
    }

    pub(crate) fn resting_until(&self, path: &str, now: Instant) -> Option<Instant> {
        self.rests.get(path).copied().filter(|&until| until > now)
    }
}
