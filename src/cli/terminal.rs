//! Writing for people. A closed pipe is an error here, where `println!` would panic.

use std::fmt::Display;
use std::io::{self, Write};

pub(super) fn print(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// A warning or an error, on standard error.
pub(super) fn remark(line: impl Display) {
    let _ = writeln!(io::stderr(), "trackside: {}", inert(&line.to_string()));
}

/// Others' text, with nothing left in it that a terminal would obey.
pub(super) fn inert(text: &str) -> String {
    let escaped =
        |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    text.chars().map(escaped).collect()
}
