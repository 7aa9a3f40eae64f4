//! Which run ids the record may have. A run that is surely new can go live without asking it.

use std::collections::VecDeque;

use fastbloom::BloomFilter;

const RUNS_IN_A_FILTER: usize = 1 << 20;
const BITS_FOR_A_RUN: usize = 20;
/// An id that is older than these is taken for new, and corrected once the log shows otherwise.
const MOST_FILTERS: usize = 8;

#[derive(Default)]
pub(super) struct KnownRuns {
    filters: VecDeque<BloomFilter>,
    in_newest: usize,
    pub(super) is_loaded: bool,
}

impl KnownRuns {
    pub(super) fn may_have(&self, run: u64) -> bool {
        !self.is_loaded || self.filters.iter().any(|filter| filter.contains_hash(run))
    }

    pub(super) fn insert(&mut self, run: u64) {
        if self.filters.is_empty() || self.in_newest == RUNS_IN_A_FILTER {
            self.filters.truncate(MOST_FILTERS - 1);
            self.filters.push_front(
                BloomFilter::with_num_bits(RUNS_IN_A_FILTER * BITS_FOR_A_RUN).hashes(6),
            );
            self.in_newest = 0;
        }
        self.in_newest += usize::from(!self.filters[0].insert_hash(run));
    }
}
