//! The demo's trains. Their work is real, and paced so that a person can watch it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::event::ATTACHED_TO;
use crate::repository::files::Target;
use crate::repository::{Fault, Repositories};
use crate::{Failure, LogLevel, Manifest, Retry, Run, Worker};

const MOST_FILES: usize = 40;
const MOST_FILE_BYTES: u64 = 4 << 20;
const PACE: Duration = Duration::from_millis(150);

pub(super) fn manifests() -> [Manifest; 4] {
    [
        Manifest::new("HashFolder")
            .description("Lists the SHA-256 of a folder's files.")
            .schedule("@every 4s"),
        Manifest::new("CompressFolder")
            .description("Measures how well a folder's files compress.")
            .schedule("@every 7s"),
        Manifest::new("ParseJson")
            .description("Reads a file as JSON, which most are not.")
            .schedule("@every 15s")
            .max_retries(1),
        Manifest::new("AnswerQuestion")
            .description("Says, a word at a time, how many lines each file has.")
            .schedule("@every 20s"),
    ]
}

pub(super) struct Samples {
    pub(super) worker: Worker,
    pub(super) folder: PathBuf,
    pub(super) repositories: Arc<Repositories>,
}

impl Samples {
    pub(super) async fn run_for_ever(&self) {
        let plan = |train| {
            let tenant = fastrand::choice(["north", "south", "west"]).unwrap_or_default();
            let id = format!("{tenant}-{}", fastrand::u32(100_000..1_000_000));
            self.worker
                .train(train)
                .id(id)
                .tag("tenant", tenant)
                .input(&json!({ "folder": self.folder.to_string_lossy() }))
        };
        let once_more = Retry::times(1);
        tokio::join!(
            every(4, || plan("HashFolder").run(|run| self.hash_folder(run))),
            every(7, || plan("CompressFolder").run(|run| self.compress_folder(run))),
            every(15, || plan("ParseJson").run_with_retry(once_more, |run| self.parse_json(run))),
            every(20, || plan("AnswerQuestion").run(|run| self.answer_question(run))),
        );
    }

    async fn list(&self, run: &Run) -> Result<Vec<PathBuf>, Failure> {
        let folder = self.folder.clone();
        let files = run
            .junction("List files", async { spawn_blocking(move || some_files(&folder)).await? })
            .await?;
        run.log(LogLevel::Info, format!("Chose {} files.", files.len()));
        Ok(files)
    }

    async fn answer_question(&self, run: Run) -> Result<Value, Failure> {
        let (files, answer) = (self.list(&run).await?, run.stream("answer"));
        let say = async {
            for file in files.iter().take(MOST_FILES / 3) {
                let lines = memchr::memchr_iter(b'\n', &tokio::fs::read(file).await?).count();
                for word in format!("{} has {lines} lines.\n", file.display()).split_inclusive(' ')
                {
                    run.check_cancelled()?;
                    answer.write(word).await?;
                    tokio::time::sleep(PACE).await;
                }
            }
            Ok::<_, Failure>(())
        };
        run.junction("Answer", say).await.map(|()| json!({ "stream": "answer" }))
    }

    async fn hash_folder(&self, run: Run) -> Result<Value, Failure> {
        let files = self.list(&run).await?;
        let sums = run
            .junction("Hash", each(&run, &files, |bytes| Ok(hex::encode(Sha256::digest(bytes)))))
            .await?;
        let list: String = sums
            .iter()
            .zip(&files)
            .map(|(sum, file)| format!("{sum}  {}\n", file.display()))
            .collect();
        run.junction("Attach", self.attach(&run, list.as_bytes())).await?;
        Ok(json!({ "files": files.len(), "sha256": hex::encode(Sha256::digest(list)) }))
    }

