//! All that is watched of one train.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::failing::{FailingRule, Outcomes};
use super::incident::{Incident, Moment};
use super::{Attention, Schedule, Timing};
use crate::event::{
    Alert, AlertKind, Declaration, Event, EventType, Evidence, Phase, Tags, Text, TrainState,
};

const USUAL_GRACE_SECONDS: f64 = 60.0;
/// A start this little before a scheduled time is that time's.
const EARLY_MS: i64 = 500;
/// A scheduler goes by its own host's clock, which may be this far ahead.
const MOST_SKEW_MS: i64 = 15 * 60_000;
/// In one look. The rest of a long outage is not counted.
const MOST_COUNTED_TIMES: usize = 1000;
const MOST_PRESUMED: usize = 20;

/// What must outlast the hub that watches. Stored as JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// The schedule and zone that are watched.
    watched: Option<(Text, Option<Text>)>,
    /// The scheduled times up to here are met, or counted in `missed_times`.
    covered_until: i64,
    missed_since: Option<i64>,
    missed_times: u64,
    outcomes: Outcomes,
    missed: Incident,
    overdue: Incident,
    failing: Incident,
}

impl Memory {
    pub(crate) fn open_alerts(&self) -> impl Iterator<Item = &Alert> {
        [&self.missed, &self.overdue, &self.failing].into_iter().flat_map(|it| &it.open)
    }

    pub(crate) fn covered_until(&self) -> i64 {
        self.covered_until
    }

    pub(super) fn each_evidence(&mut self) -> impl Iterator<Item = &mut Evidence> {
        let incidents = [&mut self.overdue, &mut self.failing].into_iter();
        incidents.filter_map(Incident::evidence).chain(self.outcomes.each_evidence())
    }
}

pub(super) struct Train {
    pub(super) memory: Memory,
    /// Nothing can change before this, but by an event.
    pub(super) look_at: i64,
    failing: FailingRule,
    schedule: Option<Schedule>,
    grace: i64,
    timeout: Option<i64>,
    muted_until: i64,
    /// Each open run's attempt and start, if there is a timeout.
    running: HashMap<Text, (u32, i64)>,
    /// Those of them that are not overdue yet.
    in_time: BTreeMap<(i64, Text), Option<Tags>>,
    overdue: BTreeMap<(i64, Text), Option<Tags>>,
    /// The latest attempts whose failure is only presumed.
    presumed: VecDeque<(Text, u32)>,
}

fn millis(seconds: f64) -> i64 {
    (seconds.clamp(0.0, 1e10) * 1000.0) as i64
}

impl Train {
    pub(super) fn new(memory: Memory, failing: FailingRule) -> Self {
        Self {
            memory,
            look_at: i64::MIN,
            failing,
            schedule: None,
            grace: 0,
            timeout: None,
            muted_until: i64::MIN,
            running: HashMap::default(),
            in_time: BTreeMap::new(),
            overdue: BTreeMap::new(),
            presumed: VecDeque::new(),
        }
    }

    pub(super) fn has_timeout(&self) -> bool {
        self.timeout.is_some()
    }

    /// Returns whether the timeout has changed, so that the open runs must be added again.
    pub(super) fn declare(&mut self, declaration: &Declaration, now: i64) -> bool {
        let manifest = declaration.manifest.clone().unwrap_or_default();
        self.schedule =
            Schedule::of(&manifest).and_then(Result::ok).filter(|_| !declaration.is_retired());
        let watched = manifest.schedule.filter(|_| self.schedule.is_some());
        let watched = watched.map(|schedule| (schedule, manifest.time_zone));
        if watched != self.memory.watched {
            self.memory.watched = watched;
            self.cover(now);
        }
        self.grace = millis(manifest.start_grace_seconds.unwrap_or(USUAL_GRACE_SECONDS));
        self.muted_until = declaration.muted_until.unwrap_or(i64::MIN);
        let timeout = manifest.timeout_seconds.filter(|&seconds| seconds > 0.0).map(millis);
        std::mem::replace(&mut self.timeout, timeout) != timeout
    }

    fn cover(&mut self, until: i64) {
        let memory = &mut self.memory;
        (memory.covered_until, memory.missed_since, memory.missed_times) = (until, None, 0);
    }

    pub(super) fn add_running(&mut self, run: &Text, attempt: u32, tags: Option<Tags>, since: i64) {
        if self.has_timeout() && self.running.get(run).is_none_or(|(known, _)| *known < attempt) {
            self.remove_running(run, attempt);
            self.running.insert(run.clone(), (attempt, since));
            self.in_time.insert((since, run.clone()), tags);
        }
    }

    fn remove_running(&mut self, run: &Text, attempt: u32) {
        if let Some(&(_, since)) = self.running.get(run).filter(|(known, _)| *known <= attempt) {
            self.running.remove(run);
            self.in_time.remove(&(since, run.clone()));
            self.overdue.remove(&(since, run.clone()));
        }
    }

    pub(super) fn forget_running(&mut self) {
        (self.running, self.in_time, self.overdue) = Default::default();
    }

