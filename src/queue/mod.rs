//! The bounded queue that gives up its least important items first.
//!
//! - It never holds more than its capacity, in items or in bytes.
//! - A full queue gives up the oldest item of the lowest rank below the newcomer's. If there is
//!   none, the newcomer goes.
//! - Short of bytes, outcomes are slimmed, oldest first, before one is dropped.
//! - An item replaces the queued one with the same key, and goes to the back.
//! - Survivors keep their order, and every operation is O(1) for each item that it touches.

#[cfg(feature = "record")]
#[cfg(feature = "hub")]
pub(crate) mod batcher;
mod recent;
mod retry;
mod shared;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use foldhash::HashMap;
use slab::Slab;

#[cfg(feature = "record")]
pub(crate) use recent::{Recent, Span};
pub(crate) use retry::Pauses;
pub(crate) use shared::{QueueStatus, SharedQueue};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Junction steps, progress and log lines.
    Step,
    Lifecycle,
    Outcome,
}

pub(crate) trait Sheddable {
    fn rank(&self) -> Rank;
    fn bytes(&self) -> usize;
    /// Only for items of the lowest rank.
    fn replacement_key(&self) -> Option<u64>;
    fn can_slim(&self) -> bool;
    /// Gives up the output.
    fn slim(&mut self);
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub(crate) items: usize,
    pub(crate) bytes: usize,
}

/// How many items were given up, by rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
pub(crate) struct Shed {
    pub(crate) step: u64,
    pub(crate) lifecycle: u64,
    pub(crate) outcome: u64,
}

impl Shed {
    pub(crate) fn total(self) -> u64 {
        self.step + self.lifecycle + self.outcome
    }

    pub(crate) fn count(&mut self, rank: Rank) {
        match rank {
            Rank::Step => self.step += 1,
            Rank::Lifecycle => self.lifecycle += 1,
            Rank::Outcome => self.outcome += 1,
        }
    }
}

impl std::ops::AddAssign for Shed {
    fn add_assign(&mut self, other: Self) {
        self.step += other.step;
        self.lifecycle += other.lifecycle;
        self.outcome += other.outcome;
    }
}

struct Node<T> {
    item: T,
    serial: u64,
    rank: Rank,
    bytes: usize,
    key: Option<u64>,
    previous: Option<usize>,
    next: Option<usize>,
}

/// The items of one rank, oldest first.
#[derive(Clone, Copy, Default)]
struct Lane {
    first: Option<usize>,
    last: Option<usize>,
    bytes: usize,
}

pub(crate) struct ShedQueue<T> {
    capacity: Capacity,
    nodes: Slab<Node<T>>,
    lanes: [Lane; 3],
    replaceable: HashMap<u64, usize>,
    /// The outcomes that can still be slimmed, oldest first.
    slimmable: VecDeque<usize>,
    serial: u64,
}

