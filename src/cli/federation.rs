//! `trackside federation`.

use std::time::Duration;

use indicatif::ProgressBar;
use reqwest::Method;
use serde_json::Value;

use super::flags::ClientFlags;
use super::terminal::{inert, print};
use crate::Client;
use crate::federation::status::{FULL_SYNC_RUNNING, FederationStatus, LinkStatus};

const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Shows each link to another member
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        hub: ClientFlags,
    },
    /// Compares a repository with its members, and waits until they have been sent what they lack
    FullSync {
        /// The repository's key
        repo: String,
        /// Only with this member
        #[arg(long, value_name = "URL")]
        member: Option<String>,
        /// Only list the paths that differ
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        hub: ClientFlags,
    },
}

pub(super) async fn federation(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Status { json: true, hub } => {
            Ok(print(serde_json::to_string(&read(&hub.client()?).await?)?)?)
        }
        Command::Status { hub, .. } => show(&read(&hub.client()?).await?),
        Command::FullSync { repo, member, dry_run, hub } => {
            full_sync(&hub.client()?, &repo, member.as_deref(), dry_run).await
        }
    }
}

async fn read(client: &Client) -> anyhow::Result<FederationStatus> {
    Ok(client.answer(client.request(Method::GET, &["v1", "federation"], &[])).await?)
}

fn line(link: &LinkStatus) -> String {
    let LinkStatus { url, status, queued, parked, lag_ms, .. } = link;
    let sync = link
        .full_sync
        .map(|it| format!(", compared {} of {}, {} differ", it.compared, it.total, it.differing));
    let lag = *lag_ms as f64 / 1000.0;
    let heard = link.last_heard_at.map_or("never heard".into(), |at| format!("last heard {at}"));
    let last_sync = link.last_full_sync.map(|it| {
        format!(
            "; last Full Sync ended {}: {} compared, {} sent",
            it.ended_at, it.compared, it.differing
        )
    });
    let reason = link.reason.as_ref().map(|reason| format!(" ({reason})"));
    let [sync, last_sync, reason] = [sync, last_sync, reason].map(Option::unwrap_or_default);
    inert(&format!(
        "{url}  {status}  {queued} queued, {parked} parked, lag {lag:.1} s{sync}, {heard}{last_sync}{reason}"
    ))
}

fn show(status: &FederationStatus) -> anyhow::Result<()> {
    if !status.enabled {
        print("Federation is off. Set the same federation.secret at each site.")?;
    } else if status.repositories.is_empty() {
        print("No repository is federated.")?;
    }
    for repository in &status.repositories {
        let (key, files, tasks) =
            (inert(&repository.key), repository.files, repository.binary_tasks);
        print(format_args!(
            "{key}: {files} files; binary tasks: {} waiting, {} failing; {} conflicts",
            tasks.waiting, tasks.failing, repository.conflicts
        ))?;
        repository.members.iter().try_for_each(|link| print(format_args!("  {}", line(link))))?;
    }
    Ok(())
}

async fn full_sync(
    client: &Client,
    repo: &str,
    member: Option<&str>,
    is_dry: bool,
) -> anyhow::Result<()> {
    let query =
        [("mirror", member.unwrap_or_default()), ("isDry", if is_dry { "true" } else { "false" })];
    let request = client.request(
        Method::POST,
        &["artifactory", "api", "federation", "fullSync", repo],
        &query,
    );
    let answer: Value = client.answer(request.timeout(Duration::from_secs(3600))).await?;
    if is_dry {
        let lines =
            answer["resultPaths"].as_array().into_iter().flatten().chain([&answer["message"]]);
        return Ok(lines.filter_map(Value::as_str).try_for_each(|line| print(inert(line)))?);
    }
    let spinner = ProgressBar::new_spinner();
    let links = loop {
        let status = read(client).await?.repositories.into_iter().find(|it| *it.key == *repo);
        let mut links = status.map(|it| it.members).unwrap_or_default();
        links.retain(|link| member.is_none_or(|url| url.trim_end_matches('/') == &*link.url));
        match links.iter().find(|link| link.status == FULL_SYNC_RUNNING) {
            Some(running) => spinner.set_message(line(running)),
            None => break links,
        }
        tokio::time::sleep(POLL).await;
    };
    spinner.finish_and_clear();
    links.iter().try_for_each(|link| print(line(link)))?;
    let is_done = |link: &LinkStatus| ["HEALTHY", "DELAYED", "DISABLED"].contains(&&*link.status);
    anyhow::ensure!(links.iter().all(is_done), "not all has been sent; the hub goes on trying");
    Ok(())
}
