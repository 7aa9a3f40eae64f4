//! Group commit: what arrives during one transaction goes together in the next.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

const MOST: usize = 256;

/// Each job is a request that waits, so the limit on connections bounds them.
pub(crate) struct Batcher<Job, Answer>(Arc<Shared<Job, Answer>>);

struct Shared<Job, Answer> {
    waiting: Mutex<Vec<(Job, oneshot::Sender<Answer>)>>,
    turn: tokio::sync::Mutex<()>,
}

impl<Job, Answer> Default for Batcher<Job, Answer> {
    fn default() -> Self {
        Self(Arc::new(Shared { waiting: Mutex::default(), turn: Default::default() }))
    }
}

impl<Job: Send + 'static, Answer: Send + 'static> Batcher<Job, Answer> {
    /// `work` gives an answer for each job. It is done even if the caller leaves.
    pub(crate) async fn submit<F>(
        &self,
        job: Job,
        work: impl FnOnce(Vec<Job>) -> F + Send + 'static,
    ) -> Option<Answer>
    where
        F: Future<Output = Vec<Answer>> + Send,
    {
        let ((answer, answered), shared) = (oneshot::channel(), self.0.clone());
        shared.waiting.lock().push((job, answer));
        tokio::spawn(async move {
            let _turn = shared.turn.lock().await;
            let (jobs, callers): (Vec<_>, Vec<_>) = {
                let mut waiting = shared.waiting.lock();
                let count = waiting.len().min(MOST);
                waiting.drain(..count).unzip()
            };
            if !jobs.is_empty() {
                for (answer, caller) in work(jobs).await.into_iter().zip(callers) {
                    let _ = caller.send(answer);
                }
            }
        });
        answered.await.ok()
    }
}
