//! The command line: one module for each command.

mod check;
mod demo;
mod federation;
mod flags;
mod publish;
mod record;
mod run;
mod serve;
mod tail;
mod tail_stream;
mod terminal;
mod token;
mod webhook;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// A real-time event hub for background jobs. Start with `trackside demo`.
#[derive(Parser)]
#[command(name = "trackside", version, max_term_width = 100)]
enum Command {
    /// Runs a hub
    ///
    /// With no flag it needs no service: the bus is in-process, and the record is SQLite in the
    /// data directory. Settings come from flags, then the environment (`a.b` is TRACKSIDE_A__B),
    /// then the TOML file.
    Serve(flags::HubFlags),
    /// Runs a hub with sample trains and a second site, to look at in a browser
    Demo(demo::Flags),
    /// Runs any command as a run, and exits as it does
    #[command(after_long_help = run::REPORTING)]
    Run(run::Flags),
    /// Sends events from JSON, a JSON array or JSON Lines
    Publish(publish::Flags),
    /// Follows events
    Tail(tail::Flags),
    /// Prints a token signed with auth.secret
    Token(token::Flags),
    /// Validates the settings, and tries each service that they name
    Check(flags::HubFlags),
    /// Sends a test message to a webhook of the settings
    TestWebhook(webhook::Flags),
    /// Copies the SQLite record to a file, while the hub runs
    Backup(record::BackupFlags),
    /// Copies a stopped hub's SQLite record to an empty PostgreSQL. Cursors go on working
    CopyRecord(record::CopyFlags),
    /// Shows and mends the links between sites
    #[command(subcommand)]
    Federation(federation::Command),
    /// Prints a script that completes commands in a shell
    Completions {
        /// For instance: source <(trackside completions bash)
        shell: clap_complete::Shell,
    },
}

impl Command {
    async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(flags) => serve::serve(flags).await?,
            Self::Demo(flags) => demo::demo(flags).await?,
            Self::Run(flags) => return run::run(flags).await,
            Self::Publish(flags) => publish::publish(flags).await?,
            Self::Tail(flags) => return tail::tail(flags).await,
            Self::Token(flags) => token::token(flags)?,
            Self::Check(flags) => return check::check(flags).await,
            Self::TestWebhook(flags) => webhook::test(flags).await?,
            Self::Backup(flags) => record::backup(flags).await?,
            Self::CopyRecord(flags) => record::copy(flags).await?,
            Self::Federation(command) => federation::federation(command).await?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "trackside", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let command = Command::parse();
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        // On a worker thread, so that accepting a connection wakes no other.
        let result = runtime.block_on(runtime.spawn(command.execute()));
        // A thread that still reads standard input must not keep the process.
        runtime.shutdown_background();
        result?
    });
    result.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        if kind == Some(std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::remark(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
