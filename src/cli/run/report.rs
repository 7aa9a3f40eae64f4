//! The file in which a command reports its steps, its progress and its result.

use std::path::PathBuf;

use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, BufReader};
use tokio::sync::oneshot;

use crate::cli::terminal::remark;
use crate::event::Json;
use crate::{Failure, LogLevel, Run};

/// Above the limit on an output, so that a larger result gets the usual marker.
const MOST_LINE_BYTES: u64 = 16 << 20;

type Ending = oneshot::Receiver<Result<(), Failure>>;

pub(super) struct Report {
    file: Option<(NamedTempFile, BufReader<tokio::fs::File>)>,
    line: Vec<u8>,
    result: Option<Json>,
    ended: Option<Result<(), Failure>>,
    was_overwritten: bool,
}

impl Report {
    pub(super) fn create() -> Self {
        let file = NamedTempFile::with_prefix("trackside-report-").and_then(|file| {
            let reader = BufReader::new(file.reopen()?.into());
            Ok((file, reader))
        });
        let file =
            file.inspect_err(|error| remark(format_args!("the command cannot report: {error}")));
        Self {
            file: file.ok(),
            line: Vec::new(),
            result: None,
            ended: None,
            was_overwritten: false,
        }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.file.as_ref().map_or("/dev/null".into(), |(file, _)| file.path().into())
    }

    /// Reports until the command has ended. Each step lasts until the next, or until that end.
    pub(super) async fn follow(
        &mut self,
        run: &Run,
        mut ending: Ending,
    ) -> Result<Option<Json>, Failure> {
        let mut next = self.next_step(run, &mut ending).await;
        while let Some(name) = next? {
            next = match run.is_cancelled() {
                true => self.next_step(run, &mut ending).await,
                false => run.junction(name, self.next_step(run, &mut ending)).await,
            };
        }
        Ok(self.result.take())
    }

    /// `None` once the command has ended well.
    async fn next_step(
        &mut self,
        run: &Run,
        ending: &mut Ending,
    ) -> Result<Option<String>, Failure> {
        loop {
            while let Some(line) = self.next_line().await {
                let line = line.trim_start_matches('\u{feff}').trim();
                let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
                let understood = match (word, rest.trim_start()) {
                    ("", _) => Some(()),
                    ("step", name) if !name.is_empty() => return Ok(Some(name.into())),
                    ("progress", figures) => report_progress(run, figures),
                    ("result", json) => Json::parse(json).ok().map(|json| self.result = Some(json)),
                    _ => None,
                };
                if understood.is_none() {
                    let forms = "step NAME, progress DONE[/TOTAL] [MESSAGE] or result JSON";
                    run.log(
                        LogLevel::Warn,
                        format!("A report must be {forms}, and this is not: {line}"),
                    );
                }
            }
            if let Some(result) = self.ended.take() {
                return result.map(|()| None);
            }
            if let Ok(result) = tokio::time::timeout(super::POLL, &mut *ending).await {
                self.ended = Some(result.unwrap_or(Ok(())));
            }
        }
    }

    async fn next_line(&mut self) -> Option<String> {
        let (_, reader) = self.file.as_mut()?;
        // A `>` in place of `>>` has begun the file again.
        if reader.buffer().is_empty()
            && reader.get_ref().metadata().await.ok()?.len()
                < reader.stream_position().await.ok()?
        {
            if !std::mem::replace(&mut self.was_overwritten, true) {
                remark(
                    "the report file was overwritten, so reports may be lost; add to it with >>",
                );
            }
            reader.rewind().await.ok()?;
        }
        let room = MOST_LINE_BYTES - self.line.len() as u64;
        let count = reader.take(room).read_until(b'\n', &mut self.line).await.ok()?;
        let is_whole = self.line.ends_with(b"\n")
            || count as u64 == room
            || self.ended.is_some() && !self.line.is_empty();
        is_whole.then(|| String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned())
    }
}

fn report_progress(run: &Run, text: &str) -> Option<()> {
    let (figures, message) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let (done, total) = match figures.split_once('/') {
        Some((done, total)) => (done.parse().ok()?, Some(total.parse().ok()?)),
        None => (figures.parse().ok()?, None),
    };
    match message.trim_start() {
        "" => run.progress(done, total),
        message => run.progress_with_message(done, total, message),
    }
    Some(())
}
