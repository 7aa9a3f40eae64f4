//! Bytes on their way in, hashed as they come. All but small files wait in the folder `incoming`,
//! where a lock on a file shows that it is in use.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tempfile::TempPath;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{BlobError, Blobs};
use crate::event::Checksums;
use crate::replica::File;

const CHUNK_BYTES: usize = 512 << 10;

pub(crate) struct Staged {
    pub(crate) file: File,
    pub(super) whole: Whole,
}

pub(crate) trait Contents: Read + Seek {}

impl<T: Read + Seek> Contents for T {}

impl Staged {
    /// For bytes that are to be read and not kept. It blocks.
    pub(crate) fn read<T>(self, read: impl FnOnce(&mut dyn Contents) -> T) -> Result<T, BlobError> {
        match self.whole {
            Whole::InMemory(bytes) => Ok(read(&mut io::Cursor::new(bytes))),
            Whole::OnDisk(mut file, _place) => {
                file.rewind().map_err(BlobError::of)?;
                Ok(read(&mut io::BufReader::new(file)))
            }
        }
    }
}

pub(super) enum Whole {
    InMemory(Bytes),
    OnDisk(std::fs::File, TempPath),
}

/// Dropping it removes an upload's file, and leaves a transfer's to be resumed.
pub(crate) struct Staging {
    buffer: BytesMut,
    size: u64,
    /// Each works on one chunk while the next is received.
    writer: Worker<Writer>,
    /// A transfer needs only its SHA-256.
    other_digests: Option<Worker<(Sha1, Md5)>>,
}

struct Writer {
    sha256: Sha256,
    place: PathBuf,
    is_resumable: bool,
    open: Option<(std::fs::File, TempPath)>,
}

enum Worker<T> {
    Idle(T),
    Busy(JoinHandle<io::Result<T>>),
}

impl<T: Send + 'static> Worker<T> {
    async fn done(self) -> Result<T, BlobError> {
        match self {
            Self::Idle(state) => Ok(state),
            Self::Busy(work) => work.await.map_err(BlobError::of)?.map_err(BlobError::of),
        }
    }

    async fn then(
        self,
        work: impl FnOnce(&mut T) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, BlobError> {
        let mut state = self.done().await?;
        Ok(Self::Busy(spawn_blocking(move || work(&mut state).map(|()| state))))
    }
}

impl Writer {
    fn file(&mut self) -> io::Result<&mut std::fs::File> {
        let open = match self.open.take() {
            Some(open) => open,
            None => {
                let file = std::fs::File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(&self.place)?;
                file.try_lock()?;
                let mut place = TempPath::try_from_path(&self.place)?;
                place.disable_cleanup(self.is_resumable);
                (file, place)
            }
        };
        Ok(&mut self.open.insert(open).0)
    }

    fn write(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.sha256.update(chunk);
        let written = self.file()?.write_all(chunk);
        // A part that has filled the disk must not keep it full.
        if let (Err(_), Some((_, place))) = (&written, &mut self.open) {
            place.disable_cleanup(false);
        }
        written
    }

    /// Hashes what an earlier transfer has left, and returns its size.
    fn resume(&mut self) -> io::Result<u64> {
        let (mut buffer, mut size) = (vec![0; CHUNK_BYTES], 0);
        while self.place.exists()
            && let count @ 1.. = self.file()?.read(&mut buffer)?
        {
            self.sha256.update(&buffer[..count]);
            size += count as u64;
        }
        Ok(size)
    }
}

impl Blobs {
    fn writer(&self, name: &str, is_resumable: bool) -> Writer {
        Writer { sha256: Sha256::new(), place: self.incoming.join(name), is_resumable, open: None }
    }

    pub(crate) fn begin_upload(&self) -> Staging {
        let writer =
            Worker::Idle(self.writer(&format!("upload-{}", uuid::Uuid::new_v4().simple()), false));
        Staging {
            buffer: BytesMut::new(),
            size: 0,
            writer,
            other_digests: Some(Worker::Idle(Default::default())),
        }
    }

    /// Goes on from what an earlier transfer of this name has left.
    pub(crate) async fn begin_transfer(
        &self,
        name: &str,
        expected_size: u64,
    ) -> Result<Staging, BlobError> {
        let mut writer = self.writer(name, true);
        let (size, writer) = match expected_size < CHUNK_BYTES as u64 {
            true => (0, writer),
            false => {
                Worker::Busy(spawn_blocking(move || Ok((writer.resume()?, writer)))).done().await?
            }
        };
        Ok(Staging {
            buffer: BytesMut::new(),
            size,
            writer: Worker::Idle(writer),
            other_digests: None,
        })
    }

    /// Removes the files that nobody has used for this long, such as those of a hub that was killed.
    pub(crate) async fn clear_abandoned(&self, age: Duration) {
        let incoming = self.incoming.clone();
        let clear = move |path: &Path| {
            let file = std::fs::File::open(path)?;
            if file.metadata()?.modified()?.elapsed().is_ok_and(|idle| idle > age) {
                file.try_lock()?;
                std::fs::remove_file(path)?;
            }
            io::Result::Ok(())
        };
        let all = move || {
            std::fs::read_dir(incoming)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|it| drop(clear(&it.path())))
        };
        let _ = spawn_blocking(all).await;
    }
}

impl Staging {
    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) async fn add(mut self, bytes: &[u8]) -> Result<Self, BlobError> {
        self.buffer.extend_from_slice(bytes);
        self.size += bytes.len() as u64;
        if self.buffer.len() < CHUNK_BYTES { Ok(self) } else { self.spill().await }
    }

    async fn spill(mut self) -> Result<Self, BlobError> {
        let chunk =
            std::mem::replace(&mut self.buffer, BytesMut::with_capacity(CHUNK_BYTES * 2)).freeze();
        if let Some(digests) = self.other_digests.take() {
            let chunk = chunk.clone();
            let update = move |(sha1, md5): &mut (Sha1, Md5)| {
                sha1.update(&chunk);
                md5.update(&chunk);
                Ok(())
            };
            self.other_digests = Some(digests.then(update).await?);
        }
        self.writer = self.writer.then(move |writer| writer.write(&chunk)).await?;
        Ok(self)
    }

    /// Lets go of a transfer's file, so that the next try can lock it.
    pub(crate) async fn suspend(self) {
        let _ = self.writer.done().await;
    }

    pub(crate) async fn finish(mut self) -> Result<Staged, BlobError> {
        if self.size > self.buffer.len() as u64 {
            self = self.spill().await?;
        }
        let (rest, Writer { sha256, open, .. }) = (self.buffer.freeze(), self.writer.done().await?);
        let mut checksums = Checksums {
            sha256: hex::encode(sha256.chain_update(&rest).finalize()),
            ..Checksums::default()
        };
        if let Some(digests) = self.other_digests {
            let (sha1, md5) = digests.done().await?;
            checksums.sha1 = hex::encode(sha1.chain_update(&rest).finalize());
            checksums.md5 = hex::encode(md5.chain_update(&rest).finalize());
        }
        let whole = open.map_or(Whole::InMemory(rest), |(file, mut place)| {
            place.disable_cleanup(false);
            Whole::OnDisk(file, place)
        });
        Ok(Staged { file: File { checksums, size: self.size }, whole })
    }
}
