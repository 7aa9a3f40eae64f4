//! The engine's decisions that need no socket.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::io::{AsyncRead, DuplexStream, ReadBuf};

use super::budget::{Budget, PLACE_BYTES};
use super::deflate::{Deflate, negotiate};
use super::form::Frame;
use super::sent_states::SentStates;
use super::websocket::{self, Fault, Incoming, Reader};
use super::wire::{Envelope, Framing, Io, Wire};
use crate::event::EventType::*;
use crate::event::{Attempt, Event, EventType, Timestamp};

impl Io for DuplexStream {}

/// All that a client gets of a wire, through a socket that takes little at a time.
fn received(wire: &Wire) -> Vec<u8> {
    let ((mut near, mut far), budget) = (tokio::io::duplex(1460), Budget::new(0, 1));
    let (mut context, mut all) = (Context::from_waker(Waker::noop()), Vec::new());
    let mut unsent = wire.send(&mut near, &mut context, &budget).ok().unwrap();
    while all.len() < wire.len() {
        let mut room = [0; 1460];
        let mut read = ReadBuf::new(&mut room);
        assert!(Pin::new(&mut far).poll_read(&mut context, &mut read).is_ready());
        all.extend(read.filled());
        unsent.take_if(|unsent| unsent.send(&mut near, &mut context).ok().unwrap());
    }
    assert!(unsent.is_none() && budget.used() == 0);
    assert!(matches!(
        Pin::new(&mut far).poll_read(&mut context, &mut ReadBuf::new(&mut [0])),
        Poll::Pending
    ));
    all
}

/// Reads a frame of the hub's as if a client had sent it.
fn read_back(frame: &[u8], most_bytes: usize) -> Result<Option<Incoming>, Fault> {
    let header = match frame[1] {
        126 => 4,
        127 => 10,
        _ => 2,
    };
    let mut reader = Reader::default();
    reader.feed(
        &[&[frame[0], frame[1] | 0x80], &frame[2..header], &[0; 4], &frame[header..]].concat(),
    );
    reader.next(most_bytes, true)
}

#[test]
fn a_message_reads_the_same_whether_it_is_copied_shared_or_compressed() {
    let mut rng = fastrand::Rng::with_seed(1);
    for size in [10, 2000, 9000, 300_000] {
        let text: String = std::iter::repeat_with(|| rng.lowercase()).take(size).collect();
        let plain = Arc::new(Frame::message(text.clone()));
        let numbered =
            Arc::new(Frame { sequence_at: vec![3, size], ..Frame::message(text.clone()) });
        for deflate in [Deflate::Off, Deflate::Inbound, Deflate::BothWays] {
            let envelope = Envelope { opening: "{id:", sequence: "17" };
            let wrapped = format!("{{id:{}17{}17}}", &text[..3], &text[3..]);
            for (frame, envelope, expected) in
                [(&plain, None, text.clone()), (&numbered, Some(envelope), wrapped)]
            {
                let mut wire = Wire::default();
                wire.append(frame, Framing::WebSocket(deflate), envelope);
                let bytes = received(&wire);
                assert_eq!(bytes.len() < size, deflate == Deflate::BothWays && size > 1024);
                assert_eq!(read_back(&bytes, 1 << 20), Ok(Some(Incoming::Text(expected))));
            }
        }
    }
}

#[test]
fn a_message_that_inflates_past_the_limit_is_refused() {
    let mut wire = Wire::default();
    wire.append(
        &Arc::new(Frame::message("a".repeat(1 << 20))),
        Framing::WebSocket(Deflate::BothWays),
        None,
    );
    assert_eq!(read_back(&received(&wire), 64 << 10), Err(Fault::TooLarge));
    let garbage = websocket::frame(websocket::TEXT | websocket::DEFLATED, &[0xff; 8]);
    assert!(matches!(read_back(&garbage, 100), Err(Fault::Broken(1007, _))));
}

#[test]
fn the_first_offer_that_can_be_met_is_taken() {
    let agreed = |offers: &str| negotiate([offers].into_iter()).map(|(deflate, _)| deflate);
    assert_eq!(agreed("permessage-deflate; client_max_window_bits"), Some(Deflate::BothWays));
    assert_eq!(
        agreed("x, permessage-deflate; server_max_window_bits=\"9\""),
        Some(Deflate::Inbound)
    );
    assert_eq!(agreed("permessage-deflate; odd, permessage-deflate"), Some(Deflate::BothWays));
    for bad in [
        "server_max_window_bits",
        "server_max_window_bits=16",
        "client_max_window_bits; client_max_window_bits",
    ] {
        assert_eq!(agreed(&format!("permessage-deflate; {bad}")), None, "{bad}");
    }
}

#[test]
fn a_shared_frame_counts_once_and_only_the_heaviest_shard_must_act() {
    let (budget, frame) = (Budget::new(1000, 2), Arc::new(Frame::message("a".repeat(5000))));
    let claims: Vec<_> = (0..3).map(|_| budget.claim_frame(&frame)).collect();
    assert_eq!(budget.used(), 5000 + 3 * PLACE_BYTES);
    assert!(budget.is_overdrawn_by(0, 10_000) && !budget.is_overdrawn_by(1, 5000));
    drop(claims);
    assert!(budget.used() == 0 && !budget.is_overdrawn_by(0, 10_000));
}

fn event(kind: EventType, attempt: u32, millis: i64) -> Event {
    let (id, at) = (format!("{kind:?}{attempt}{millis}").into(), Timestamp::from_millis(millis));
    Event {
        attempt: Some(Attempt(attempt)),
        ..Event::new(id, kind, "run".into(), "Job".into(), at)
    }
}

#[test]
fn the_live_feed_neither_repeats_a_snapshot_nor_goes_back_behind_it() {
    let cases = [
        (event(Started, 1, 0), event(Started, 1, 0), false),
        (event(Started, 1, 0), event(Completed, 1, 1), true),
        (event(Completed, 1, 5), event(Started, 1, 0), false),
        (event(Completed, 1, 5), event(Started, 2, 0), true),
        (event(Progress, 1, 5), event(Progress, 1, 4), false),
        (event(Started, 2, 5), event(Retrying, 1, 4), false),
        (Event { presumed: true, ..event(Failed, 1, 5) }, event(Resumed, 1, 6), true),
        (event(Completed, 2, 5), Event { correction: true, ..event(Started, 1, 0) }, true),
    ];
    for (snapshot, live, is_news) in cases {
        let mut sent_states = SentStates::new(0);
        assert!(sent_states.admit(&snapshot, true));
        assert_eq!(
            sent_states.admit(&live, false),
            is_news,
            "{:?} after {:?}",
            live.id,
            snapshot.id
        );
    }
}
