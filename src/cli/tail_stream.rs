//! `trackside tail --stream`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use serde_json::value::RawValue;

use super::terminal::{inert, remark};
use crate::queue::Pauses;
use crate::{Client, ClientError};

/// Prints the stream as it grows, and succeeds only if it is whole.
pub(super) async fn follow(client: Client, run: &str, name: &str) -> anyhow::Result<ExitCode> {
    let (mut offset, mut attempt, mut pauses) = ("-1".to_owned(), None, Pauses::new());
    let (mut has_run_ended, mut is_cut_off) = (false, false);
    let mut outcome = std::pin::pin!(client.outcome(run));
    loop {
        let polled = match client.poll_stream(run, name, &offset).await {
            Ok(polled) => polled,
            Err(ClientError::Refused { status: 404, .. }) if offset == "-1" && !has_run_ended => {
                let ended = tokio::time::timeout(pauses.next(), &mut outcome).await;
                has_run_ended = ended.ok().transpose()?.is_some();
                continue;
            }
            Err(ClientError::Refused { status: 404, .. }) => {
                anyhow::bail!("the run {run} has no stream {name}")
            }
            Err(ClientError::Refused { status: 410, .. }) => {
                remark("a later attempt has begun the stream again");
                offset = "-1".into();
                continue;
            }
            Err(error) if error.is_passing() => {
                if !std::mem::replace(&mut is_cut_off, true) {
                    remark(format_args!("{error}; trying again"));
                }
                tokio::time::sleep(pauses.next()).await;
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        if std::mem::replace(&mut attempt, polled.attempt_offset) != attempt {
            remark("a later attempt goes on after what an earlier one wrote");
        }
        tokio::task::block_in_place(|| show(&polled.bytes, polled.is_json))?;
        (offset, is_cut_off) = (polled.next_offset, false);
        match polled.ending {
            Some(ending) if ending.is_whole() => return Ok(ExitCode::SUCCESS),
            Some(ending) => anyhow::bail!("the stream broke off: {ending:?}"),
            None => {}
        }
    }
}

/// JSON is printed a message to a line.
fn show(bytes: &[u8], is_json: bool) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    let mut lines = Vec::new();
    if is_json && !bytes.is_empty() {
        for message in serde_json::from_slice::<Vec<&RawValue>>(bytes)? {
            writeln!(lines, "{}", message.get().replace(['\r', '\n'], " "))?;
        }
    }
    let bytes = if is_json { &lines } else { bytes };
    if out.is_terminal() {
        let lines: Vec<_> = String::from_utf8_lossy(bytes).split('\n').map(inert).collect();
        out.write_all(lines.join("\n").as_bytes())?;
    } else {
        out.write_all(bytes)?;
    }
    out.flush()
}
