//! The wrapped command's process: its start and its end.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::StreamExt;
use rustix::process::{Pid, Signal};
use tokio::process::ChildStdout;
use tokio_util::sync::CancellationToken;

use super::output::{go_to_one_file, relay};
use super::output_log::OutputLog;
use super::signals::{self, FORWARDED, Target, is_in_foreground};
use crate::{Failure, LogLevel, Run};

pub(super) struct Command<'a> {
    pub(super) words: &'a [OsString],
    pub(super) report: PathBuf,
    pub(super) kill_after: Duration,
    /// The run's, as JSON.
    pub(super) tags: String,
    pub(super) output_log: &'a OutputLog,
}

impl Command<'_> {
    /// Returns the status to exit with, as a shell would give it.
    pub(super) async fn execute(self, run: &Run) -> (u8, Result<(), Failure>) {
        match self.wait(run).await {
            Ok(status) => match (status.code(), status.signal().unwrap_or_default()) {
                (Some(0), _) => (0, run.check_cancelled()),
                (Some(code), _) => (
                    code as u8,
                    Err(Failure::named(
                        "ExitStatus",
                        format!(
                            "The command exited with status {code}.{}",
                            self.output_log.last_errors()
                        ),
                    )),
                ),
                (None, signal) => (
                    128 + signal as u8,
                    Err(Failure::named(
                        "Signal",
                        format!(
                            "The command was ended by signal {signal}.{}",
                            self.output_log.last_errors()
                        ),
                    )),
                ),
            },
            Err(error) => {
                let reason = format!("cannot run {}: {error}", self.words[0].display());
                crate::cli::terminal::remark(&reason);
                (
                    if error.kind() == ErrorKind::NotFound { 127 } else { 126 },
                    Err(Failure::named("NotStarted", reason)),
                )
            }
        }
    }

    async fn wait(&self, run: &Run) -> std::io::Result<ExitStatus> {
        let (mut signals, has_own_group) = (signals::listen(&FORWARDED)?, !is_in_foreground());
        let mut command = tokio::process::Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .env(super::RUN_ID, run.id())
            .env(super::RUN_TAGS, &self.tags)
            .env("TRACKSIDE_REPORT", &self.report);
        // Python holds back what it prints to a pipe, as it would not on a terminal.
        if std::env::var_os("PYTHONUNBUFFERED").is_none() {
            command.env("PYTHONUNBUFFERED", "1");
        }
        if has_own_group {
            command.process_group(0);
        }
        let (output, writer) = std::io::pipe()?;
        let errors = if go_to_one_file() { writer.try_clone()?.into() } else { Stdio::piped() };
        let mut child = command.stdout(writer).stderr(errors).spawn()?;
        // It holds the pipe open.
        drop(command);
        let output = ChildStdout::from_std(OwnedFd::from(output).into()).ok();
        let process =
            child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(ErrorKind::Other)?;
        let (target, exited) = (Target { process, has_own_group }, CancellationToken::new());

        let stdout = relay(output, tokio::io::stdout(), self.output_log, LogLevel::Info, &exited);
        let stderr = relay(
            child.stderr.take(),
            tokio::io::stderr(),
            self.output_log,
            LogLevel::Warn,
            &exited,
        );
        let exit = async {
            loop {
                tokio::select! {
                    status = child.wait() => break (status, exited.cancel()).0,
                    Some(signal) = signals.next() => target.forward(signal),
                }
            }
        };
        tokio::join!(exit, stdout, stderr, self.end_if_cancelled(run, target, &exited)).0
    }

    async fn end_if_cancelled(&self, run: &Run, target: Target, exited: &CancellationToken) {
        if exited.run_until_cancelled(run.cancelled()).await.is_none() {
            return;
        }
        let family = tokio::task::block_in_place(|| target.family());
        family.send(Signal::TERM);
        let all_gone = async {
            exited.cancelled().await;
            while family.is_alive() {
                tokio::time::sleep(super::POLL).await;
            }
        };
        if tokio::time::timeout(self.kill_after, all_gone).await.is_err() {
            family.send(Signal::KILL);
        }
    }
}
