//! The open runs, and when each was last heard from. It says whom to look at; only a run's row
//! says whether its time is up. Times are by the record's clock, in milliseconds.

use std::collections::VecDeque;
use std::time::Instant;

use foldhash::HashMap;

use crate::event::course::{Cause, Course, Patience};
use crate::event::cursor::{Content, Gap, Page};
use crate::event::{Event, EventType, Phase, Text, Timestamp};
use crate::record::heartbeats::Heartbeat;

const MOST_GAPS: usize = 4096;

pub(super) struct Watchlist {
    runs: HashMap<Text, Watch>,
    /// Whether it has had the runs that were open before the log's follower began.
    pub(super) is_loaded: bool,
    /// The record's clock at some instant.
    clock: (Instant, i64),
    stale_after: i64,
    default_lease: i64,
    /// Heartbeats of runs that have no lease yet.
    pub(super) to_lease: Vec<Heartbeat>,
    /// From when until when outcomes may have been lost.
    gaps: VecDeque<(i64, i64)>,
    pub(super) has_new_gap: bool,
}

#[derive(Default)]
struct Watch {
    /// The latest event.
    seen_at: i64,
    heartbeat: Option<i64>,
    expected_until: i64,
    /// At most the run's true patience.
    span: i64,
    /// How long a hub must have listened before silence means anything.
    attention: i64,
    lacks_lease: bool,
}

impl Watch {
    fn last_life(&self) -> i64 {
        self.seen_at.max(self.heartbeat.unwrap_or(i64::MIN))
    }

    fn is_overdue(&self, heard: Heard) -> bool {
        let due = self.last_life().max(self.expected_until).saturating_add(self.span);
        due < heard.until && self.attention <= heard.span
    }
}

/// What a hub can vouch for: it has heard everything for `span`, up to `until`.
#[derive(Clone, Copy)]
pub(super) struct Heard {
    pub(super) span: i64,
    pub(super) until: i64,
}

impl Watchlist {
    pub(super) fn new(stale_after: i64, default_lease: i64) -> Self {
        Self {
            runs: HashMap::default(),
            is_loaded: false,
            clock: (Instant::now(), Timestamp::now().millis()),
            stale_after,
            default_lease,
            to_lease: Vec::new(),
            gaps: VecDeque::new(),
            has_new_gap: false,
        }
    }

    pub(super) fn set_clock(&mut self, now: i64) {
        self.clock = (Instant::now(), now);
    }

    pub(super) fn time_at(&self, instant: Instant) -> i64 {
        let (then, time) = self.clock;
        time + instant.saturating_duration_since(then).as_millis() as i64
            - then.saturating_duration_since(instant).as_millis() as i64
    }

    /// `at` is `None` for a heartbeat that is heard just now.
    pub(super) fn hear(&mut self, heartbeat: &Heartbeat, at: Option<i64>) {
        let (at, mut unleased) = (at.unwrap_or_else(|| self.time_at(Instant::now())), Vec::new());
        for run in heartbeat.runs.iter() {
            if let Some(watch) = self.runs.get_mut(run) {
                watch.heartbeat = watch.heartbeat.max(Some(at));
                unleased.extend(std::mem::take(&mut watch.lacks_lease).then(|| run.clone()));
            }
        }
        if !unleased.is_empty() {
            let lease_seconds =
                heartbeat.lease_seconds.or(Some(self.default_lease as f64 / 1000.0));
            self.to_lease.push(Heartbeat { runs: unleased.into(), lease_seconds });
        }
    }

    pub(super) fn follow(&mut self, page: &Page) {
        let now = self.time_at(Instant::now());
        for entry in &page.entries {
            match &entry.content {
                Content::Event(it) if it.is_news && it.event.kind.is_about_run() => {
                    self.note(&it.event, now)
                }
                Content::Gap(gap) if gap.may_hide_outcomes => self.note_gap(gap, now),
                _ => {}
            }
        }
    }

