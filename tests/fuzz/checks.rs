//! What must hold for any input, besides that nothing panics, hangs or runs out of memory.

use serde_json::Value;

use crate::event::course::Course;
use crate::event::cursor::After;
use crate::event::read::{ReadLimits, Source, read_batch, read_message, read_stored};
use crate::event::stream::Format;
use crate::event::stream::page::Offset;
use crate::event::write::Wire;
use crate::event::{Event, InstanceId, Json, Timestamp};
use crate::signature::Signer;
use crate::websocket::{Fault, Incoming, Reader};

pub(crate) fn named(parser: &str) -> fn(&[u8]) {
    match parser {
        "websocket" => websocket,
        "event" => event,
        "json" => json,
        "cursor" => cursor,
        "signature" => signature,
        "graphql" => graphql,
        "properties" => properties,
        "aql" => aql,
        "deflate" => deflate,
        "schedule" => schedule,
        "stream" => stream,
        "terminal" => terminal,
        other => panic!("there is no parser named {other:?}"),
    }
}

/// How the bytes are cut into reads makes no difference, and no message is over the limit.
fn websocket(bytes: &[u8]) {
    const MOST_BYTES: usize = 200;
    let read = |step: usize| -> Vec<Result<Incoming, Fault>> {
        let (mut reader, mut heard) = (Reader::default(), Vec::new());
        for chunk in bytes.chunks(step) {
            reader.feed(chunk);
            while let Some(next) = reader.next(MOST_BYTES, true).transpose() {
                heard.push(next);
                if heard.last().is_some_and(Result::is_err) {
                    return heard;
                }
            }
            // The hub lets an empty reader go.
            if reader.is_empty() {
                reader = Reader::default();
            }
        }
        heard
    };
    let heard = read(usize::MAX);
    assert_eq!(heard, read(1));
    assert_eq!(heard, read(7));
    assert!(
        heard.iter().all(|it| !matches!(it, Ok(Incoming::Text(text)) if text.len() > MOST_BYTES))
    );
}

/// What one hub accepts, the other hubs can read from the bus and from the record.
fn event(bytes: &[u8]) {
    let (limits, now) =
        (ReadLimits { nesting: 8, name: 64, ..ReadLimits::DEFAULT }, Timestamp::default());
    let posted = read_batch(bytes, &limits, now).into_iter().flatten().map(|(message, _)| message);
    let heard = read_message(bytes, Source::Bus, &limits, now).ok().and_then(|it| it.message);
    let essence = |event: &Event| {
        let output = event.output_json().filter(|&json| json != "null").map(str::to_owned);
        (
            event.id.clone(),
            event.kind,
            event.run.clone(),
            event.timestamp,
            event.tags.clone(),
            output,
        )
    };
    let mut course = Course::default();
    for mut message in posted.chain(heard) {
        if let crate::event::Message::Event(event) = &mut message {
            let event = std::sync::Arc::make_mut(event);
            course.place(event, 0);
            let stored = event.to_json();
            assert!(!stored.contains(['\n', '\r']));
            assert_eq!(essence(&read_stored(&stored).unwrap()), essence(event));
        }
        let mut on_bus = Vec::new();
        message.write(Wire::Bus, &InstanceId::random(), &mut on_bus);
        let relayed = read_message(&on_bus, Source::Bus, &limits, now).unwrap().message.unwrap();
        assert_eq!(relayed.event().map(|it| essence(it)), message.event().map(|it| essence(it)));
    }
}

/// Compacting and redacting nothing both keep the value, and depth is never too low.
fn json(bytes: &[u8]) {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let Some(json) = str::from_utf8(bytes).ok().and_then(|text| Json::parse(text).ok()) else {
        return;
    };
    assert!(!json.get().contains(['\n', '\r']));
    let Ok(value) = serde_json::from_slice::<Value>(bytes) else { return };
    for same in [&json, &json.redacted(&|_| false).unwrap()] {
        assert_eq!(serde_json::from_str::<Value>(same.get()).unwrap(), value);
    }
    assert!(depth(&value).checked_sub(1).is_none_or(|less| json.is_deeper_than(less)));
}