    /// Takes in a change of a run's state. Returns whether the memory may have changed.
    pub(super) fn note(&mut self, event: &Event, now: i64) -> bool {
        match event.phase {
            Phase::Running | Phase::Waiting => {
                self.add_running(&event.run, event.attempt(), event.tags.clone(), now)
            }
            _ => self.remove_running(&event.run, event.attempt()),
        }
        let had_outcomes = !self.memory.outcomes.is_empty();
        if event.kind.is_outcome() {
            self.replace_presumed(event);
        }
        match (event.kind, event.state) {
            (EventType::Started, _) if self.schedule.is_some() => {
                let ahead = (event.timestamp.millis() - now).clamp(0, MOST_SKEW_MS);
                self.cover(self.memory.covered_until.max(now + ahead + EARLY_MS));
                return true;
            }
            (EventType::Failed, _) => {
                self.memory.outcomes.add_failure(self.failing, event, now);
                self.memory.failing.evidence().into_iter().for_each(|it| it.add_failure(event));
            }
            (EventType::Completed, _) => self.memory.outcomes.add_success(self.failing, now),
            (EventType::Resumed, TrainState::InProgress | TrainState::Pending) => {
                self.memory.outcomes.withdraw(&event.run)
            }
            (EventType::Cancelled, _) => {}
            _ => return false,
        }
        had_outcomes || !self.memory.outcomes.is_empty()
    }

    /// An attempt's true outcome takes the place of a presumed one, so that it counts once.
    fn replace_presumed(&mut self, outcome: &Event) {
        let attempt = (outcome.run.clone(), outcome.attempt());
        if let Some(at) = self.presumed.iter().position(|it| *it == attempt) {
            self.presumed.remove(at);
            self.memory.outcomes.withdraw(&outcome.run);
            if let Some(evidence) = self.memory.failing.evidence()
                && evidence.runs.contains(&outcome.run)
                && outcome.kind == EventType::Failed
            {
                evidence.count = evidence.count.saturating_sub(1);
            }
        }
        if outcome.presumed {
            self.presumed.push_back(attempt);
            self.presumed.drain(..self.presumed.len().saturating_sub(MOST_PRESUMED));
        }
    }

    /// Raises and resolves. Returns also whether the memory may have changed.
    pub(super) fn look(
        &mut self,
        now: i64,
        attention: Attention,
        timing: Timing,
    ) -> (Vec<(EventType, Alert)>, bool) {
        let before = (self.memory.covered_until, self.overdue.len());
        let next_times = [
            self.count_missed(attention, timing.catch_up),
            self.find_overdue(attention, timing.catch_up),
            self.memory.outcomes.age(self.failing, now),
            Some(self.muted_until).filter(|&until| until > now),
        ];
        let moment = Moment { now, settle: timing.settle, is_muted: now < self.muted_until };
        let Memory { missed, overdue, failing, outcomes, missed_since, missed_times, .. } =
            &mut self.memory;
        let overdue_since = self.overdue.keys().next().zip(self.timeout).map(|(it, by)| it.0 + by);
        let overdue_runs = || {
            let mut evidence = Evidence::default();
            self.overdue.iter().for_each(|((_, run), tags)| evidence.add_run(run, tags.as_ref()));
            evidence
        };
        // After a takeover, runs that were overdue are found to be so only after the catch-up.
        let is_undecided = overdue_since.is_none()
            && self
                .in_time
                .keys()
                .next()
                .zip(self.timeout)
                .is_some_and(|(it, by)| it.0 + by <= now);
        let missed_times = || Evidence { count: *missed_times, ..Evidence::default() };
        let failing_since = outcomes.failing_since(self.failing);
        let changes = [
            missed.update(AlertKind::Missed, *missed_since, moment, missed_times),
            (!is_undecided)
                .then(|| overdue.update(AlertKind::Overdue, overdue_since, moment, overdue_runs))
                .flatten(),
            failing.update(AlertKind::Failing, failing_since, moment, || outcomes.evidence()),
        ];
        let settling = [missed, overdue, failing].map(|it| it.settles_at(timing.settle));
        self.look_at = next_times.into_iter().chain(settling).flatten().min().unwrap_or(i64::MAX);
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        let has_changed =
            !changes.is_empty() || before != (self.memory.covered_until, self.overdue.len());
        (changes, has_changed)
    }

    /// Returns when the next scheduled time will count as missed.
    fn count_missed(&mut self, attention: Attention, catch_up: i64) -> Option<i64> {
        let (schedule, memory) = (self.schedule.as_ref()?, &mut self.memory);
        for _ in 0..MOST_COUNTED_TIMES {
            let time = schedule.next_after(memory.covered_until)?;
            let due = attention.due(time, self.grace, catch_up);
            if due > attention.until {
                return Some(due);
            }
            memory.missed_since.get_or_insert(time);
            (memory.covered_until, memory.missed_times) = (time, memory.missed_times + 1);
            memory.missed.evidence().into_iter().for_each(|it| it.count += 1);
        }
        memory.covered_until = memory.covered_until.max(attention.until - self.grace);
        Some(attention.until)
    }

    /// Returns when the next run will be overdue.
    fn find_overdue(&mut self, attention: Attention, catch_up: i64) -> Option<i64> {
        loop {
            let oldest = self.in_time.first_entry()?;
            let due = attention.due(oldest.key().0, self.timeout?, catch_up);
            if due > attention.until {
                return Some(due);
            }
            let ((since, run), tags) = oldest.remove_entry();
            if let Some(evidence) =
                self.memory.overdue.evidence().filter(|it| !it.runs.contains(&run))
            {
                evidence.add_run(&run, tags.as_ref());
            }
            self.overdue.insert((since, run), tags);
        }
    }
}
