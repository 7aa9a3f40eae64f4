//! A stretch of a stream, and how readers get it.

use std::fmt::Write;

use base64::Engine;
use bytes::Bytes;
use serde::Serialize;

use super::{Ending, Format, Head, StreamId};

/// The protocol's cursors count intervals of 20 s from 9 October 2024.
const CURSOR_EPOCH_MS: i64 = 1_728_432_000_000;
const CURSOR_INTERVAL_MS: i64 = 20_000;

/// A place as readers have it. With the stream's id in it, none carries over to a stream that
/// has taken the name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Offset(pub(crate) StreamId, pub(crate) u64);

impl std::fmt::Display for Offset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016}_{:016}", self.0.0, self.1)
    }
}

impl Serialize for Offset {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Offset {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let (id, place) = text.split_once('_').filter(|(id, it)| is_digits(id) && is_digits(it))?;
        Some(Self(StreamId(id.parse().ok()?), place.parse().ok()?))
    }
}

/// It is later than the one that the reader has echoed, so that no cache serves it in a loop.
pub(crate) fn cursor(now: i64, echoed: Option<u64>) -> u64 {
    let interval = ((now - CURSOR_EPOCH_MS) / CURSOR_INTERVAL_MS).max(0).unsigned_abs();
    echoed
        .filter(|&it| it >= interval)
        .map_or(interval, |it| it.saturating_add(fastrand::u64(1..=180)))
}

#[derive(Clone, Debug)]
pub(crate) struct Page {
    pub(crate) head: Head,
    pub(crate) from: u64,
    pub(crate) bytes: Bytes,
}

/// Server-Sent Events that take a reader on to `next`.
pub(crate) struct Events {
    pub(crate) text: String,
    pub(crate) next: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Control {
    stream_next_offset: Offset,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    up_to_date: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_closed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ending: Option<Ending>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt_offset: Option<Offset>,
}

impl Page {
    pub(crate) fn end(&self) -> u64 {
        self.from + self.bytes.len() as u64
    }

    pub(crate) fn is_up_to_date(&self) -> bool {
        self.end() == self.head.tail
    }

    /// Only once the reader has everything.
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.head.ending.filter(|_| self.is_up_to_date())
    }

    /// The rest from a place, if the page has that.
    pub(crate) fn since(&self, from: u64) -> Option<Self> {
        let skipped = usize::try_from(from.checked_sub(self.from)?).ok()?;
        (from <= self.end()).then(|| Self {
            head: self.head,
            from,
            bytes: self.bytes.slice(skipped..),
        })
    }

    pub(crate) fn body(&self) -> Bytes {
        let messages = self.bytes.strip_suffix(b",").unwrap_or(&self.bytes);
        match self.head.format {
            Format::Json => [b"[", messages, b"]"].concat().into(),
            Format::Text | Format::Binary => self.bytes.clone(),
        }
    }

    pub(crate) fn events(&self, in_base64: bool, cursor: u64) -> Events {
        let (mut body, mut next, ending) = (self.body(), self.end(), self.ending());
        if !in_base64 && ending.is_none() {
            // The rest of a character comes with the next append.
            let cut = body.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
            let held = if str::from_utf8(cut).is_err_and(|it| it.error_len().is_none()) {
                cut.len()
            } else {
                0
            };
            next -= held as u64;
            body.truncate(body.len() - held);
        }
        let mut text = String::with_capacity(body.len() + 192);
        if next > self.from {
            text.push_str("event: data\n");
            let data = match in_base64 {
                true => base64::engine::general_purpose::STANDARD.encode(&body).into(),
                false => String::from_utf8_lossy(&body),
            };
            for line in data.split("\r\n").flat_map(|part| part.split(['\r', '\n'])) {
                // A reader drops one space after the colon.
                text.extend([if line.starts_with(' ') { "data: " } else { "data:" }, line, "\n"]);
            }
            text.push('\n');
        }
        let control = Control {
            stream_next_offset: Offset(self.head.id, next),
            stream_cursor: ending.is_none().then(|| cursor.to_string()),
            up_to_date: self.is_up_to_date().then_some(true),
            stream_closed: ending.map(|_| true),
            ending,
            attempt_offset: self.head.attempt_offset.map(|place| Offset(self.head.id, place)),
        };
        let _ = write!(
            text,
            "event: control\ndata:{}\n\n",
            serde_json::to_string(&control).unwrap_or_default()
        );
        Events { text, next }
    }
}
