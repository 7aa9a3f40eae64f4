//! How long to wait before trying a service again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Growing pauses with jitter, for ever. They stay under a second, so that a worker is back
/// well within a lease.
pub(crate) struct Pauses(ExponentialBackoff);

impl Pauses {
    const LONGEST: Duration = Duration::from_millis(500);

    pub(crate) fn new() -> Self {
        Self::up_to(Self::LONGEST)
    }

    /// Jitter adds as much again, at most.
    pub(crate) fn up_to(longest: Duration) -> Self {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(longest / 16)
            .with_max_delay(longest)
            .with_jitter()
            .without_max_times();
        Self(pauses.build())
    }

    pub(crate) fn next(&mut self) -> Duration {
        self.0.next().unwrap_or(Self::LONGEST)
    }
}
