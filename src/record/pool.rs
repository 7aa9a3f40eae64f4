//! Connections that are kept for reuse. The library's own pool pings them with no deadline, and
//! so hangs for good on a server that has gone silent.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::connection::Connection;
use super::session::{Server, Session};
use super::{Call, StoreError};

#[derive(Clone)]
pub(super) struct Pool(Arc<Shared>);

struct Shared {
    server: Arc<Server>,
    idle: Mutex<Vec<Session>>,
    turns: Arc<Semaphore>,
    patience: Duration,
}

impl Pool {
    /// Callers are served in order, and each waits for `patience` at most.
    pub(super) fn new(server: Arc<Server>, size: usize, patience: Duration) -> Self {
        let turns = Arc::new(Semaphore::new(size));
        Self(Arc::new(Shared { server, idle: Mutex::default(), turns, patience }))
    }

    pub(super) fn server(&self) -> &Server {
        &self.0.server
    }

    pub(super) fn acquire(&self) -> Call<'_, Connection> {
        Box::pin(async move {
            let turn = tokio::time::timeout(self.0.patience, self.0.turns.clone().acquire_owned());
            let turn = match turn.await {
                Ok(Ok(turn)) => turn,
                Ok(Err(_)) => return Err(StoreError::Unavailable("the record is closed".into())),
                Err(_) => {
                    return Err(StoreError::Unavailable("its connections are all busy".into()));
                }
            };
            let idle = self.0.idle.lock().pop();
            let is_reused = idle.is_some();
            let session = match idle {
                Some(session) => session,
                None => self.server().connect().await?,
            };
            Ok(Connection::new(session, is_reused, self.clone(), turn))
        })
    }

    pub(super) fn give_back(&self, session: Session) {
        if !self.0.turns.is_closed() {
            self.0.idle.lock().push(session);
        }
    }

    /// What broke one connection has probably broken the others.
    pub(super) fn discard_idle(&self) {
        self.0.idle.lock().clear();
    }

    pub(super) async fn close(&self) {
        self.0.turns.close();
        let idle = std::mem::take(&mut *self.0.idle.lock());
        for session in idle {
            session.close().await;
        }
    }
}
