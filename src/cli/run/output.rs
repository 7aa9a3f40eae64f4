//! The command's output: passed on byte for byte, and logged line by line.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::fs::{FileType, fstat};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::output_log::OutputLog;
use super::screen::Screen;
use crate::LogLevel;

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
    mut to: impl AsyncWrite + AsFd + Unpin,
    output_log: &OutputLog,
    level: LogLevel,
    exited: &CancellationToken,
) {
    let Some(mut from) = from else { return };
    let may_be_errors = level == LogLevel::Warn || go_to_one_file();
    let (mut buffer, mut screen, mut is_over) = (vec![0; 64 << 10], Screen::default(), false);
    // Once the command has exited: what it left in the pipe, and how long to wait for more.
    let mut last: Option<(usize, Instant)> = None;
    let mut late_bytes = 0;
    while late_bytes < MOST_BYTES_AFTER_EXIT && !is_over {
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
        let count = read.unwrap_or(0);
        let began = Instant::now();
        // Closing the pipe tells the command that its reader has gone.
        is_over = count == 0
            || to.write_all(&buffer[..count]).await.is_err()
            || to.flush().await.is_err();
        if let Some((left, deadline)) = &mut last {
            late_bytes += count.saturating_sub(*left);
            *left = left.saturating_sub(count);
            // A slow reader must not use up the time that a `tee` has to finish.
            *deadline += began.elapsed();
        }
        output_log.write(screen.write(&buffer[..count]), level, may_be_errors);
    }
    output_log.write(screen.unfinished_line().into_iter().collect(), level, may_be_errors);
    if !is_over && let Err(error) = leave_a_reader(from.as_fd(), to.as_fd()) {
        crate::cli::terminal::remark(format_args!(
            "what the command left running cannot write: {error}"
        ));
    }
}

/// A daemon would die at its next write if its pipe had no reader. Its output goes on to a file or
/// a terminal, but not into a pipe, whose reader would wait for as long as the daemon lives.
fn leave_a_reader(pipe: BorrowedFd<'_>, to: BorrowedFd<'_>) -> std::io::Result<()> {
    rustix::io::ioctl_fionbio(pipe, false)?;
    let kind = FileType::from_raw_mode(fstat(to)?.st_mode);
    let is_kept = [FileType::RegularFile, FileType::CharacterDevice].contains(&kind);
    let to = if is_kept { to.try_clone_to_owned()?.into() } else { Stdio::null() };
    let mut reader = Command::new("/bin/sh");
    reader
        .args(["-c", "trap '' HUP TTOU; cat || exec cat >/dev/null"])
        .current_dir("/")
        .process_group(0);
    reader.stdin(pipe.try_clone_to_owned()?).stdout(to).stderr(Stdio::null()).spawn().map(drop)
}
