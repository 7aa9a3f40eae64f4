//! `trackside tail`.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;

use console::{Color, style};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::flags::{ClientFlags, tag};
use super::terminal::{inert, print, remark};
use crate::event::Text;
use crate::{Event, EventType, Progress, Subscription, Update};

const AS_BY_SIGPIPE: u8 = 141;
const MOST_BARS: usize = 12;
const MOST_DETAIL_BYTES: usize = 300;

#[derive(clap::Args)]
pub(super) struct Flags {
    /// Follow this run to its outcome, and exit with 0 only if it completed
    #[arg(long, value_name = "ID")]
    run: Vec<String>,
    /// Only this train's runs
    #[arg(long, value_name = "NAME")]
    train: Vec<String>,
    /// Only runs with this tag
    #[arg(long, value_name = "K=V", value_parser = tag)]
    tag: Vec<(String, String)>,
    /// Only this repository's events
    #[arg(long, value_name = "KEY")]
    repo: Vec<String>,
    /// Read the record, which misses nothing: from `start`, `now` or a cursor
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Print this stream of the run in place of its events, and exit with 0 only if it is whole
    #[arg(long, value_name = "NAME", requires = "run", conflicts_with_all = ["train", "tag", "repo", "after", "json"])]
    stream: Option<String>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hub: ClientFlags,
}

pub(super) async fn tail(flags: Flags) -> anyhow::Result<ExitCode> {
    if let Some(name) = &flags.stream {
        let [run] = &flags.run[..] else { anyhow::bail!("--stream takes one --run") };
        return super::tail_stream::follow(flags.hub.client()?, run, name).await;
    }
    let mut wanted = flags.run.iter().fold(Subscription::new(), Subscription::run);
    wanted = flags.train.iter().fold(wanted, Subscription::train);
    wanted = flags.repo.iter().fold(wanted, Subscription::repo);
    wanted = flags.tag.iter().fold(wanted, |wanted, (key, value)| wanted.tag(key, value));
    wanted = flags.after.into_iter().fold(wanted, Subscription::after);

    let mut feed = flags.hub.client()?.subscribe(wanted);
    let mut awaited: HashSet<_> = flags.run.into_iter().collect();
    let (mut screen, mut status) = (Screen::new(), ExitCode::SUCCESS);
    loop {
        let notice = match feed.next().await? {
            Update::Event { event, json, .. } => {
                let shown = tokio::task::block_in_place(|| {
                    if flags.json { print(json) } else { screen.show(&event) }
                });
                // With --run, a closed pipe must not look like a run that completed.
                let is_unread = |error: &std::io::Error| error.kind() == ErrorKind::BrokenPipe;
                let is_cut_short = !awaited.is_empty() && shown.as_ref().is_err_and(is_unread);
                if !is_cut_short {
                    shown?;
                }
                if event.kind.is_outcome() && awaited.remove(&*event.run) {
                    status =
                        if event.kind == EventType::Completed { status } else { ExitCode::FAILURE };
                    if awaited.is_empty() {
                        return Ok(status);
                    }
                }
                if is_cut_short {
                    return Ok(AS_BY_SIGPIPE.into());
                }
                continue;
            }
            Update::Subscribed => "subscribed".into(),
            Update::Disconnected { cause } => format!("{cause}; trying again"),
            Update::Gap { reason } if feed.cursor().is_some() => {
                format!("a hub lost events here ({reason})")
            }
            Update::Gap { reason } => {
                format!("events were lost ({reason}); with --after now, none is")
            }
            Update::Reset => {
                "the cursor has expired, or is from another record; going on from now".into()
            }
        };
        screen.all_bars.suspend(|| remark(notice));
    }
}

struct Screen {
    all_bars: MultiProgress,
    bars: HashMap<Text, ProgressBar>,
}

impl Screen {
    fn new() -> Self {
        Self {
            all_bars: MultiProgress::with_draw_target(ProgressDrawTarget::stdout()),
            bars: HashMap::new(),
        }
    }

    fn show(&mut self, event: &Event) -> std::io::Result<()> {
        if let Some(progress) = event.progress().filter(|_| std::io::stdout().is_terminal()) {
            self.draw_bar(event, progress);
            return Ok(());
        }
        if event.kind.is_outcome()
            && let Some(bar) = self.bars.remove(&event.run)
        {
            bar.finish_and_clear();
            self.all_bars.remove(&bar);
        }
        self.all_bars.suspend(|| print(line(event)))
    }

    fn draw_bar(&mut self, event: &Event, progress: &Progress) {
        if self.bars.len() < MOST_BARS && !self.bars.contains_key(&event.run) {
            let look = ProgressStyle::with_template("{prefix:30!} {bar:24.cyan} {wide_msg}");
            let bar = ProgressBar::new(1000)
                .with_style(look.unwrap_or_else(|_| ProgressStyle::default_bar()));
            self.bars.insert(event.run.clone(), self.all_bars.add(bar.with_prefix(subject(event))));
        }
        if let Some(bar) = self.bars.get(&event.run) {
            bar.set_position(
                progress.total().map_or(0.0, |total| progress.done() / total * 1000.0).min(1000.0)
                    as u64,
            );
            bar.set_message(detail(event));
            bar.force_draw();
        }
    }
}

fn line(event: &Event) -> String {
    let colour = match event.kind {
        EventType::Completed | EventType::AlertResolved => Color::Green,
        EventType::Failed | EventType::JunctionFailed | EventType::AlertRaised => Color::Red,
        EventType::Retrying | EventType::Cancelled | EventType::JunctionCancelled => Color::Yellow,
        EventType::Queued | EventType::Waiting => Color::Blue,
        kind if kind.is_about_repository() => Color::Magenta,
        _ => Color::Cyan,
    };
    let (time, kind) = (
        style(event.timestamp.time_of_day()).dim(),
        format!("{:<17}", format!("{:?}", event.kind)),
    );
    format!("{time} {} {} {}", style(kind).fg(colour), subject(event), detail(event))
        .trim_end()
        .into()
}

fn subject(event: &Event) -> String {
    inert(&match event.repo() {
        Some(repo) => format!("{repo}/{}", event.path().unwrap_or_default()),
        None => format!("{} {}", event.train, event.run),
    })
}

fn detail(event: &Event) -> String {
    let progress = event.progress().map(|progress| {
        let total = progress.total().map(|total| format!("/{total}")).unwrap_or_default();
        format!("{}{total} {}", progress.done(), progress.message().unwrap_or_default())
    });
    let step = event.junction().map(|junction| junction.name()).or(event.failure_junction());
    let parts = [
        event.is_correction().then_some("corrected"),
        progress.as_deref(),
        event.alert().map(crate::Alert::summary),
        event.wait_reason(),
        step,
        event.failure_exception(),
        event.failure_reason(),
        event.output_json(),
    ];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
    let cut = text.floor_char_boundary(MOST_DETAIL_BYTES);
    inert(&text[..cut]) + if cut < text.len() { "…" } else { "" }
}
