//! Which deliveries are still owed, and how long the others took.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context, Result};

#[derive(Default)]
pub struct Tally {
    pub subscribed: usize,
    pub deliveries: u64,
    /// In milliseconds, while they are wanted.
    pub latencies: Option<Vec<f64>>,
    pub fault: Option<anyhow::Error>,
    /// How many events have reached all their subscribers.
    settled: u64,
    /// For each later event, when it was sent and how many have yet to get it.
    owed: VecDeque<(Instant, usize)>,
}

impl Tally {
    /// Returns the event's number.
    pub fn send(&mut self, receivers: usize) -> u64 {
        self.owed.push_back((Instant::now(), receivers));
        self.sent() - 1
    }

    pub fn sent(&self) -> u64 {
        self.settled + self.owed.len() as u64
    }

    pub fn in_flight(&self) -> usize {
        self.owed.len()
    }

    pub fn receive(&mut self, number: u64, at: Instant) -> Result<()> {
        let index = number.checked_sub(self.settled);
        let owed = index.and_then(|index| self.owed.get_mut(index as usize));
        let (sent, missing) = owed.with_context(|| format!("event {number} was not owed"))?;
        *missing -= 1;
        self.deliveries += 1;
        if let Some(latencies) = &mut self.latencies {
            latencies.push((at - *sent).as_secs_f64() * 1e3);
        }
        while self.owed.pop_front_if(|(_, missing)| *missing == 0).is_some() {
            self.settled += 1;
        }
        Ok(())
    }
}
