//! A body or file of events: one object, an array, or JSON Lines.

use serde_json::value::RawValue;

use super::{ReadError, ReadLimits, Source, read_text, text};
use crate::event::{Message, Timestamp};

/// Reads all of it or nothing. Each message comes with its own text.
pub(crate) fn read_batch<'a>(
    bytes: &'a [u8],
    limits: &ReadLimits,
    now: Timestamp,
) -> Result<Vec<(Message, &'a str)>, ReadError> {
    let body = text(bytes)?;
    let not_json = |error| ReadError(format!("not valid JSON: {error}"));
    let mut messages = Vec::new();
    let mut read = |raw: &'a RawValue| {
        let json = raw.get();
        let received = read_text(json, Source::Http, limits, now).map_err(|error| {
            let offset = json.as_ptr().addr() - body.as_ptr().addr();
            let line = 1 + body[..offset].matches('\n').count();
            ReadError(format!("line {line}, event {}: {error}", messages.len() + 1))
        })?;
        messages.extend(received.message.map(|message| (message, json)));
        Ok(())
    };
    if body.trim().is_empty() {
        return Err(ReadError("there is no event; send an object, an array or JSON Lines".into()));
    }
    for value in serde_json::Deserializer::from_str(body).into_iter::<&RawValue>() {
        let value = value.map_err(not_json)?;
        if value.get().starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(value.get()).map_err(not_json)?;
            items.into_iter().try_for_each(&mut read)?;
        } else {
            read(value)?;
        }
    }
    Ok(messages)
}
