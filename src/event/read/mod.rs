//! From bytes to messages. Every way in goes through here, so all of them keep the same limits.

mod batch;
mod name;
mod published;
mod slips;

use std::sync::Arc;

use sha2::{Digest, Sha256};

pub(crate) use batch::{count_messages, read_batch};
pub(crate) use published::Published;

use super::{Event, Message, Tags, Text, Timestamp};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadLimits {
    pub(crate) message: usize,
    /// How many messages one request may hold.
    pub(crate) batch: usize,
    pub(crate) output: usize,
    pub(crate) nesting: usize,
    pub(crate) name: usize,
    pub(crate) tags: usize,
}

impl ReadLimits {
    pub(crate) const DEFAULT: Self = Self {
        message: 16 << 20,
        batch: 100_000,
        output: 1 << 20,
        nesting: 100,
        name: 512,
        tags: 32,
    };

    /// For what has been checked before, perhaps under other limits.
    pub(crate) const NONE: Self = Self {
        message: usize::MAX,
        batch: usize::MAX,
        output: usize::MAX,
        nesting: usize::MAX,
        name: usize::MAX,
        tags: usize::MAX,
    };

    pub(crate) fn check_name(&self, field: &str, name: &str) -> Result<(), ReadError> {
        if name.is_empty() {
            return Err(ReadError(format!("`{field}` is empty")));
        }
        self.check_text(field, name)
    }

    fn check_text(&self, field: &str, text: &str) -> Result<(), ReadError> {
        if text.len() > self.name {
            let (length, limit) = (text.len(), self.name);
            return Err(ReadError(format!(
                "`{field}` has {length} bytes, and the limit is {limit} (limits.name)"
            )));
        }
        // PostgreSQL cannot store one in a column that is searched.
        if text.contains('\0') {
            return Err(ReadError(format!("`{field}` holds a NUL character")));
        }
        Ok(())
    }

    pub(crate) fn check_tags(&self, tags: &Tags) -> Result<(), ReadError> {
        if tags.len() > self.tags {
            let (count, limit) = (tags.len(), self.tags);
            return Err(ReadError(format!(
                "`tags` has {count} entries, and the limit is {limit} (limits.tags)"
            )));
        }
        tags.iter().try_for_each(|(key, value)| {
            self.check_name("tags (a key)", key)?;
            self.check_text("tags (a value)", value)
        })
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ReadError(pub(crate) String);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Bus,
    Http,
    /// A hub's own words: its record, or its feed.
    Hub,
}

pub(crate) struct Received {
    /// `None` for the messages of Trax that are not Trackside's business.
    pub(crate) message: Option<Message>,
    pub(crate) instance: Option<Text>,
}

pub(crate) fn read_message(
    bytes: &[u8],
    source: Source,
    limits: &ReadLimits,
    now: Timestamp,
) -> Result<Received, ReadError> {
    if bytes.len() > limits.message {
        let (length, limit) = (bytes.len(), limits.message);
        return Err(ReadError(format!(
            "the message has {length} bytes, and the limit is {limit} (limits.request)"
        )));
    }
    read_text(text(bytes)?, source, limits, now)
}

/// An event that a hub wrote.
pub(crate) fn read_stored(json: &str) -> Result<Arc<Event>, ReadError> {
    match read_text(json, Source::Hub, &ReadLimits::NONE, Timestamp::default())?.message {
        Some(Message::Event(event)) => Ok(event),
        _ => Err(ReadError("the message is not an event".into())),
    }
}

fn text(bytes: &[u8]) -> Result<&str, ReadError> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}')),
        Err(error) => Err(ReadError(format!("the text is not UTF-8 ({error}); save it as UTF-8"))),
    }
}

