//! Asks the record about the runs that the gate is not sure of.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::Core;
use super::gate::Moment;
use crate::event::Text;
use crate::event::cursor::Position;
use crate::queue::Pauses;
use crate::record::StoreError;

const TICK: Duration = Duration::from_millis(50);
const RUNS_AT_ONCE: usize = 256;
const RUNS_IN_A_TICK: usize = 4096;
/// The ids of runs that began further back in the log than this are not loaded.
const KNOWN_POSITIONS: i64 = 32 << 20;

impl Core {
    /// Ticks go on while an audit waits for the record, so that held events are still let go.
    pub(super) async fn audit_gate(self: Arc<Self>) {
        let (doubts, mut doubted) = tokio::sync::watch::channel(Vec::new());
        let ticks = async {
            loop {
                tokio::time::sleep(TICK).await;
                let (settled, is_record_up) = (*self.settled.lock(), self.is_record_up());
                let mut runs = self.with_gate(|gate| {
                    gate.is_record_up = is_record_up;
                    gate.tick(settled, Moment::now())
                });
                runs.truncate(RUNS_IN_A_TICK);
                if !runs.is_empty() && self.options.audits {
                    doubts.send_replace(runs);
                }
            }
        };
        let audits = async {
            while doubted.changed().await.is_ok() {
                let runs = doubted.borrow_and_update().clone();
                for runs in runs.chunks(RUNS_AT_ONCE) {
                    if let Err(error) = self.audit(runs).await {
                        tracing::debug!(%error, "an audit must wait");
                        break;
                    }
                }
            }
        };
        tokio::join!(ticks, audits, self.load_known_runs());
    }

    async fn audit(&self, runs: &[Text]) -> Result<(), StoreError> {
        let read_at = self.head.borrow().position;
        let stored = self.store.describe(self.store.rows(runs).await?).await?;
        let last = stored.iter().map(|run| run.row.body.last).max().unwrap_or_default();
        if last > read_at {
            self.bell.notify_one();
        }
        if self.follow_up_to(last, Duration::from_secs(2)).await {
            let by_id: HashMap<_, _> =
                stored.iter().map(|run| (&run.row.external_id, run)).collect();
            let now = Moment::now();
            self.with_gate(|gate| {
                runs.iter().for_each(|run| gate.audit(run, by_id.get(run).copied(), read_at, now))
            });
        }
        Ok(())
    }

    async fn load_known_runs(&self) {
        let (head, mut pauses) = (self.head.borrow().position, Pauses::new());
        let mut after = Position(head.0 - KNOWN_POSITIONS);
        loop {
            let Ok(runs) = self.store.run_ids(after).await else {
                tokio::time::sleep(pauses.next()).await;
                continue;
            };
            // The follower brings the runs that begin later.
            let next = runs.last().map(|(id, _)| *id).filter(|id| *id < head);
            self.with_gate(|gate| gate.note_known(runs.iter().map(|(_, run)| run), next.is_none()));
            let Some(next) = next else { return };
            after = next;
        }
    }
}