impl<T: Sheddable> ShedQueue<T> {
    pub(crate) fn new(capacity: Capacity) -> Self {
        Self {
            capacity,
            nodes: Slab::new(),
            lanes: Default::default(),
            replaceable: HashMap::default(),
            slimmable: VecDeque::new(),
            serial: 0,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.lanes.iter().map(|lane| lane.bytes).sum()
    }

    #[cfg(test)]
    pub(crate) fn push(&mut self, item: T) -> Shed {
        self.push_noting(item, |_| {})
    }

    /// Queues the item if it can. Counts what was given up, which may be the item itself, and
    /// shows each to `lost`.
    pub(crate) fn push_noting(&mut self, mut item: T, mut lost: impl FnMut(&T)) -> Shed {
        let (rank, key) = (item.rank(), item.replacement_key());
        let mut shed = Shed::default();
        if let Some(key) = key {
            self.take_replaceable(key);
        }
        let mut bytes = item.bytes();
        let is_slimmable = |item: &T| rank == Rank::Outcome && item.can_slim();
        if bytes > self.capacity.bytes && is_slimmable(&item) {
            item.slim();
            bytes = item.bytes();
        }
        // Nothing is given up for a lesser newcomer that would not fit anyway.
        let kept: usize = self.lanes[rank as usize..].iter().map(|lane| lane.bytes).sum();
        let may_fit = rank == Rank::Outcome || kept + bytes <= self.capacity.bytes;
        loop {
            let has_place = self.len() < self.capacity.items;
            if has_place && self.bytes() + bytes <= self.capacity.bytes {
                self.append(item, rank, bytes, key);
                return shed;
            }
            let lesser = self.lanes[..rank as usize].iter().find_map(|lane| lane.first);
            if let Some(victim) = lesser.filter(|_| may_fit) {
                shed.count(self.nodes[victim].rank);
                lost(&self.remove(victim));
            } else if has_place && rank == Rank::Outcome && !self.slimmable.is_empty() {
                self.slim_oldest();
            } else if has_place && is_slimmable(&item) {
                item.slim();
                bytes = item.bytes();
            } else {
                shed.count(rank);
                lost(&item);
                return shed;
            }
        }
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        Some(self.remove(self.oldest_index()?))
    }

    pub(crate) fn oldest(&self) -> Option<&T> {
        Some(&self.nodes[self.oldest_index()?].item)
    }

    fn oldest_index(&self) -> Option<usize> {
        let firsts = self.lanes.iter().filter_map(|lane| lane.first);
        firsts.min_by_key(|&index| self.nodes[index].serial)
    }

    pub(crate) fn take_replaceable(&mut self, key: u64) -> Option<T> {
        let index = *self.replaceable.get(&key)?;
        Some(self.remove(index))
    }

    /// Gives up every item of the lowest rank.
    pub(crate) fn shed_steps(&mut self) -> Shed {
        let mut shed = Shed::default();
        while let Some(index) = self.lanes[Rank::Step as usize].first {
            self.remove(index);
            shed.count(Rank::Step);
        }
        shed
    }

    /// Moves the oldest items to `batch`, up to and including the one that reaches `most`.
    pub(crate) fn take(&mut self, most: Capacity, batch: &mut Vec<T>) {
        let floor = self.bytes().saturating_sub(most.bytes);
        for _ in 0..most.items {
            let Some(item) = self.pop() else { break };
            batch.push(item);
            if floor > 0 && self.bytes() <= floor {
                break;
            }
        }
    }

    /// The items that `wanted` picks, oldest first.
    pub(crate) fn find(&self, wanted: impl Fn(&T) -> bool) -> Vec<&T> {
        let mut found: Vec<_> =
            self.nodes.iter().map(|(_, node)| node).filter(|node| wanted(&node.item)).collect();
        found.sort_by_key(|node| node.serial);
        found.into_iter().map(|node| &node.item).collect()
    }

    fn append(&mut self, item: T, rank: Rank, bytes: usize, key: Option<u64>) {
        let is_slimmable = rank == Rank::Outcome && item.can_slim();
        let lane = &mut self.lanes[rank as usize];
        self.serial += 1;
        let node =
            Node { item, serial: self.serial, rank, bytes, key, previous: lane.last, next: None };
        let index = self.nodes.insert(node);
        match lane.last.replace(index) {
            Some(last) => self.nodes[last].next = Some(index),
            None => lane.first = Some(index),
        }
        lane.bytes += bytes;
        if let Some(key) = key {
            self.replaceable.insert(key, index);
        }
        if is_slimmable {
            self.slimmable.push_back(index);
        }
    }

    fn remove(&mut self, index: usize) -> T {
        let node = self.nodes.remove(index);
        let lane = &mut self.lanes[node.rank as usize];
        match node.previous {
            Some(previous) => self.nodes[previous].next = node.next,
            None => lane.first = node.next,
        }
        match node.next {
            Some(next) => self.nodes[next].previous = node.previous,
            None => lane.last = node.previous,
        }
        lane.bytes -= node.bytes;
        if let Some(key) = node.key {
            self.replaceable.remove(&key);
        }
        // Outcomes leave from the front only.
        if self.slimmable.front() == Some(&index) {
            self.slimmable.pop_front();
        }
        node.item
    }

    fn slim_oldest(&mut self) {
        let Some(index) = self.slimmable.pop_front() else { return };
        let (node, lane) = (&mut self.nodes[index], &mut self.lanes[Rank::Outcome as usize]);
        node.item.slim();
        lane.bytes -= node.bytes;
        node.bytes = node.item.bytes();
        lane.bytes += node.bytes;
    }
}
