//! Disk space that SQLite's record keeps back, since even deleting needs some.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::StoreError;

const RESERVE_BYTES: usize = 8 << 20;

/// A file that is deleted when the disk is full. Until it can be made again, the room that it
/// leaves is for deleting, and events are refused.
pub(super) struct Reserve {
    path: PathBuf,
    is_given_up: AtomicBool,
}

impl Reserve {
    pub(super) fn beside(database: &Path) -> Self {
        let mut path = database.as_os_str().to_owned();
        path.push("-reserve");
        Self { path: path.into(), is_given_up: AtomicBool::new(false) }
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.is_given_up.load(Relaxed)
    }

    pub(super) async fn give_up(&self) {
        self.is_given_up.store(true, Relaxed);
        let _ = tokio::fs::remove_file(&self.path).await;
    }

    pub(super) async fn set_aside(&self) -> Result<(), StoreError> {
        let size = tokio::fs::metadata(&self.path).await.map_or(0, |file| file.len());
        if size != RESERVE_BYTES as u64
            && let Err(error) = tokio::fs::write(&self.path, vec![0xff; RESERVE_BYTES]).await
            && error.kind() == std::io::ErrorKind::StorageFull
        {
            self.give_up().await;
            return Err(StoreError::Full("the disk is full".into()));
        }
        self.is_given_up.store(false, Relaxed);
        Ok(())
    }
}
