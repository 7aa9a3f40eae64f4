//! Reading and writing the archives in which folders come and go. All of it blocks.

use std::io::{self, Read, Seek, Write};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::EntryType;
use zip::write::SimpleFileOptions;

use super::Fault;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGz,
}

pub(crate) const FORMATS: &str = "zip, tar, tar.gz or tgz";

/// A file to write, with the time of its deploy in seconds.
pub(crate) struct Entry<'a> {
    pub(crate) path: &'a str,
    pub(crate) size: u64,
    pub(crate) modified: i64,
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> Fault {
    Fault::Invalid(format!("the archive cannot be read: {error}"))
}

fn not_a_file(name: &str) -> Fault {
    Fault::Invalid(format!(
        "{name:?} in the archive is a link or a device; only files can be published"
    ))
}

type EachFile<'a> = &'a mut dyn FnMut(&str, &mut dyn Read) -> Result<(), Fault>;

impl Format {
    /// By the end of a file's name.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let all = [
            (".zip", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGz),
            (".tgz", Self::TarGz),
        ];
        let name = name.to_ascii_lowercase();
        all.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, format)| format)
    }

    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Zip => "application/zip",
            Self::Tar => "application/x-tar",
            Self::TarGz => "application/gzip",
        }
    }

    pub(super) fn read(self, archive: impl Read + Seek, each: EachFile<'_>) -> Result<(), Fault> {
        match self {
            Self::Zip => read_zip(archive, each),
            Self::Tar => read_tar(archive, each),
            Self::TarGz => read_tar(MultiGzDecoder::new(archive), each),
        }
    }

    pub(crate) fn write<'a, R: Read>(
        self,
        files: impl Iterator<Item = io::Result<(Entry<'a>, R)>>,
        to: impl Write,
    ) -> io::Result<()> {
        match self {
            Self::Zip => write_zip(files, to),
            Self::Tar => write_tar(files, to)?.flush(),
            Self::TarGz => {
                write_tar(files, GzEncoder::new(to, Compression::fast()))?.finish()?.flush()
            }
        }
    }
}

fn read_zip(archive: impl Read + Seek, each: EachFile<'_>) -> Result<(), Fault> {
    let mut archive = zip::ZipArchive::new(archive).map_err(unreadable)?;
    if archive.has_duplicate_names() {
        return Err(Fault::Invalid("the archive has a name twice".into()));
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(unreadable)?;
        let name = entry.name().map_err(unreadable)?.into_owned();
        if entry.is_symlink() {
            return Err(not_a_file(&name));
        } else if !entry.is_dir() {
            each(&name, &mut entry)?;
        }
    }
    Ok(())
}

fn read_tar(archive: impl Read, each: EachFile<'_>) -> Result<(), Fault> {
    /// The library holds a long name in memory whole, so what lies between files is limited.
    const MOST_BETWEEN_FILES: u64 = 16 << 20;
    struct Limited<'a, R>(R, &'a std::cell::Cell<u64>);
    impl<R: Read> Read for Limited<'_, R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.0.read(buffer)?;
            let left = self.1.get().checked_sub(count as u64);
            self.1.set(left.ok_or_else(|| io::Error::other("its headers are too long"))?);
            Ok(count)
        }
    }
    let allowance = std::cell::Cell::new(MOST_BETWEEN_FILES);
    let mut archive = tar::Archive::new(Limited(archive, &allowance));
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        let name = String::from_utf8(entry.path_bytes().into_owned())
            .map_err(|_| unreadable("a name is not UTF-8"))?;
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                allowance.set(entry.size().saturating_add(MOST_BETWEEN_FILES));
                each(&name, &mut entry)?;
                allowance.set(MOST_BETWEEN_FILES);
            }
            EntryType::Directory | EntryType::XGlobalHeader => {}
            _ => return Err(not_a_file(&name)),
        }
    }
    // The library stops at the first empty block, and also where an archive is cut between files.
    match io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(unreadable)? {
        0 => Err(unreadable("it is cut short")),
        _ => Ok(()),
    }
}

fn write_zip<'a, R: Read>(
    files: impl Iterator<Item = io::Result<(Entry<'a>, R)>>,
    to: impl Write,
) -> io::Result<()> {
    let mut zip = zip::ZipWriter::new_stream(to);
    for file in files {
        let (entry, mut bytes) = file?;
        let options = SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Deflated)
            .compression_level(Some(1))
            .last_modified_time(zip_time(entry.modified).unwrap_or_default())
            // Deflating can make a file a little larger.
            .large_file(entry.size > u64::from(u32::MAX / 2));
        zip.start_file(entry.path, options)?;
        io::copy(&mut bytes, &mut zip)?;
    }
    zip.finish()?.flush()
}

fn zip_time(seconds: i64) -> Option<zip::DateTime> {
    let at = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds).ok()?);
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(at.year().unsigned_abs(), month, day, hour, minute, second)
        .ok()
}

fn write_tar<'a, R: Read, W: Write>(
    files: impl Iterator<Item = io::Result<(Entry<'a>, R)>>,
    to: W,
) -> io::Result<W> {
    let mut tar = tar::Builder::new(to);
    for file in files {
        let ((entry, bytes), mut header) = (file?, tar::Header::new_gnu());
        header.set_size(entry.size);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(entry.modified.unsigned_abs());
        tar.append_data(&mut header, entry.path, bytes)?;
    }
    tar.into_inner()
}