fn read_text(
    json: &str,
    source: Source,
    limits: &ReadLimits,
    now: Timestamp,
) -> Result<Received, ReadError> {
    // serde would take an array for a struct's fields in order.
    if !json.trim_start().starts_with('{') {
        return Err(ReadError("an event must be a JSON object".into()));
    }
    let mut published: Published = match serde_json::from_str(json) {
        Ok(published) => published,
        Err(error) => match slips::with_whole_characters(json) {
            Some(mended) => return read_text(&mended, source, limits, now),
            None => return Err(explain(json, &error)),
        },
    };
    let instance = published.instance_id.take().map(Text::from);
    let message = published.into_message(json, source, limits, now)?;
    Ok(Received { message, instance })
}

/// Reads again, slowly, to name the field at fault.
fn explain(json: &str, error: &serde_json::Error) -> ReadError {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let mut cause = match serde_path_to_error::deserialize::<_, Published>(&mut deserializer) {
        Err(traced) if error.is_data() && traced.path().iter().len() > 0 => {
            format!("`{}`: {}", traced.path(), without_position(error))
        }
        _ if error.is_data() => without_position(error),
        _ => slips::not_json(json, error),
    };
    cause.truncate(cause.floor_char_boundary(600));
    ReadError(cause)
}

fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    match cause.rsplit_once("expected ") {
        Some((found, "u64" | "u32")) => format!("{found}expected a whole number, 0 or more"),
        Some((found, "i64" | "i32")) => format!("{found}expected a whole number"),
        Some((found, "f64")) => format!("{found}expected a number"),
        _ => cause.into(),
    }
}

/// The id of a message that came without one: `~HASH`, and `~HASH~MINUTE` without a timestamp.
fn derived_id(json: &str, undated_at: Option<Timestamp>) -> Text {
    let hash = hex::encode(&Sha256::digest(json.trim())[..10]);
    match undated_at {
        None => format!("~{hash}").into(),
        Some(now) => format!("~{hash}~{:x}", now.millis() / UNDATED_WINDOW_MS).into(),
    }
}

/// How long identical messages without an id or a timestamp count as one.
pub(crate) const UNDATED_WINDOW_MS: i64 = 60_000;

/// What makes two messages of a run the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    /// Stored in the record, so how it is computed may never change.
    pub(crate) key: i64,
    /// The sameness lasts only for [`UNDATED_WINDOW_MS`].
    pub(crate) undated: bool,
}

impl Identity {
    /// Scoped to the run, so that one tenant's choice of ids cannot suppress another's events.
    pub(crate) fn of(run: &str, id: &str) -> Self {
        let undated = undated_part(id);
        Self { key: stable_hash(run, undated.unwrap_or(id).as_bytes()), undated: undated.is_some() }
    }
}

/// The hash in the id of a message that came with neither an id nor a timestamp.
fn undated_part(id: &str) -> Option<&str> {
    id.strip_prefix('~')?.split_once('~').map(|(hash, _minute)| hash)
}

pub(crate) fn stable_hash(run: &str, suffix: &[u8]) -> i64 {
    let digest = Sha256::new().chain_update(run).chain_update([0]).chain_update(suffix).finalize();
    digest.iter().take(8).fold(0, |hash, &byte| hash << 8 | i64::from(byte))
}

/// Cuts the middle out of long free text, since a traceback has its error at either end. What
/// comes out is short enough to pass again unchanged.
pub(crate) fn shortened(text: &str) -> Text {
    const MAX_BYTES: usize = 16 << 10;
    const KEPT_AT_EACH_END: usize = MAX_BYTES / 2 - 32;
    if text.len() <= MAX_BYTES {
        return text.into();
    }
    let from = text.floor_char_boundary(KEPT_AT_EACH_END);
    let to = text.ceil_char_boundary(text.len() - KEPT_AT_EACH_END);
    format!("{}\n… {} bytes cut …\n{}", &text[..from], to - from, &text[to..]).into()
}

/// Whether this has the shape of a W3C `traceparent`. The standard says to ignore any other.
pub(crate) fn is_traceparent(text: &str) -> bool {
    let is_hex = |part: &str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.split('-').map(str::len).eq([2, 32, 16, 2]) && text.split('-').all(is_hex)
}
