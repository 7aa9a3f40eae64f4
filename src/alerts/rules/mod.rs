//! The rules for alerts. They do no I/O, and times are milliseconds on the record's clock.

mod evidence;
mod failing;
mod incident;
mod schedule;
#[cfg(test)]
mod tests;
mod train;

use foldhash::{HashMap, HashSet};

pub(crate) use failing::FailingRule;
pub(crate) use schedule::Schedule;
pub(super) use train::Memory;

use self::train::Train;
use crate::event::{Declaration, Event, Tags, Text, Timestamp};

#[derive(Clone)]
pub(crate) struct Rules {
    pub(super) timing: Timing,
    pub(super) usual: FailingRule,
    pub(super) by_train: HashMap<Text, FailingRule>,
}

#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub(super) settle: i64,
    pub(super) catch_up: i64,
}

/// The stretch of time, without an outage, of which every event has been noted.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attention {
    pub(crate) since: i64,
    pub(crate) until: i64,
}

impl Attention {
    /// When `patience` from `at` runs out. Word of what happened during an outage may come late.
    fn due(self, at: i64, patience: i64, catch_up: i64) -> i64 {
        let due = at + patience;
        if at < self.since { due.max(self.since + catch_up) } else { due }
    }
}

/// Every train that has something to be watched for.
pub(super) struct Watcher {
    rules: Rules,
    trains: HashMap<Text, Train>,
    /// The trains whose memory is to be stored.
    changed: HashSet<Text>,
}

impl Watcher {
    pub(super) fn new(rules: Rules, memories: Vec<(Text, Memory)>) -> Self {
        let train = |(name, memory): (Text, Memory)| {
            let train = Train::new(memory, rules.for_train(&name));
            (name, train)
        };
        Self {
            trains: memories.into_iter().map(train).collect(),
            rules,
            changed: HashSet::default(),
        }
    }

    fn train(&mut self, name: &Text) -> &mut Train {
        let new = || Train::new(Memory::default(), self.rules.for_train(name));
        let train = self.trains.entry(name.clone()).or_insert_with(new);
        train.look_at = i64::MIN;
        train
    }

    /// Returns whether the open runs must be added again.
    pub(super) fn declare(&mut self, declaration: &Declaration, now: i64) -> bool {
        let train = self.train(&declaration.train);
        let before = train.memory.covered_until();
        let has_new_timeout = train.declare(declaration, now);
        if has_new_timeout {
            train.forget_running();
        }
        if train.memory.covered_until() != before {
            self.changed.insert(declaration.train.clone());
        }
        has_new_timeout
    }

    pub(super) fn add_running(
        &mut self,
        (train, run, attempt): (&Text, &Text, u32),
        tags: Option<Tags>,
        since: i64,
    ) {
        if self.trains.get(train).is_some_and(Train::has_timeout) {
            self.train(train).add_running(run, attempt, tags, since);
        }
    }

    pub(super) fn note(&mut self, event: &Event, now: i64) {
        let begins_a_watch = || {
            event.kind == crate::EventType::Failed || self.rules.for_train(&event.train).share > 0.0
        };
        if event.kind.changes_state()
            && (self.trains.contains_key(&event.train) || begins_a_watch())
            && self.train(&event.train).note(event, now)
        {
            self.changed.insert(event.train.clone());
        }
    }

    /// The alerts that are raised and resolved by now.
    pub(super) fn look(&mut self, now: i64, attention: Attention) -> Vec<Event> {
        let mut events = Vec::new();
        for (name, train) in self.trains.iter_mut().filter(|(_, train)| train.look_at <= now) {
            let (changes, has_changed) = train.look(now, attention, self.rules.timing);
            self.changed.extend(has_changed.then(|| name.clone()));
            events.extend(changes.into_iter().map(|(kind, alert)| {
                let (id, at) = (crate::event::random_id(), Timestamp::from_millis(now));
                let event = Event::new(id, kind, Text::default(), name.clone(), at);
                Event { alert: Some(Box::new(alert)), ..event }
            }));
        }
        events
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub(super) fn take_changes(&mut self) -> impl Iterator<Item = (Text, &Memory)> {
        self.changed
            .drain()
            .filter_map(|name| Some((name.clone(), &self.trains.get(&name)?.memory)))
    }

    pub(super) fn named_runs(&mut self) -> Vec<Text> {
        let all = self.trains.values_mut().flat_map(|train| train.memory.each_evidence());
        all.flat_map(|evidence| evidence.runs.clone()).collect()
    }

    /// After an erasure. `kept` has the tags of the named runs that remain. The open runs must be
    /// added again.
    pub(super) fn forget_all_but(&mut self, kept: &HashMap<Text, Option<Tags>>) {
        for (name, train) in &mut self.trains {
            train.forget_running();
            train.look_at = i64::MIN;
            for evidence in train.memory.each_evidence() {
                evidence.keep_only(&|run| kept.get(run).cloned());
                self.changed.insert(name.clone());
            }
        }
    }
}

impl Rules {
    fn for_train(&self, train: &str) -> FailingRule {
        self.by_train.get(train).copied().unwrap_or(self.usual)
    }
}
