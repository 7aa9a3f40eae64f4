//! The flags by which `trackside run` declares its train's manifest.

use std::time::Duration;

use clap::error::ErrorKind;

use crate::Manifest;
use crate::alerts::Schedule;
use crate::setting::parse_duration;

#[derive(clap::Args)]
pub(super) struct Expectations {
    /// Raise an alert if a run does not start at these times: cron, or `@every 10m`
    #[arg(long, value_name = "CRON")]
    schedule: Option<String>,
    /// The schedule's time zone, such as Europe/Oslo [default: UTC]
    #[arg(long, value_name = "ZONE", requires = "schedule")]
    tz: Option<String>,
    /// How late a run may start [default: 60s]
    #[arg(long, value_name = "DURATION", requires = "schedule", value_parser = duration)]
    start_grace: Option<Duration>,
    /// Raise an alert if a run takes longer. The command is not stopped
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
}

/// A bare number is seconds, as in a manifest.
fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds.map_or_else(|| parse_duration(text), Ok)
}

impl Expectations {
    pub(super) fn manifest(&self, train: &str) -> Result<Option<Manifest>, clap::Error> {
        if let Some(Err(why)) =
            self.schedule.as_ref().map(|it| Schedule::parse(it, self.tz.as_deref()))
        {
            return Err(clap::Error::raw(ErrorKind::ValueValidation, why + "\n"));
        }
        let manifest = Manifest {
            schedule: self.schedule.as_deref().map(Into::into),
            time_zone: self.tz.as_deref().map(Into::into),
            start_grace_seconds: self.start_grace.map(|it| it.as_secs_f64()),
            timeout_seconds: self.timeout.map(|it| it.as_secs_f64()),
            ..Manifest::new(train)
        };
        Ok((self.schedule.is_some() || self.timeout.is_some()).then_some(manifest))
    }
}
