//! A body or file of events: one object, an array, or JSON Lines.

use serde::Deserializer;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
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
            let mut array = serde_json::Deserializer::from_str(value.get());
            array.deserialize_seq(EachItem(&mut read)).map_err(not_json)??;
        } else {
            read(value)?;
        }
    }
    mark_request(&mut messages, body);
    Ok(messages)
}

/// Takes an array's items one at a time, since a list of tiny ones would be many times their size.
struct EachItem<F>(F);

impl<'a, F: FnMut(&'a RawValue) -> Result<(), ReadError>> Visitor<'a> for EachItem<F> {
    type Value = Result<(), ReadError>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut result = Ok(());
        while let Some(item) = items.next_element()? {
            result = result.and_then(|()| self.0(item));
        }
        Ok(result)
    }
}

/// How many messages a body holds, at a small part of the cost of reading them.
pub(crate) fn count_messages(bytes: &[u8]) -> usize {
    let values = serde_json::Deserializer::from_str(text(bytes).unwrap_or_default())
        .into_iter::<&RawValue>();
    let count = |value: &RawValue| {
        serde_json::from_str::<Vec<IgnoredAny>>(value.get()).map_or(1, |all| all.len())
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
