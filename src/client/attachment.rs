//! Uploading a run's file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Notify;
use tokio_util::io::ReaderStream;

use super::{Client, ClientError, http};
use crate::event::ATTACHED_TO;

/// An upload has no deadline, but must not stand still for longer than this.
const STALL: Duration = Duration::from_secs(30);
/// The hub may pass the whole file on to its store before it answers, at this many bytes a second.
const SLOWEST_STORE: u64 = 4 << 20;

impl Client {
    /// Of a folder, it uploads every file below `path`.
    pub(crate) async fn attach(
        &self,
        run: &str,
        source: &Path,
        repo: &str,
        path: &str,
    ) -> Result<(), ClientError> {
        if !tokio::fs::metadata(source).await.is_ok_and(|it| it.is_dir()) {
            return self.attach_file(run, source, repo, path).await;
        }
        let folder = source.to_owned();
        let files = tokio::task::spawn_blocking(move || files_in(&folder)).await;
        for (file, name) in files.map_err(|error| ClientError::local(error.to_string()))?? {
            let path = [path.trim_end_matches('/'), &name].join("/");
            self.attach_file(run, &file, repo, path.trim_start_matches('/')).await?;
        }
        Ok(())
    }

    async fn attach_file(
        &self,
        run: &str,
        file: &Path,
        repo: &str,
        path: &str,
    ) -> Result<(), ClientError> {
        let unreadable =
            |error| ClientError::local(format!("cannot read {}: {error}", file.display()));
        let content = tokio::fs::File::open(file).await.map_err(unreadable)?;
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        if path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Err(ClientError::local(format!(
                "{path:?} is not a file's path in a repository"
            )));
        }
        let parts: Vec<_> = [repo].into_iter().chain(path.split('/')).map(encoded).collect();
        let mut url = http::below(&self.base, ["artifactory"]);
        url.set_path(&format!("{}/{};{ATTACHED_TO}={}", url.path(), parts.join("/"), encoded(run)));
        let size = content.metadata().await.map_err(unreadable)?.len();
        let (patience, moved) =
            (STALL + Duration::from_secs(size / SLOWEST_STORE), Arc::new(Notify::new()));
        let chunks = ReaderStream::with_capacity(content, 1 << 18).inspect({
            let moved = moved.clone();
            move |_| moved.notify_one()
        });
        let request = self.http.put(url).body(reqwest::Body::wrap_stream(chunks));
        let stalled =
            async { while tokio::time::timeout(patience, moved.notified()).await.is_ok() {} };
        tokio::select! {
            answer = self.answer::<serde::de::IgnoredAny>(request) => answer.map(drop),
            () = stalled => Err(self.unreachable(format!("the upload stood still for {patience:?}"))),
        }
    }
}

/// Each file with its name below the folder. Links are left out, since they may lead anywhere.
fn files_in(folder: &Path) -> Result<Vec<(PathBuf, String)>, ClientError> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry =
            entry.map_err(|error| ClientError::local(format!("cannot read it: {error}")))?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
            let odd = || {
                ClientError::local(format!("the name of {} is not UTF-8", entry.path().display()))
            };
            files.push((
                entry.path().into(),
                name.ok_or_else(odd)?.replace(std::path::MAIN_SEPARATOR, "/"),
            ));
        }
    }
    Ok(files)
}
