//! Signals: those that come to the wrapper, and where those for the command go.

use futures_util::stream::{poll_fn, select_all};
use futures_util::{Stream, StreamExt};
use rustix::process::{
    Pid, Signal, getpgrp, kill_process, kill_process_group, test_kill_process,
    test_kill_process_group,
};
use tokio::signal::unix::{SignalKind, signal};

pub(super) const FORWARDED: [Signal; 6] =
    [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];
pub(super) const STOPPING: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];

pub(super) fn listen(
    all: &[Signal],
) -> std::io::Result<impl Stream<Item = Signal> + Unpin + use<>> {
    let listen = |&which: &Signal| {
        let mut received = signal(SignalKind::from_raw(which.as_raw()))?;
        Ok(poll_fn(move |context| received.poll_recv(context)).map(move |()| which))
    };
    let ignored = ignored_mask();
    let heeded = all.iter().filter(|it| ignored >> (it.as_raw() - 1) & 1 == 0);
    Ok(select_all(heeded.map(listen).collect::<std::io::Result<Vec<_>>>()?))
}

/// A bit for each signal that is ignored, as under nohup. A handler here would end that for the
/// command too.
fn ignored_mask() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.unwrap_or_default()
}

/// Whatever its standard input is, a command may then prompt on the terminal.
pub(super) fn is_in_foreground() -> bool {
    let terminal = std::fs::File::open("/dev/tty");
    terminal.is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
}

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) process: Pid,
    /// A command that reads a terminal must stay in the foreground group, which is not its own.
    pub(super) has_own_group: bool,
}

/// The command and all that it has started.
pub(super) enum Family {
    Group(Pid),
    Processes(Vec<Pid>),
}

impl Target {
    pub(super) fn forward(self, signal: Signal) {
        match self.has_own_group {
            true => Family::Group(self.process).send(signal),
            // The terminal sends these to its whole foreground group.
            false if [Signal::INT, Signal::QUIT].contains(&signal) => {}
            false => Family::Processes(vec![self.process]).send(signal),
        }
    }

    pub(super) fn family(self) -> Family {
        if self.has_own_group {
            return Family::Group(self.process);
        }
        let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let lineage: Vec<_> = all.filter_map(|entry| with_parent(&entry)).collect();
        let (mut family, mut next) = (vec![self.process], 0);
        while let Some(&parent) = family.get(next) {
            family.extend(lineage.iter().filter(|it| it.1 == parent).map(|it| it.0));
            next += 1;
        }
        Family::Processes(family)
    }
}

fn with_parent(process: &std::fs::DirEntry) -> Option<(Pid, Pid)> {
    let id = |text: &str| Pid::from_raw(text.trim().parse().ok()?);
    let own = id(process.file_name().to_str()?)?;
    let status = std::fs::read_to_string(process.path().join("status")).ok()?;
    Some((own, status.lines().find_map(|line| id(line.strip_prefix("PPid:")?))?))
}

impl Family {
    /// Any of them may have ended just now.
    pub(super) fn send(&self, signal: Signal) {
        match self {
            Self::Group(group) => _ = kill_process_group(*group, signal),
            Self::Processes(all) => all.iter().for_each(|&it| _ = kill_process(it, signal)),
        }
    }

    pub(super) fn is_alive(&self) -> bool {
        match self {
            Self::Group(group) => test_kill_process_group(*group).is_ok(),
            Self::Processes(all) => all.iter().any(|&it| test_kill_process(it).is_ok()),
        }
    }
}
