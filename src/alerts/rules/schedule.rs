//! When a train is expected to start.

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::{AmbiguousOffset, TimeZone};

use crate::event::Manifest;
use crate::setting::parse_duration;

const MOST_BYTES: usize = 4096;
/// More than a skipped day has seconds.
const MOST_SKIPPED: usize = 90_000;

pub(crate) struct Schedule {
    parts: Vec<Part>,
    zone: TimeZone,
}

enum Part {
    Cron(Box<Cron>),
    /// Milliseconds from one start to the next.
    Every(i64),
}

impl Schedule {
    /// `None` for a manifest without one.
    pub(crate) fn of(manifest: &Manifest) -> Option<Result<Self, String>> {
        let text = manifest.schedule.as_deref().filter(|text| !text.trim().is_empty())?;
        Some(Self::parse(text, manifest.time_zone.as_deref()))
    }

    pub(crate) fn parse(text: &str, zone: Option<&str>) -> Result<Self, String> {
        if text.len() > MOST_BYTES {
            return Err(format!("the schedule is over {MOST_BYTES} bytes"));
        }
        let zone = match zone.map(str::trim).filter(|name| !name.is_empty()) {
            Some(name) => TimeZone::get(name)
                .map_err(|_| format!("{name:?} is not a time zone such as Europe/Oslo"))?,
            None => TimeZone::UTC,
        };
        let parts = text.split(';').map(str::trim).filter(|part| !part.is_empty());
        let schedule = Self { parts: parts.map(Part::parse).collect::<Result<_, _>>()?, zone };
        match schedule.next_after(0) {
            Some(_) => Ok(schedule),
            None => Err(format!("the schedule {text:?} names no time that exists")),
        }
    }

    /// The first time after this one, in milliseconds, by which every scheduler has started a run.
    pub(crate) fn next_after(&self, after: i64) -> Option<i64> {
        let next = |part: &Part| match part {
            Part::Every(interval) => after.checked_add(*interval),
            Part::Cron(cron) => self.next_match(cron, after),
        };
        self.parts.iter().filter_map(next).min()
    }

    /// Schedulers differ at a change of clocks. So a skipped time is not expected at all, and a
    /// repeated one is met by a start at either and missed only at the later.
    fn next_match(&self, cron: &Cron, after: i64) -> Option<i64> {
        let mut on_the_wall =
            self.zone.to_datetime(jiff::Timestamp::from_second(after.div_euclid(1000)).ok()?);
        for _ in 0..MOST_SKIPPED {
            on_the_wall = cron.find_next_occurrence(&on_the_wall, false).ok()?;
            let at = self.zone.to_ambiguous_timestamp(on_the_wall);
            if !matches!(at.offset(), AmbiguousOffset::Gap { .. }) {
                return Some(at.later().ok()?.as_millisecond());
            }
        }
        None
    }
}

impl Part {
    fn parse(text: &str) -> Result<Self, String> {
        if let Some(interval) = text.strip_prefix("@every") {
            return match parse_duration(interval)?.as_millis() as i64 {
                0 => Err("`@every` needs a duration above 0".into()),
                interval => Ok(Self::Every(interval)),
            };
        }
        let parser = CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed);
        let cron = parser.sloppy_ranges(true).build().parse(text);
        cron.map(|cron| Self::Cron(Box::new(cron))).map_err(|error| {
            format!("{text:?} is not a cron schedule such as \"0 3 * * *\": {error}")
        })
    }
}
