//! A map that forgets: two generations, of which the older is dropped whole.

use std::time::{Duration, Instant};

use foldhash::HashMap;

/// A generation ends once it has `usual` entries and is `least_age` old, and in any case when
/// it has `most` entries or is `most_age` old.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) usual: usize,
    pub(crate) least_age: Duration,
    pub(crate) most: usize,
    pub(crate) most_age: Duration,
}

pub(crate) struct Recent<V> {
    span: Span,
    young: HashMap<u64, V>,
    old: HashMap<u64, V>,
    since: Instant,
}

impl<V> Recent<V> {
    pub(crate) fn new(span: Span) -> Self {
        Self { span, young: HashMap::default(), old: HashMap::default(), since: Instant::now() }
    }

    pub(crate) fn get(&self, key: u64) -> Option<&V> {
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    #[cfg(feature = "hub")]
    pub(crate) fn get_mut(&mut self, key: u64) -> Option<&mut V> {
        self.young.get_mut(&key).or_else(|| self.old.get_mut(&key))
    }

    #[cfg(feature = "hub")]
    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.span);
    }

    pub(crate) fn remove(&mut self, key: u64) -> Option<V> {
        self.young.remove(&key).or_else(|| self.old.remove(&key))
    }

    pub(crate) fn insert(&mut self, key: u64, value: V, now: Instant) {
        self.age(now);
        self.young.insert(key, value);
    }

    pub(crate) fn age(&mut self, now: Instant) {
        let (count, age) = (self.young.len(), now.saturating_duration_since(self.since));
        let Span { usual, least_age, most, most_age } = self.span;
        if count >= usual && age >= least_age || count >= most || age >= most_age {
            self.old = std::mem::take(&mut self.young);
            self.since = now;
        }
    }
}
