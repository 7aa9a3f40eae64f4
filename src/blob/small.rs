//! Small objects on the local disk. Making each durable would cost far more than writing it, so
//! those that come together share one flush.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tokio::task::spawn_blocking;

use super::BlobError;
use crate::queue::batcher::Batcher;

/// Flushing the whole file system also waits for others' writes, which a few files do not repay.
#[cfg(target_os = "linux")]
const FLUSHED_TOGETHER_FROM: usize = 4;

pub(super) struct Writer {
    root: PathBuf,
    writes: Batcher<(PathBuf, Bytes), Result<(), BlobError>>,
}

impl Writer {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, writes: Batcher::default() }
    }

    pub(super) async fn read(&self, name: &str) -> Option<Bytes> {
        tokio::fs::read(self.root.join(name)).await.ok().map(Into::into)
    }

    /// Nothing names the object until this returns, so a crash can leave only a stray.
    pub(super) async fn write(&self, name: &str, bytes: Bytes) -> Result<(), BlobError> {
        let root = self.root.clone();
        let work = |files: Vec<(PathBuf, Bytes)>| async move {
            let count = files.len();
            let written = spawn_blocking(move || {
                let written = write_all(&root, &files);
                if written.is_err() {
                    files.iter().for_each(|(path, _)| drop(std::fs::remove_file(path)));
                }
                written.map_err(BlobError::of)
            });
            vec![written.await.map_err(BlobError::of).flatten(); count]
        };
        let stopping = || BlobError::Unavailable("the hub is stopping".into());
        self.writes.submit((self.root.join(name), bytes), work).await.ok_or_else(stopping)?
    }
}

/// Also returns whether its folder had to be made.
fn create(path: &Path, bytes: &[u8]) -> io::Result<(File, bool)> {
    let (mut file, is_folder_new) = match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            (File::create_new(path)?, true)
        }
        file => (file?, false),
    };
    file.write_all(bytes).map(|()| (file, is_folder_new))
}

fn write_all(root: &Path, files: &[(PathBuf, Bytes)]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if files.len() >= FLUSHED_TOGETHER_FROM {
        // Opened first, since `syncfs` reports only the errors that come after that.
        let file_system = File::open(root)?;
        files.iter().try_for_each(|(path, bytes)| create(path, bytes).map(drop))?;
        return Ok(rustix::fs::syncfs(file_system)?);
    }
    for (path, bytes) in files {
        let (file, is_folder_new) = create(path, bytes)?;
        file.sync_all()?;
        let folders = path.ancestors().skip(1).take_while(|it| it.starts_with(root) && cfg!(unix));
        for folder in folders.take(if is_folder_new { usize::MAX } else { 1 }) {
            File::open(folder)?.sync_all()?;
        }
    }
    Ok(())
}