    /// Straight to the hub, which may want a token from anyone who comes over HTTP.
    async fn attach(&self, run: &Run, content: &[u8]) -> Result<(), Fault> {
        let staged = self.repositories.blobs.begin_upload().add(content).await?.finish().await?;
        let path =
            format!("{}/{}.sha256", run.id().split('-').next().unwrap_or_default(), run.id())
                .into();
        let properties = [(ATTACHED_TO.into(), vec![run.id().into()])].into();
        let target = Target {
            key: super::REPOSITORY.into(),
            path,
            properties,
            by: Some("demo".into()),
            ..Target::default()
        };
        self.repositories.deploy(target, staged).await.map(drop)
    }

    async fn compress_folder(&self, run: Run) -> Result<Value, Failure> {
        let files = self.list(&run).await?;
        let (mut before, mut after) = (0, 0);
        for (index, part) in files.chunks(MOST_FILES / 3 + 1).enumerate() {
            let compress =
                |child: Run| async move { child.junction("Gzip", each(&child, part, gzip)).await };
            let sizes = run
                .junction(format!("Part {}", index + 1), run.child("CompressPart").run(compress))
                .await?;
            (before, after) =
                sizes.iter().fold((before, after), |sum, size| (sum.0 + size.0, sum.1 + size.1));
            run.progress(index as u64 + 1, files.len().div_ceil(MOST_FILES / 3 + 1) as u64);
        }
        Ok(json!({ "bytes": before, "compressedBytes": after }))
    }

    async fn parse_json(&self, run: Run) -> Result<Value, Failure> {
        let file =
            fastrand::choice(self.list(&run).await?).ok_or("the folder has no file to read")?;
        run.log(LogLevel::Info, format!("Reading {}.", file.display()));
        let bytes = run.junction("Read", tokio::fs::read(&file)).await?;
        let value: Value = run.junction("Parse", async { serde_json::from_slice(&bytes) }).await?;
        Ok(json!({ "members": value.as_object().map(|members| members.len()) }))
    }
}

async fn every<F: Future>(seconds: u64, run: impl Fn() -> F) {
    loop {
        tokio::join!(run(), tokio::time::sleep(Duration::from_secs(seconds)));
    }
}

async fn each<T: Send + 'static>(
    run: &Run,
    files: &[PathBuf],
    work: fn(&[u8]) -> std::io::Result<T>,
) -> Result<Vec<T>, Failure> {
    let mut results = Vec::new();
    for file in files {
        run.check_cancelled()?;
        let (path, name) = (file.clone(), file.file_name().unwrap_or_default().to_string_lossy());
        results.push(spawn_blocking(move || work(&std::fs::read(path)?)).await??);
        run.log(LogLevel::Debug, format!("Done with {name}."));
        run.progress_with_message(results.len() as u64, files.len() as u64, name);
        tokio::time::sleep(PACE).await;
    }
    Ok(results)
}

fn gzip(bytes: &[u8]) -> std::io::Result<(usize, usize)> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok((bytes.len(), encoder.finish()?.len()))
}

/// A random few of the files near the top of the folder. Hidden ones and build products are left out.
fn some_files(top: &Path) -> std::io::Result<Vec<PathBuf>> {
    let (mut folders, mut files) = (std::collections::VecDeque::from([top.to_owned()]), Vec::new());
    std::fs::read_dir(top)?;
    for _ in 0..50 {
        let entries =
            folders.pop_front().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        for entry in entries.take(200) {
            let name = entry.file_name().to_string_lossy().into_owned();
            match entry.metadata() {
                _ if name.starts_with('.')
                    || ["target", "node_modules", "trackside-data"].contains(&&*name) => {}
                Ok(found) if found.is_dir() => folders.push_back(entry.path()),
                Ok(found) if found.is_file() && found.len() <= MOST_FILE_BYTES => {
                    files.push(entry.path())
                }
                _ => {}
            }
        }
    }
    fastrand::shuffle(&mut files);
    files.truncate(fastrand::usize(MOST_FILES / 3..=MOST_FILES));
    Ok(files)
}
