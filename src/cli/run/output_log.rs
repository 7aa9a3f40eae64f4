//! The command's lines on their way to the run's log. If they come faster than the hub takes them,
//! the start and the end are kept, and each hole says how many lines it stands for.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::event::Timestamp;
use crate::{LogLevel, Run, Worker};

/// The worker's queue is kept so short that it sheds nothing, and the outcome waits behind little.
const MOST_QUEUED: usize = 300;
const MOST_WAITING: usize = 20_000;
const MOST_WAITING_BYTES: usize = 8 << 20;
const REFILL: Duration = Duration::from_millis(5);
/// How long lines may hold up the outcome, and how many of the last are sent after that.
const LAST_CALL: Duration = Duration::from_secs(2);
const LAST_LINES: usize = 200;
/// What a failure's reason quotes.
const QUOTED_LINES: usize = 10;

pub(super) struct OutputLog {
    worker: Worker,
    run: Run,
    state: Mutex<State>,
    has_lines: Notify,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Timestamp, LogLevel, String)>,
    bytes: usize,
    /// How many lines are missing before the first that waits, and from the whole log.
    hole: usize,
    left_out: usize,
    last_errors: VecDeque<String>,
}

impl State {
    fn keep_last(&mut self, count: usize) {
        while (self.waiting.len() > count || self.bytes > MOST_WAITING_BYTES)
            && self.pop().is_some()
        {
            (self.hole, self.left_out) = (self.hole + 1, self.left_out + 1);
        }
    }

    fn pop(&mut self) -> Option<(Timestamp, LogLevel, String)> {
        self.waiting.pop_front().inspect(|(.., line)| self.bytes -= line.len())
    }

    fn send(&mut self, run: &Run, count: usize) {
        for _ in 0..count {
            let Some((at, level, line)) = self.pop() else { return };
            if let hole @ 1.. = std::mem::take(&mut self.hole) {
                let note = format!(
                    "[{hole} lines are left out here: they came faster than the hub took them]"
                );
                run.log_at(at, None, LogLevel::Warn, &note);
            }
            run.log_at(at, None, level, &line);
        }
    }
}

impl OutputLog {
    pub(super) fn new(worker: Worker, run: Run) -> Self {
        Self { worker, run, state: Mutex::default(), has_lines: Notify::new() }
    }

    pub(super) fn write(&self, lines: Vec<String>, level: LogLevel, may_be_errors: bool) {
        let (mut state, now) = (self.state.lock(), Timestamp::now());
        if may_be_errors {
            let said: Vec<_> = lines
                .iter()
                .rev()
                .filter(|line| !line.trim().is_empty())
                .take(QUOTED_LINES)
                .collect();
            state.last_errors.extend(said.into_iter().rev().cloned());
            let surplus = state.last_errors.len().saturating_sub(QUOTED_LINES);
            state.last_errors.drain(..surplus);
        }
        state.bytes += lines.iter().map(String::len).sum::<usize>();
        state.waiting.extend(lines.into_iter().map(|line| (now, level, line)));
        state.send(&self.run, self.room());
        state.keep_last(MOST_WAITING);
        self.has_lines.notify_one();
    }

    fn room(&self) -> usize {
        MOST_QUEUED.saturating_sub(self.worker.link().queued)
    }

    /// Returns whether lines still wait.
    fn refill(&self) -> bool {
        let mut state = self.state.lock();
        state.send(&self.run, self.room());
        !state.waiting.is_empty()
    }

    pub(super) async fn keep_sending(&self) -> std::convert::Infallible {
        loop {
            self.has_lines.notified().await;
            while self.refill() {
                sleep(REFILL).await;
            }
        }
    }

    /// Sends what is left. Returns how many lines the log lacks.
    pub(super) async fn close(&self) -> usize {
        let deadline = Instant::now() + LAST_CALL;
        let may_come =
            || Some(self.worker.link()).is_some_and(|it| it.has_answered || it.failure.is_none());
        while self.refill() && Instant::now() < deadline && may_come() {
            sleep(REFILL).await;
        }
        let mut state = self.state.lock();
        state.keep_last(LAST_LINES);
        state.send(&self.run, LAST_LINES);
        state.left_out
    }

    /// The last lines of standard error, each after a line break.
    pub(super) fn last_errors(&self) -> String {
        self.state.lock().last_errors.iter().flat_map(|line| ["\n", line]).collect()
    }
}