    fn note(&mut self, event: &Event, now: i64) {
        if event.phase == Phase::Ended {
            self.runs.remove(&event.run);
            return;
        }
        let lease = event.lease_seconds.map(|seconds| (seconds * 1000.0) as i64);
        let known = self.runs.get_mut(&event.run);
        // A span of 0 has the run's row looked at.
        let span = match event.kind {
            EventType::Started if known.is_none() || lease.is_some() => {
                lease.unwrap_or(self.stale_after)
            }
            EventType::Queued => self.stale_after,
            kind if !kind.changes_state()
                && let Some(watch) = known =>
            {
                return watch.seen_at = now;
            }
            _ => 0,
        };
        let lacks_lease = event.phase == Phase::Running && lease.is_none();
        let heartbeat = self.runs.get(&event.run).and_then(|watch| watch.heartbeat);
        self.runs.insert(
            event.run.clone(),
            Watch { seen_at: now, heartbeat, span, lacks_lease, ..Watch::default() },
        );
    }

    /// The gap's own times are by its hub's clock, which may differ, so it is taken to be as
    /// early as either clock makes it.
    fn note_gap(&mut self, gap: &Gap, now: i64) {
        let since = gap.since.millis().min(now - (gap.until.millis() - gap.since.millis())) - 1000;
        let earlier = self.gaps.pop_back_if(|(_, until)| *until >= since);
        self.gaps.push_back((earlier.map_or(since, |(first, _)| first.min(since)), now));
        self.gaps.drain(..self.gaps.len().saturating_sub(MOST_GAPS));
        self.has_new_gap = true;
    }

    pub(super) fn overdue(&self, heard: Heard) -> Vec<Text> {
        self.runs
            .iter()
            .filter(|(_, watch)| watch.is_overdue(heard))
            .map(|(run, _)| run.clone())
            .collect()
    }

    /// Takes a run's course as it was read at `read_at`, or its absence.
    pub(super) fn update(
        &mut self,
        run: &Text,
        course: Option<&Course>,
        read_at: i64,
    ) -> Option<Patience> {
        // The log has brought something since, and that is the later word.
        if self.runs.get(run).is_some_and(|watch| watch.seen_at >= read_at) {
            return None;
        }
        let Some((course, patience)) =
            course.and_then(|it| Some((it, it.patience(self.stale_after)?)))
        else {
            self.runs.remove(run);
            return None;
        };
        let is_presumed = course.standing().presumed;
        let needs_heartbeats = patience.cause == Cause::WorkerLost && !is_presumed;
        let watch = self.runs.entry(run.clone()).or_default();
        *watch = Watch {
            seen_at: patience.seen_at,
            heartbeat: watch.heartbeat,
            expected_until: patience.expected_until,
            span: patience.span,
            attention: if needs_heartbeats {
                patience.span
            } else {
                patience.span.min(self.default_lease)
            },
            lacks_lease: course.heeds_heartbeats() && !is_presumed,
        };
        Some(patience)
    }

    /// Has the runs' rows looked at again.
    pub(super) fn review(&mut self, runs: &[Text]) {
        for run in runs {
            self.runs
                .get_mut(run)
                .into_iter()
                .for_each(|watch| (watch.span, watch.attention) = (0, 0));
        }
    }

    /// Why a run that has just been updated is to be given up, if it is.
    pub(super) fn cause(
        &self,
        run: &Text,
        patience: Patience,
        is_presumed: bool,
        heard: Heard,
    ) -> Option<Cause> {
        let watch = self.runs.get(run).filter(|watch| watch.is_overdue(heard))?;
        let (fell_silent, due) = (
            watch.last_life(),
            watch.last_life().max(watch.expected_until).saturating_add(watch.span),
        );
        let is_hidden = !is_presumed
            && self.gaps.iter().any(|&(since, until)| since <= due && until >= fell_silent);
        Some(if is_hidden { Cause::OutcomeLost } else { patience.cause })
    }
}