/// A cursor that is read can be written and read again.
fn cursor(bytes: &[u8]) {
    if let Ok(after @ After::Cursor(cursor)) = String::from_utf8_lossy(bytes).parse() {
        assert_eq!(cursor.to_string().parse(), Ok(after));
    }
}

/// A header that the key did not make is refused, and one that it made is accepted.
fn signature(bytes: &[u8]) {
    let signer = Signer::new(&[1; 32]).unwrap();
    assert!(signer.verify(bytes, "exchange", b"{}", 1000).is_err());
    let header = signer.sign("exchange", bytes, 1000);
    assert_eq!(signer.verify(header.as_bytes(), "exchange", bytes, 1000), Ok(()));
}

fn graphql(bytes: &[u8]) {
    let mut request = async_graphql::Request::new(String::from_utf8_lossy(bytes));
    let _ = crate::screening::screen(&mut request, crate::GraphQlLimits { complexity: 2000 });
}

/// Any text, once escaped, comes through as one name and as one value.
fn properties(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).into_owned();
    crate::property_list::assignments(&text);
    crate::property_list::jfrog_assignments(&text);
    let escaped = ['\\', ',', '|', '=', ';']
        .iter()
        .fold(text.clone(), |text, c| text.replace(*c, &format!("\\{c}")));
    let read = crate::property_list::assignments(&format!("{escaped}={escaped}"));
    assert_eq!(read, [(text.clone(), vec![text])].into());
}

/// A search reads only the paths under its prefix, so every match must be there.
fn aql(bytes: &[u8]) {
    let Ok(search) = crate::aql::parse(&String::from_utf8_lossy(bytes)) else { return };
    for path in ["a", "a/b", "a/b/c", "ab/c", ".a/b", "é/b"] {
        let item = crate::replica::Item { path: path.into(), ..Default::default() };
        if search.criterion.matches("r", &item) {
            assert!(path.starts_with(search.criterion.prefix("r").unwrap()));
        }
    }
}

/// Compressed and stored blocks can be joined, and nothing inflates far past its limit.
fn deflate(bytes: &[u8]) {
    use crate::deflate::{END, inflate, negotiate, write_compressed, write_literal};
    let text = String::from_utf8_lossy(bytes);
    negotiate(text.lines());
    assert!(inflate(bytes, 100).map_or(0, |it| it.len()) <= 101);
    let mut message = Vec::new();
    write_literal(&mut message, &text);
    write_compressed(&mut message, bytes).unwrap();
    message.extend(END);
    assert_eq!(inflate(&message, 1 << 20).unwrap(), [text.as_bytes(), bytes].concat());
}

/// A schedule's times go forward, also across both changes of clocks in 2026.
fn schedule(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Ok(schedule) = crate::schedule::Schedule::parse(&text, Some("Europe/Berlin")) else {
        return;
    };
    for after in [1_774_745_999_500, 1_792_889_999_500, 1_792_891_000_000] {
        assert!(schedule.next_after(after).is_none_or(|next| next > after));
    }
}

/// Whatever a JSON stream takes can be read as an array, and an offset can be written again.
fn stream(bytes: &[u8]) {
    if let Ok(stored) = Format::Json.store(bytes.to_vec().into()) {
        let array = [b"[", &*stored, &*stored, b"0]"].concat();
        serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(&array).unwrap();
    }
    if let Some(offset) = Offset::parse(&String::from_utf8_lossy(bytes)) {
        assert_eq!(Offset::parse(&offset.to_string()), Some(offset));
    }
}

/// No terminal code is left in a logged line or in what a search compares.
fn terminal(bytes: &[u8]) {
    let lines = crate::screen::Screen::default().write(bytes);
    assert!(!lines.iter().any(|line| line.contains(['\x1b', '\r', '\n'])));
    let text = String::from_utf8_lossy(bytes);
    assert!(!crate::event::search::folded(&text).contains('\x1b'));
    crate::event::search::pattern_excerpt(&crate::event::search::failure_pattern(&text, "run-a"));
}
