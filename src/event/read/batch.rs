//! A body or file of events: one object, an array, or JSON Lines.

use serde_json::value::RawValue;

use super::{ReadError, ReadLimits, Source, read_text, slips, stable_hash, text};
use crate::event::course::Anonymous;
use crate::event::{Message, Timestamp};

/// Reads all of it or nothing. Each message comes with its own text.
pub(crate) fn read_batch<'a>(
    bytes: &'a [u8],
    limits: &ReadLimits,
    now: Timestamp,
) -> Result<Vec<(Message, &'a str)>, ReadError> {
    let body = text(bytes)?;
    let not_json = |error| ReadError(slips::not_json(body, &error));
    let mut messages = Vec::new();
    let mut read = |raw: &'a RawValue| {
        if messages.len() == limits.batch {
            return Err(ReadError(format!(
                "there are over {} events (limits.request_events)",
                limits.batch
            )));
        }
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
    mark_request(&mut messages, body);
    Ok(messages)
}

/// How many messages a body holds, at a small part of the cost of reading them.
pub(crate) fn count_messages(bytes: &[u8]) -> usize {
    let values = serde_json::Deserializer::from_str(text(bytes).unwrap_or_default())
        .into_iter::<&RawValue>();
    let count = |value: &RawValue| {
        serde_json::from_str::<Vec<serde::de::IgnoredAny>>(value.get()).map_or(1, |all| all.len())
    };
    values.map_while(Result::ok).map(count).sum()
}

/// Lets a run tell this request, sent again, from another that has some of the same events.
fn mark_request(messages: &mut [(Message, &str)], body: &str) {
    let mut request = None;
    for ((message, _), index) in messages.iter_mut().zip(0..) {
        if let Message::Event(event) = message
            && event.anonymous.is_some()
        {
            let request = *request.get_or_insert_with(|| stable_hash(body, b""));
            std::sync::Arc::make_mut(event).anonymous = Some(Anonymous { request, index });
        }
    }
}
