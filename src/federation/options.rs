//! The settings under `federation`, and the others that it needs.

use std::num::NonZeroU16;
use std::time::Duration;

use crate::SetupError;
use crate::setting::{Secret, duration};

#[derive(Clone, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    pub(crate) secret: Option<Secret>,
    pub(crate) public_url: Option<String>,
    pub(super) batch_size: NonZeroU16,
    pub(super) max_retries: u16,
    #[serde(deserialize_with = "duration")]
    pub(super) retry_pause: Duration,
    #[serde(deserialize_with = "duration")]
    pub(super) grace_period: Duration,
    #[serde(deserialize_with = "duration")]
    pub(super) retention: Duration,
    pub(super) auto_full_sync: bool,
    pub(crate) cancel_create_delete: bool,
    #[serde(deserialize_with = "duration")]
    pub(super) check_interval: Duration,
    #[serde(deserialize_with = "duration")]
    pub(super) heal_interval: Duration,
    pub(super) binary_retries: u16,
    #[serde(deserialize_with = "duration")]
    pub(super) max_clock_skew: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            secret: None,
            public_url: None,
            batch_size: NonZeroU16::MIN.saturating_add(99),
            max_retries: 6,
            retry_pause: Duration::from_secs(1),
            grace_period: Duration::from_secs(1),
            retention: Duration::from_secs(3 * 86_400),
            auto_full_sync: true,
            cancel_create_delete: true,
            check_interval: Duration::from_secs(10),
            heal_interval: Duration::from_secs(300),
            binary_retries: 10,
            max_clock_skew: Duration::from_secs(3600),
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), SetupError> {
        self.secret.iter().try_for_each(|secret| secret.check_length("federation.secret", 16))?;
        if self.batch_size.get() > 1000 {
            return Err(SetupError::setting("federation.batch_size", "it must be from 1 to 1000"));
        }
        let spans = [
            ("retry_pause", self.retry_pause),
            ("retention", self.retention),
            ("check_interval", self.check_interval),
            ("heal_interval", self.heal_interval),
        ];
        match spans.into_iter().find(|(_, span)| *span < Duration::from_millis(10)) {
            Some((key, _)) => {
                Err(SetupError::setting(&format!("federation.{key}"), "it must be at least 10ms"))
            }
            None => Ok(()),
        }
    }

    /// Before the next try at something that has failed this often.
    pub(super) fn pause_after(&self, failures: i64) -> Duration {
        self.retry_pause.saturating_mul(1 << (failures - 1).clamp(0, 6))
    }

    /// Before the next try at a member that does not answer.
    pub(super) fn pause_for_outage(&self) -> Duration {
        self.retry_pause.saturating_mul(4).min(Duration::from_secs(30))
    }
}

pub(crate) struct Setup {
    pub(crate) options: Options,
    pub(crate) public_url: url::Url,
    /// How long the lead lasts unless it is renewed.
    pub(crate) lease: Duration,
    /// The same after a restart, so that a hub need not wait for its own lease to lapse.
    pub(crate) hub_name: String,
}
