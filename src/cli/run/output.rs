//! The command's output: passed on byte for byte, and logged line by line.

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::fs::{FileType, fstat};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{LogLevel, Run};

/// A longer line is logged in parts.
const MOST_LINE_BYTES: usize = 8 << 10;
/// How long output is awaited from processes that outlive the command, such as a daemon.
const AFTER_EXIT: Duration = Duration::from_millis(250);
/// How much of it is passed on, since a daemon may never fall silent.
const MOST_BYTES_AFTER_EXIT: usize = 1 << 20;

/// As after `2>&1`. Two pipes would then change the order of the lines.
pub(super) fn go_to_one_file() -> bool {
    let (Ok(out), Ok(errors)) = (fstat(std::io::stdout()), fstat(std::io::stderr())) else {
        return false;
    };
    (out.st_dev, out.st_ino) == (errors.st_dev, errors.st_ino)
        && FileType::from_raw_mode(out.st_mode) != FileType::CharacterDevice
}

pub(super) async fn relay(
    from: Option<impl AsyncRead + AsFd + Unpin>,
    mut to: impl AsyncWrite + Unpin,
    run: &Run,
    level: LogLevel,
    exited: &CancellationToken,
) {
    let Some(mut from) = from else { return };
    let log =
        |line: &[u8]| run.log(level, String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']));
    let (mut buffer, mut line) = (vec![0; 64 << 10], Vec::new());
    // Once the command has exited: what it left in the pipe, and how long to wait for more.
    let mut last: Option<(usize, Instant)> = None;
    let mut late_bytes = 0;
    while late_bytes < MOST_BYTES_AFTER_EXIT {
        let read = match last {
            None => exited.run_until_cancelled(from.read(&mut buffer)).await,
            Some((1.., _)) => Some(from.read(&mut buffer).await),
            Some((0, deadline)) if deadline <= Instant::now() => break,
            Some((0, deadline)) => timeout_at(deadline, from.read(&mut buffer)).await.ok(),
        };
        let Some(read) = read else {
            let left = rustix::io::ioctl_fionread(&from).unwrap_or_default() as usize;
            last.get_or_insert((left, Instant::now() + AFTER_EXIT));
            continue;
        };
        let Ok(count @ 1..) = read else { break };
        let began = Instant::now();
        // Closing the pipe tells the command that its reader has gone.
        if to.write_all(&buffer[..count]).await.is_err() || to.flush().await.is_err() {
            break;
        }
        if let Some((left, deadline)) = &mut last {
            late_bytes += count.saturating_sub(*left);
            *left = left.saturating_sub(count);
            // A slow reader must not use up the time that a `tee` has to finish.
            *deadline += began.elapsed();
        }
        for part in buffer[..count]
            .split_inclusive(|&byte| byte == b'\n')
            .flat_map(|it| it.chunks(MOST_LINE_BYTES))
        {
            line.extend_from_slice(part);
            if line.ends_with(b"\n") || line.len() >= MOST_LINE_BYTES {
                log(&std::mem::take(&mut line));
            }
        }
    }
    if !line.is_empty() {
        log(&line);
    }
}
