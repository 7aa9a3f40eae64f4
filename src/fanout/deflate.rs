//! `permessage-deflate` (RFC 7692) without context takeover. A message then depends on no other, so
//! it is compressed once for all of its subscribers, and a connection keeps no compressor.

use std::io::Read;

use flate2::read::DeflateDecoder;
use flate2::{Compress, Compression, FlushCompress};

/// A smaller message goes as it is: it fits in one packet anyway.
pub(crate) const FROM_BYTES: usize = 1024;
/// Ends a message: an empty stored block, without the four bytes that the reader adds.
pub(crate) const END: &[u8] = &[0];
const STORED_HEADER_BYTES: usize = 5;
const AGREED: &str = "permessage-deflate; server_no_context_takeover; client_no_context_takeover";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Deflate {
    Off,
    /// The client wants a smaller window than shared messages are made with, so it gets plain ones.
    Inbound,
    BothWays,
}

/// Takes the first offer that can be met. Returns what is agreed, and the header that says so.
pub(crate) fn negotiate<'a>(offers: impl Iterator<Item = &'a str>) -> Option<(Deflate, String)> {
    let mut offers = offers.flat_map(|header| header.split(','));
    offers.find_map(|offer| {
        let mut parts = offer.split(';').map(str::trim);
        parts.next().filter(|name| name.eq_ignore_ascii_case("permessage-deflate"))?;
        let (mut window, mut names) = (None, std::collections::BTreeSet::new());
        for part in parts {
            let (name, value) = part
                .split_once('=')
                .map_or((part, None), |(name, value)| (name.trim(), Some(value)));
            let bits = |value: &str| {
                value.trim().trim_matches('"').parse::<u8>().ok().filter(|it| (8..=15).contains(it))
            };
            match (names.insert(name).then_some(name)?, value) {
                (
                    "server_no_context_takeover"
                    | "client_no_context_takeover"
                    | "client_max_window_bits",
                    None,
                ) => {}
                ("client_max_window_bits", Some(value)) => drop(bits(value)?),
                ("server_max_window_bits", Some(value)) => window = Some(bits(value)?),
                _ => return None,
            }
        }
        let deflate =
            if window.is_some_and(|bits| bits < 15) { Deflate::Inbound } else { Deflate::BothWays };
        let window = window.map(|bits| format!("; server_max_window_bits={bits}"));
        Some((deflate, [AGREED, &window.unwrap_or_default()].concat()))
    })
}

/// Appends blocks that refer to nothing before them and end on a byte, so that others can follow.
pub(crate) fn write_compressed(out: &mut Vec<u8>, bytes: &[u8]) -> std::io::Result<()> {
    // Not `DeflateEncoder`, whose `flush` leaves the last bytes out when its own buffer is full.
    let mut compressor = Compress::new(Compression::fast(), false);
    loop {
        let rest = &bytes[compressor.total_in() as usize..];
        out.reserve(rest.len() / 2 + 1024);
        compressor.compress_vec(rest, out, FlushCompress::Sync)?;
        // Room to spare after a call that ends in the flush's mark shows that all is out.
        let is_read = compressor.total_in() == bytes.len() as u64;
        if is_read && out.len() < out.capacity() && out.ends_with(&[0, 0, 0xff, 0xff]) {
            return Ok(());
        }
    }
}

pub(crate) fn literal_length(text: &str) -> usize {
    text.len() + text.len().div_ceil(u16::MAX.into()) * STORED_HEADER_BYTES
}

/// Appends a text as stored blocks.
pub(crate) fn write_literal(out: &mut Vec<u8>, text: &str) {
    for chunk in text.as_bytes().chunks(u16::MAX.into()) {
        let [low, high] = (chunk.len() as u16).to_le_bytes();
        out.extend_from_slice(&[0, low, high, !low, !high]);
        out.extend_from_slice(chunk);
    }
}

/// Inflates a message, but no more than one byte past `most_bytes`.
pub(crate) fn inflate(message: &[u8], most_bytes: usize) -> std::io::Result<Vec<u8>> {
    // What the sender has left off, and then a final block.
    const TAIL: &[u8] = &[0, 0, 0xff, 0xff, 1, 0, 0, 0xff, 0xff];
    let mut inflated = Vec::new();
    DeflateDecoder::new(message.chain(TAIL))
        .take(most_bytes as u64 + 1)
        .read_to_end(&mut inflated)?;
    Ok(inflated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_barely_shrinks_comes_out_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..200_000).step_by(4096) {
            let bytes: Vec<_> = (0..length).map(|_| random.u8(..200)).collect();
            let mut message = Vec::new();
            write_compressed(&mut message, &bytes).unwrap();
            message.extend(END);
            assert!(inflate(&message, length).is_ok_and(|it| it == bytes), "{length} bytes");
        }
    }
}
