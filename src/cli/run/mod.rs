//! `trackside run`. Whatever befalls the reporting, the command runs and its status is passed on.

mod output;
mod process;
mod report;
mod signals;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;

use futures_util::StreamExt;

use super::flags::{ClientFlags, tag};
use super::terminal::remark;
use crate::setting::parse_duration;
use crate::{Client, ClientError, Failure, Run, Worker};

pub(super) const REPORTING: &str = "\
The command can report by adding lines to the file $TRACKSIDE_REPORT:

  echo 'step upload' >> \"$TRACKSIDE_REPORT\"
  echo 'progress 3/10 orders' >> \"$TRACKSIDE_REPORT\"
  echo 'result {\"rows\": 312}' >> \"$TRACKSIDE_REPORT\"

Its run's id is $TRACKSIDE_RUN_ID.";

const POLL: Duration = Duration::from_millis(100);
/// How long the exit waits for a hub that is slow, and for one that is down.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_IF_DOWN: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub(super) struct Flags {
    /// The kind of job
    #[arg(long, value_name = "NAME")]
    train: String,
    /// The run's id [default: a random one]
    #[arg(long)]
    id: Option<String>,
    /// A tag for the run
    #[arg(long, value_name = "K=V", value_parser = tag)]
    tag: Vec<(String, String)>,
    /// Upload this file when the command ends, and list it with the run
    #[arg(long, value_name = "FILE=REPO/PATH", value_parser = attachment)]
    attach: Vec<Attachment>,
    /// How long this process may be silent before the run is failed as WorkerLost
    #[arg(long, default_value = "15s", value_parser = parse_duration)]
    lease: Duration,
    /// How long a cancelled command has between SIGTERM and SIGKILL
    #[arg(long, default_value = "10s", value_parser = parse_duration)]
    kill_after: Duration,
    #[command(flatten)]
    hub: ClientFlags,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone)]
struct Attachment {
    file: PathBuf,
    repo: String,
    path: String,
}

fn attachment(text: &str) -> Result<Attachment, &'static str> {
    let parts = text.split_once('=').and_then(|(file, to)| Some((file, to.split_once('/')?)));
    let (file, (repo, path)) = parts.ok_or("write FILE=REPO/PATH")?;
    Ok(Attachment { file: file.into(), repo: repo.into(), path: path.into() })
}

/// Standard error is the command's, so trouble with the hub gets one line of it at most.
fn warn_once(warning: impl std::fmt::Display) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| remark(warning));
}

pub(super) async fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let client = flags.hub.client()?;
    let program = std::path::Path::new(&flags.command[0]).file_name().unwrap_or("command".as_ref());
    let worker = Worker::builder()
        .client(client.clone())
        .lease(flags.lease)
        .executor(program.to_string_lossy());
    let worker = worker.queue(65_536, 32 << 20).build()?;
    let mut planned =
        worker.train(&flags.train).traceparent(std::env::var("TRACEPARENT").unwrap_or_default());
    planned = flags.id.iter().fold(planned, |planned, id| planned.id(id));
    let run = flags
        .tag
        .iter()
        .fold(planned, |planned, (key, value)| planned.tag(key, value))
        .start()
        .await?;
    let watcher = tokio::spawn(warn_when_cut_off(worker.clone()));

    let mut report = report::Report::create();
    let (ended, ending) = tokio::sync::oneshot::channel();
    let command = process::Command {
        words: &flags.command,
        report: report.path(),
        kill_after: flags.kill_after,
    };
    let execute = async {
        let (status, result) = command.execute(&run).await;
        let _ = ended.send(result);
        status
    };
    let (status, result) = tokio::join!(execute, report.follow(&run, ending));

    let attached = tokio::select! {
        biased;
        attached = attach(&run, &client, &flags.attach) => attached,
        () = interrupted(&run) => Err(Failure::named("NotAttached", "The upload was interrupted.")),
    };
    match result.and_then(|output| attached.map(|()| output)) {
        Ok(output) => run.complete(&output).await,
        Err(failure) => run.fail(failure).await,
    }
    tokio::select! {
        report = worker.shutdown_within(PATIENCE) => match (report.unsent, report.shed) {
            (0, 0) => {}
            (0, lost) => warn_once(format_args!("{lost} of the run's messages were refused, or came too fast")),
            (unsent, _) => warn_once(format_args!("the hub has not answered, and may lack {unsent} of the run's messages")),
        },
        _ = async { let _ = tokio::join!(watcher, tokio::time::sleep(PATIENCE_IF_DOWN)); stays_cut_off(&worker).await } => {}
    }
    Ok(status.into())
}

/// The command has ended, so there is nobody to pass a signal on to.
async fn interrupted(run: &Run) {
    let signalled = async { signals::listen(&signals::STOPPING).ok()?.next().await };
    // The files of a run that was cancelled earlier are still wanted.
    let was_cancelled = run.is_cancelled();
    tokio::select! {
        Some(_) = signalled => {}
        _ = run.cancelled(), if !was_cancelled => {}
        else => std::future::pending().await,
    }
}

async fn stays_cut_off(worker: &Worker) -> String {
    loop {
        if let Some(cause) = worker.cut_off_by() {
            return cause;
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn warn_when_cut_off(worker: Worker) {
    warn_once(format_args!("{}; the command runs all the same", stays_cut_off(&worker).await));
}

async fn attach(run: &Run, client: &Client, all: &[Attachment]) -> Result<(), Failure> {
    let mut result = Ok(());
    for Attachment { file, repo, path } in all.iter() {
        if let Err(error) = run.attach(client, file, repo, path).await {
            let warning = format!("cannot attach {}: {error}", file.display());
            if matches!(error, ClientError::Unreachable { .. }) {
                warn_once(warning)
            } else {
                remark(warning)
            }
            result = Err(Failure::named("NotAttached", error));
        }
    }
    result
}
