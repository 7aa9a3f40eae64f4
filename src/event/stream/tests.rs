use super::page::Page;
use super::*;

const FIRST: Attempt = Attempt::FIRST;

fn opening() -> Opening {
    Opening { content_type: "text/plain".into(), ..Opening::default() }
}

fn stream() -> Stream {
    Stream::create(StreamId(1), &opening(), FIRST, 0).0
}

fn append(bytes: &[u8]) -> Append {
    Append { content_type: "text/plain".into(), bytes: bytes.to_vec().into(), ..Append::default() }
}

#[test]
fn pieces_and_recent_bytes_are_together_all_that_was_appended() {
    let (mut random, mut stream) = (fastrand::Rng::with_seed(7), stream());
    let (mut written, mut stored) = (Vec::new(), Vec::new());
    for _ in 0..200 {
        let length =
            random.choice([1, 20, RECENT_BYTES, RECENT_BYTES + 1, PIECE_BYTES + 5]).unwrap();
        let bytes = vec![random.u8(..); length];
        let Ok(Appended::Now(pieces)) = stream.append(&append(&bytes), FIRST, u64::MAX) else {
            panic!()
        };
        written.extend(bytes);
        for (end, piece) in pieces {
            stored.extend_from_slice(&piece);
            assert_eq!(end, stored.len() as u64);
        }
    }
    assert!([stored, stream.recent].concat() == written);
}

#[test]
fn a_run_s_completion_makes_whole_only_what_its_last_attempt_wrote() {
    let ended = |mut stream: Stream, attempt| {
        stream.end_with_run(Ending::Completed, attempt);
        stream.head.ending.unwrap()
    };
    assert_eq!(ended(stream(), FIRST), Ending::Completed);
    assert_eq!(ended(stream(), FIRST.next()), Ending::Lost);
    let promising = Opening { will_close: true, ..opening() };
    assert_eq!(ended(Stream::create(StreamId(1), &promising, FIRST, 0).0, FIRST), Ending::Lost);
    let mut retried = stream();
    retried.append(&append(b"half"), FIRST, 100).unwrap();
    retried.reopen(&opening(), FIRST.next()).unwrap();
    assert_eq!(retried.head.attempt_offset, Some(4));
    assert_eq!(ended(retried, FIRST.next()), Ending::Completed);
}

#[test]
fn events_keep_spaces_and_hold_back_half_a_character() {
    let head = Head { format: Format::Text, tail: 5, ..Head::default() };
    let events = Page { head, from: 0, bytes: Bytes::from_static(b" a\nb\xc3") }.events(false, 1);
    assert!(events.text.starts_with("event: data\ndata:  a\ndata:b\n\nevent: control\n"));
    assert_eq!(events.next, 4);
}
