//! Heartbeats on their way to the record.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::standby::WAIT;
use super::{Route, Writer};
use crate::event::grant::Grant;
use crate::record::heartbeats::Heartbeat;
use crate::record::{Accepted, StoreError};

const MOST_WAITING_RUNS: usize = 1 << 20;
/// How long heartbeats that nobody waits for gather.
const LINGER: Duration = Duration::from_millis(100);

type Answer = oneshot::Sender<Result<Accepted, StoreError>>;
type Request = (Vec<Heartbeat>, Arc<Grant>, Answer);

#[derive(Default)]
pub(super) struct HeartbeatQueue {
    waiting: Mutex<Waiting>,
    is_filled: Notify,
    is_awaited: Notify,
}

#[derive(Default)]
struct Waiting {
    heard: VecDeque<(Instant, Route, Heartbeat)>,
    asked: Vec<Request>,
    /// How many runs they all name.
    runs: usize,
    has_refused: bool,
    /// When the oldest request came that waits, and the oldest that is being written.
    asked_at: [Option<Instant>; 2],
}

impl HeartbeatQueue {
    pub(super) fn push(&self, heartbeat: Heartbeat, route: Route) {
        let mut waiting = self.waiting.lock();
        match waiting.runs < MOST_WAITING_RUNS {
            true => {
                waiting.runs += heartbeat.runs.len();
                waiting.heard.push_back((Instant::now(), route, heartbeat));
            }
            false => waiting.has_refused = true,
        }
        self.is_filled.notify_one();
    }

    #[cfg(feature = "hub")]
    pub(super) fn request(
        &self,
        heartbeats: Vec<Heartbeat>,
        grant: Arc<Grant>,
    ) -> Result<oneshot::Receiver<Result<Accepted, StoreError>>, StoreError> {
        let (mut waiting, (answer, answered)) = (self.waiting.lock(), oneshot::channel());
        if waiting.runs >= MOST_WAITING_RUNS {
            waiting.has_refused = true;
            return Err(StoreError::Unavailable("too many heartbeats are waiting for it".into()));
        }
        waiting.runs += heartbeats.iter().map(|it| it.runs.len()).sum::<usize>();
        waiting.asked_at[0].get_or_insert_with(Instant::now);
        waiting.asked.push((heartbeats, grant, answer));
        self.is_awaited.notify_one();
        Ok(answered)
    }

    #[cfg(feature = "hub")]
    pub(super) fn since(&self) -> Option<Instant> {
        self.waiting.lock().asked_at.into_iter().flatten().min()
    }

    /// Has every hub told that this one has turned messages away.
    pub(super) fn note_refusal(&self) {
        self.waiting.lock().has_refused = true;
        self.is_filled.notify_one();
    }
}

impl Writer {
    pub(super) async fn write_heartbeats(&self) {
        let heartbeat_queue = &self.heartbeat_queue;
        loop {
            let lingered = async {
                if heartbeat_queue.waiting.lock().heard.is_empty() {
                    heartbeat_queue.is_filled.notified().await;
                }
                tokio::time::sleep(LINGER).await;
            };
            tokio::select! { () = heartbeat_queue.is_awaited.notified() => {}, () = lingered => {} }
            let (mut due, asked, has_refused) = self.take_heartbeats();
            due.extend(has_refused.then(Heartbeat::refusal));
            if due.is_empty() && asked.is_empty() {
                continue;
            }
            let requests = asked.iter().map(|(beats, grant, _)| (beats.clone(), Some(&**grant)));
            let answers =
                match self.store.beat([(due, None)].into_iter().chain(requests).collect()).await {
                    Ok(answers) => answers.into_iter().map(Ok).collect(),
                    Err(error) => {
                        tracing::debug!(%error, "heartbeats are lost");
                        heartbeat_queue.note_refusal();
                        vec![(); asked.len() + 1]
                            .into_iter()
                            .map(|()| Err(error.clone()))
                            .collect::<Vec<_>>()
                    }
                };
            heartbeat_queue.waiting.lock().asked_at[1] = None;
            let mut answers = answers.into_iter();
            for run in answers.next().into_iter().flatten().flat_map(|accepted| accepted.cancel) {
                let _ = self.cancellations.send(run);
            }
            for ((.., answer), result) in asked.into_iter().zip(answers) {
                let _ = answer.send(result);
            }
        }
    }

    fn take_heartbeats(&self) -> (Vec<Heartbeat>, Vec<Request>, bool) {
        let stands_by = self.taken.lock().stands_by;
        let (mut waiting, confirmations) =
            (self.heartbeat_queue.waiting.lock(), self.confirmations.lock());
        let mut due = Vec::new();
        waiting.heard.retain(|(since, route, heartbeat)| {
            let is_anothers = *route == Route::Relay || *route == Route::Bus && stands_by;
            if is_anothers && confirmations.has_heartbeat(heartbeat, *since) {
                return false;
            }
            let waits = is_anothers && since.elapsed() < WAIT;
            due.extend((!waits).then(|| heartbeat.clone()));
            waits
        });
        waiting.asked_at.swap(0, 1);
        waiting.runs = waiting.heard.iter().map(|(.., it)| it.runs.len()).sum();
        (due, std::mem::take(&mut waiting.asked), std::mem::take(&mut waiting.has_refused))
    }
}
