//! Disk space that SQLite's record keeps back, since even deleting needs some.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

use super::StoreError;

const USUAL_BYTES: u64 = 32 << 20;
const PAGE_BYTES: u64 = 4096;

/// A file that is deleted when the disk is full. Until it can be made again, the room that it
/// leaves is for deleting, and events are refused.
pub(super) struct Reserve {
    path: PathBuf,
    bytes: u64,
    is_given_up: AtomicBool,
}

fn disk_of(file: &Path) -> Option<rustix::fs::StatVfs> {
    statvfs(std::path::absolute(file).ok()?.parent()?).ok()
}

impl Reserve {
    pub(super) fn beside(database: &Path) -> Self {
        let mut path = database.as_os_str().to_owned();
        path.push("-reserve");
        let disk =
            disk_of(database).map(|disk| disk.f_blocks * disk.f_frsize).filter(|size| *size > 0);
        let bytes = disk.map_or(USUAL_BYTES, |size| USUAL_BYTES.min(size / 4));
        Self { path: path.into(), bytes, is_given_up: AtomicBool::new(false) }
    }

    /// How long the write-ahead log may grow. It shrinks only once the database has had room for
    /// all of it, so the reserve must be able to give that.
    pub(super) fn log_pages(&self) -> u64 {
        self.bytes / 2 / PAGE_BYTES
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.is_given_up.load(Relaxed)
    }

    pub(super) async fn give_up(&self) {
        self.is_given_up.store(true, Relaxed);
        let _ = tokio::fs::remove_file(&self.path).await;
    }

    pub(super) async fn set_aside(&self) -> Result<(), StoreError> {
        let (path, bytes) = (self.path.clone(), self.bytes);
        let made = tokio::task::spawn_blocking(move || allocate(&path, bytes)).await;
        // A file system that cannot set room aside is used without a reserve.
        if made.is_ok_and(|made| made.is_err_and(|error| error.kind() == ErrorKind::StorageFull)) {
            self.give_up().await;
            return Err(StoreError::Full("the disk is full".into()));
        }
        self.is_given_up.store(false, Relaxed);
        Ok(())
    }
}

fn allocate(path: &Path, bytes: u64) -> std::io::Result<()> {
    if std::fs::metadata(path).is_ok_and(|file| file.len() == bytes) {
        return Ok(());
    }
    // With nothing to spare, the next commit would only give it up again.
    if disk_of(path)
        .is_some_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < bytes + bytes / 2)
    {
        return Err(ErrorKind::StorageFull.into());
    }
    Ok(fallocate(std::fs::File::create(path)?, FallocateFlags::empty(), 0, bytes)?)
}
