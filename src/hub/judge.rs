//! Verdicts on silent runs. Nobody is judged on what the hub has not heard, read and written.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Core;
use super::watchlist::Heard;
use crate::bus::receiver::Hearing;
use crate::event::cursor::Position;
use crate::event::{Message, Text, TrainState};
use crate::record::heartbeats::HeartbeatReader;
use crate::record::{StoreError, Suspect};

const ROUND: Duration = Duration::from_millis(400);
/// A round that takes longer shows that this process, or its database, has stood still.
const LONGEST_ROUND: Duration = Duration::from_millis(2500);
/// A quiet bus shows life only now and then, and alerts do not wait for that.
const QUIET_BUS: Duration = Duration::from_secs(4);
const RUNS_AT_ONCE: usize = 2048;
/// Workers are asked for their outcomes no more often, since their answers are a load too.
const ASKING_INTERVAL: Duration = Duration::from_secs(5);

struct Judge {
    core: Arc<Core>,
    heartbeats: HeartbeatReader,
    attentive_since: Instant,
    asked_at: Option<Instant>,
}

impl Core {
    /// The record's time now, and the stretch of it that the hub has heard without an outage.
    pub(crate) fn clock(&self) -> (i64, Option<(i64, i64)>) {
        let (attention, watchlist) = (*self.attention.lock(), self.watchlist.lock());
        let times = |it: Hearing| (watchlist.time_at(it.since), watchlist.time_at(it.until));
        (watchlist.time_at(Instant::now()), attention.map(times))
    }

    pub(super) async fn judge_silent_runs(self: Arc<Self>) {
        let mut judge = Judge {
            core: self,
            heartbeats: HeartbeatReader::default(),
            attentive_since: Instant::now(),
            asked_at: None,
        };
        let mut last_round = Instant::now();
        loop {
            if last_round.elapsed() > LONGEST_ROUND || !judge.core.is_record_up() {
                judge.attentive_since = Instant::now();
            }
            last_round = Instant::now();
            if let Err(error) = judge.round().await {
                tracing::debug!(%error, "verdicts must wait");
                judge.attentive_since = Instant::now();
            }
            tokio::time::sleep(ROUND).await;
        }
    }
}

impl Judge {
    async fn round(&mut self) -> Result<(), StoreError> {
        let (core, began) = (self.core.clone(), Instant::now());
        // Taken first, so that all which is read below is at least as late.
        let settled = *core.settled.lock();
        let unbroken = Some(Hearing { since: self.attentive_since, until: began });
        let hearing = core.bus.as_ref().map_or(unbroken, |bus| bus.reception.hearing());
        self.read_heartbeats().await?;
        if !std::mem::replace(&mut core.watchlist.lock().is_loaded, true) {
            self.load_open_runs().await.inspect_err(|_| core.watchlist.lock().is_loaded = false)?;
        }
        let Some(Hearing { since, until }) = hearing else { return Ok(()) };
        self.ask_for_outcomes();
        let since = since.max(self.attentive_since);
        *core.attention.lock() = Some(Hearing { since, until: settled.min(until + QUIET_BUS) });
        let until = until.min(settled);
        let overdue = {
            let watchlist = core.watchlist.lock();
            let span = until.saturating_duration_since(since).as_millis() as i64;
            let heard = Heard { span, until: watchlist.time_at(until) };
            (watchlist.overdue(heard), heard)
        };
        for runs in
            overdue.0.chunks(RUNS_AT_ONCE).take_while(|_| began.elapsed() < LONGEST_ROUND / 2)
        {
            self.judge(runs, overdue.1).await?;
        }
        Ok(())
    }

    async fn read_heartbeats(&mut self) -> Result<(), StoreError> {
        let core = &*self.core;
        let (now, heartbeats) = self.heartbeats.read(&core.store).await?;
        core.watchlist.lock().set_clock(now);
        for (at, heartbeat) in heartbeats {
            if heartbeat.is_refusal() {
                self.attentive_since = Instant::now();
            }
            core.writer.confirm_heartbeat(&heartbeat);
            core.watchlist.lock().hear(&heartbeat, Some(at));
        }
        let to_lease = std::mem::take(&mut core.watchlist.lock().to_lease);
        let leased = core.store.see_life(&to_lease, |_| true).await;
        to_lease.iter().for_each(|heartbeat| core.watchlist.lock().review(&heartbeat.runs));
        leased
    }

    async fn load_open_runs(&self) -> Result<(), StoreError> {
        for state in [TrainState::InProgress, TrainState::Pending] {
            let mut after = Some(Position::default());
            while let Some(key) = after {
                let read_at = self.core.watchlist.lock().time_at(Instant::now());
                let rows = self.core.store.open_runs(state, key).await?;
                let mut watchlist = self.core.watchlist.lock();
                for row in &rows {
                    watchlist.update(&row.external_id, Some(row.course()), read_at);
                }
                after = rows.last().map(|row| row.id);
            }
        }
        Ok(())
    }

    /// After a loss, and once there is room for the answers.
    fn ask_for_outcomes(&mut self) {
        let is_due = self.asked_at.is_none_or(|at| at.elapsed() >= ASKING_INTERVAL);
        let mut watchlist = self.core.watchlist.lock();
        if watchlist.has_new_gap {
            // The answers must have their time.
            self.attentive_since = Instant::now();
            if is_due
                && self.core.writer.status().depth
                    < self.core.options.record_queue.items.div_ceil(4)
            {
                (watchlist.has_new_gap, self.asked_at) = (false, Some(Instant::now()));
                self.core.relay(Message::OutcomesRequested);
            }
        }
    }

    async fn judge(&self, runs: &[Text], heard: Heard) -> Result<(), StoreError> {
        let core = &*self.core;
        let read_at = core.watchlist.lock().time_at(Instant::now());
        let rows = core.store.rows(runs).await?;
        let courses: HashMap<_, _> =
            rows.iter().map(|row| (&row.external_id, row.course())).collect();
        let suspects: Vec<_> = {
            let mut watchlist = core.watchlist.lock();
            let suspect = |run: &Text| {
                let course = courses.get(run).copied();
                let patience = watchlist.update(run, course, read_at)?;
                let cause = watchlist.cause(run, patience, course?.standing().presumed, heard)?;
                Some(Suspect { run: run.clone(), patience, cause })
            };
            runs.iter().filter_map(suspect).collect()
        };
        if suspects.is_empty() {
            return Ok(());
        }
        for verdict in
            core.store.condemn(&suspects, super::millis(core.options.stale_after)).await?
        {
            let cause = verdict.event.failure_exception().unwrap_or_default();
            tracing::warn!(run = ?verdict.event.run, cause, "a run has gone silent, and is failed");
            let count = match cause {
                "Stale" => &core.counts.stale,
                "OutcomeLost" => &core.counts.outcome_lost,
                _ => &core.counts.worker_lost,
            };
            count.fetch_add(1, Relaxed);
        }
        Ok(())
    }
}
