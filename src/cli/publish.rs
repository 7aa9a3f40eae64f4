//! `trackside publish`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::flags::ClientFlags;
use crate::event::Timestamp;
use crate::event::read::{ReadLimits, read_batch};

/// The whole input is checked before any of it is sent, so it is held in memory.
const MOST_BYTES: usize = 1 << 30;
/// A request ends with the event that takes it past this.
const REQUEST_BYTES: usize = 4 << 20;
/// How long one request is tried again while the hub says that it is busy.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(super) struct Flags {
    /// The file to read [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    hub: ClientFlags,
}

pub(super) async fn publish(flags: Flags) -> anyhow::Result<()> {
    let client = flags.hub.client()?;
    let (name, bytes) = match flags.file.filter(|path| path != "-") {
        Some(path) => (
            path.display().to_string(),
            async { read(tokio::fs::File::open(&path).await?).await }.await,
        ),
        None => ("standard input".into(), read(tokio::io::stdin()).await),
    };
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
    // The limits are the hub's to set.
    let messages = read_batch(&bytes, &ReadLimits::NONE, Timestamp::now()).context(name)?;
    let texts: Vec<_> = messages.into_iter().map(|(_, json)| json).collect();

    let (mut rest, mut accepted) = (texts.into_iter().peekable(), 0);
    while rest.peek().is_some() {
        let mut lines = Vec::new();
        while lines.len() < REQUEST_BYTES
            && let Some(json) = rest.next()
        {
            lines.extend_from_slice(json.as_bytes());
            lines.push(b'\n');
        }
        accepted += match client.publish_patiently(lines, PATIENCE, say_so).await {
            Ok(receipt) => receipt.accepted,
            Err(error) if accepted == 0 => return Err(error.into()),
            Err(error) => anyhow::bail!("after the first {accepted} events were accepted, {error}"),
        };
    }
    Ok(super::terminal::print(format_args!(
        "Accepted {accepted} event{}.",
        if accepted == 1 { "" } else { "s" }
    ))?)
}

fn say_so(pause: Duration) {
    super::terminal::remark(format_args!("the hub cannot take it now; trying again in {pause:?}"));
}

async fn read(input: impl AsyncRead + Unpin) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    anyhow::ensure!(bytes.len() <= MOST_BYTES, "it is over 1 GiB; send it in parts");
    Ok(bytes)
}
