//! A map that forgets: two generations, of which the older is dropped whole.

use std::time::{Duration, Instant};

use foldhash::HashMap;

/// A generation ends once it has `usual` entries and is `least_age` old, and in any case when
/// it has `most` entries or is `most_age` old.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) usual: usize,
    pub(super) least_age: Duration,
    pub(super) most: usize,
    pub(super) most_age: Duration,
}

pub(super) struct Recent<V> {
    span: Span,
    young: HashMap<u64, V>,
    old: HashMap<u64, V>,
    since: Instant,
}

impl<V> Recent<V> {
    pub(super) fn new(span: Span) -> Self {
        Self { span, young: HashMap::default(), old: HashMap::default(), since: Instant::now() }
    }

    pub(super) fn get(&self, key: u64) -> Option<&V> {
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    pub(super) fn remove(&mut self, key: u64) -> Option<V> {
        self.young.remove(&key).or_else(|| self.old.remove(&key))
    }

    pub(super) fn insert(&mut self, key: u64, value: V, now: Instant) {
        self.age(now);
        self.young.insert(key, value);
    }

    pub(super) fn age(&mut self, now: Instant) {
        let (count, age) = (self.young.len(), now.saturating_duration_since(self.since));
        let Span { usual, least_age, most, most_age } = self.span;
        if count >= usual && age >= least_age || count >= most || age >= most_age {
            self.old = std::mem::take(&mut self.young);
            self.since = now;
        }
    }
}
