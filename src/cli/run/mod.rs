//! `trackside run`. Whatever befalls the reporting, the command runs and its status is passed on.

mod attachment;
mod expectations;
mod output;
mod output_log;
mod process;
mod report;
mod screen;
mod signals;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;

use futures_util::StreamExt;

use self::attachment::{Attachment, attach};
use self::output_log::OutputLog;
use super::flags::{ClientFlags, tag};
use super::terminal::remark;
use crate::setting::parse_duration;
use crate::{Failure, Run, Worker};

pub(super) const REPORTING: &str = "\
The command can report by adding lines to the file $TRACKSIDE_REPORT:

  echo 'step upload' >> \"$TRACKSIDE_REPORT\"
  echo 'progress 3/10 orders' >> \"$TRACKSIDE_REPORT\"
  echo 'result {\"rows\": 312}' >> \"$TRACKSIDE_REPORT\"

Its run's id is $TRACKSIDE_RUN_ID.";

const POLL: Duration = Duration::from_millis(100);
const RUN_ID: &str = "TRACKSIDE_RUN_ID";
const RUN_TAGS: &str = "TRACKSIDE_RUN_TAGS";
/// How long the exit waits for a hub that has answered before and may be restarting, for one that
/// has yet to answer, and for one that has been down all along.
const PATIENCE_IF_KNOWN: Duration = Duration::from_secs(20);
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
    /// Upload this file or folder when the command ends, and list it with the run
    #[arg(long, value_name = "FILE=REPO/PATH")]
    attach: Vec<Attachment>,
    /// How long this process may be silent before the run is failed as WorkerLost
    #[arg(long, default_value = "15s", value_parser = parse_duration)]
    lease: Duration,
    /// How long a cancelled command has between SIGTERM and SIGKILL
    #[arg(long, default_value = "10s", value_parser = parse_duration)]
    kill_after: Duration,
    #[command(flatten)]
    expectations: expectations::Expectations,
    #[command(flatten)]
    hub: ClientFlags,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Standard error is the command's, so trouble with the hub gets one line of it at most.
fn warn_once(warning: impl std::fmt::Display) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| remark(warning));
}

pub(super) async fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let manifest = flags.expectations.manifest(&flags.train).unwrap_or_else(|error| error.exit());
    let client = flags.hub.client()?;
    let program = std::path::Path::new(&flags.command[0]).file_name().unwrap_or("command".as_ref());
    let worker = Worker::builder()
        .client(client.clone())
        .lease(flags.lease)
        .executor(program.to_string_lossy());
    let worker = manifest.into_iter().fold(worker, |worker, it| worker.manifest(it));
    let worker = worker.queue(65_536, 32 << 20).build()?;
    let mut planned =
        worker.train(&flags.train).traceparent(std::env::var("TRACEPARENT").unwrap_or_default());
    planned = flags.id.iter().fold(planned, |planned, id| planned.id(id));
    let parent =
        std::env::var(RUN_ID).ok().filter(|id| !id.is_empty() && flags.id.as_ref() != Some(id));
    let inherited = std::env::var(RUN_TAGS).ok().filter(|_| parent.is_some());
    let mut tags: BTreeMap<String, String> =
        inherited.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    tags.extend(flags.tag);
    planned = parent.into_iter().fold(planned, |planned, id| planned.parent(id));
    let run =
        tags.iter().fold(planned, |planned, (key, value)| planned.tag(key, value)).start().await?;
    let output_log = OutputLog::new(worker.clone(), Run::clone(&run));
    let watcher = tokio::spawn(warn_when_cut_off(worker.clone()));

    let mut report = report::Report::create();
    let (ended, ending) = tokio::sync::oneshot::channel();
    let command = process::Command {
        words: &flags.command,
        report: report.path(),
        kill_after: flags.kill_after,
        tags: serde_json::to_string(&tags)?,
        output_log: &output_log,
    };
    let execute = async {
        let (status, result) = tokio::select! {
            ending = command.execute(&run) => ending,
            never = output_log.keep_sending() => match never {},
        };
        let left_out = output_log.close().await;
        let _ = ended.send(result);
        (status, left_out)
    };
    let ((status, left_out), result) = tokio::join!(execute, report.follow(&run, ending));

    let attached = tokio::select! {
        biased;
        attached = attach(&run, &client, &flags.attach) => attached,
        () = interrupted(&run) => Err(Failure::named("NotAttached", "The upload was interrupted.")),
    };
    match result.and_then(|output| attached.map(|()| output)) {
        Ok(output) => run.complete(&output).await,
        Err(failure) => run.fail(failure).await,
    }
    let drained = async {
        let report = worker.shutdown_within(PATIENCE).await;
        let may_be_restarting = report.unsent > 0 && worker.link().has_answered;
        if may_be_restarting {
            worker.shutdown_within(PATIENCE_IF_KNOWN - PATIENCE).await
        } else {
            report
        }
    };
    let is_hopeless = async {
        let _ = tokio::join!(watcher, tokio::time::sleep(PATIENCE_IF_DOWN));
        stays_cut_off(&worker).await;
        !worker.link().has_answered
    };
    tokio::select! {
        report = drained => match (report.unsent, report.shed + left_out as u64) {
            (0, 0) => {}
            (0, lost) => warn_once(format_args!("{lost} of the run's messages were refused, or came too fast")),
            (unsent, _) => warn_once(format_args!("the hub has not answered, and may lack {unsent} of the run's messages")),
        },
        true = is_hopeless => {}
        Some(_) = signalled() => {}
    }
    Ok(status.into())
}

async fn signalled() -> Option<rustix::process::Signal> {
    signals::listen(&signals::STOPPING).ok()?.next().await
}

/// The command has ended, so there is nobody to pass a signal on to.
async fn interrupted(run: &Run) {
    // The files of a run that was cancelled earlier are still wanted.
    let was_cancelled = run.is_cancelled();
    tokio::select! {
        Some(_) = signalled() => {}
        _ = run.cancelled(), if !was_cancelled => {}
        else => std::future::pending().await,
    }
}

async fn stays_cut_off(worker: &Worker) -> String {
    loop {
        if let Some(cause) = worker.link().failure {
            return cause;
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn warn_when_cut_off(worker: Worker) {
    warn_once(format_args!("{}; the command runs all the same", stays_cut_off(&worker).await));
}
