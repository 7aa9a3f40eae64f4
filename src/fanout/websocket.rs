//! The server's side of WebSocket framing (RFC 6455), with no socket and no standing buffer.
//!
//! tungstenite's own connection keeps two buffers and copies every message into one of them,
//! which is more than a whole connection may cost here. Its header parser is used as it is.

use std::io::Cursor;

use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

pub(crate) const TEXT: u8 = 0x1;
pub(crate) const CLOSE: u8 = 0x8;
pub(crate) const PING: u8 = 0x9;
pub(crate) const PONG: u8 = 0xa;
/// Goes with the opcode of a compressed message.
pub(crate) const DEFLATED: u8 = 0x40;
const MOST_CONTROL_BYTES: usize = 125;

#[derive(Debug, PartialEq)]
pub(crate) enum Incoming {
    Text(String),
    Binary(Vec<u8>),
    Ping(Vec<u8>),
    Close(Option<u16>),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    TooLarge,
    /// With its close code.
    Broken(u16, &'static str),
}

const NO_EXTENSION: Fault = Fault::Broken(1002, "no such extension was agreed");
const NOT_UTF8: Fault = Fault::Broken(1007, "text must be UTF-8");

#[derive(Default)]
pub(crate) struct Reader {
    bytes: Vec<u8>,
    consumed: usize,
    /// The fragments so far, and the header of the first.
    message: Option<(Vec<u8>, FrameHeader)>,
}

impl Reader {
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.consumed));
        self.bytes.extend_from_slice(bytes);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.consumed == self.bytes.len() && self.message.is_none()
    }

    /// The next whole message, if it has come. One that is too large is refused by its header.
    pub(crate) fn next(
        &mut self,
        most_bytes: usize,
        inflates: bool,
    ) -> Result<Option<Incoming>, Fault> {
        while let Some((header, payload)) = self.next_frame(most_bytes)? {
            let may_be_deflated =
                inflates && matches!(header.opcode, OpCode::Data(Data::Text | Data::Binary));
            if header.rsv1 && !may_be_deflated {
                return Err(NO_EXTENSION);
            }
            let is_final = header.is_final;
            let (mut message, first) = match (header.opcode, self.message.take()) {
                (OpCode::Control(control), message) => {
                    self.message = message;
                    match control {
                        Control::Ping => return Ok(Some(Incoming::Ping(payload))),
                        Control::Close => return read_close(&payload).map(Some),
                        _ => continue,
                    }
                }
                (OpCode::Data(Data::Text | Data::Binary), None) => (payload, header),
                (OpCode::Data(Data::Continue), Some((mut message, first))) => {
                    message.extend(payload);
                    (message, first)
                }
                _ => return Err(Fault::Broken(1002, "a fragment is out of place")),
            };
            if !is_final {
                self.message = Some((message, first));
                continue;
            }
            if first.rsv1 {
                let inflated = super::deflate::inflate(&message, most_bytes);
                message =
                    inflated.map_err(|_| Fault::Broken(1007, "the message cannot be inflated"))?;
            }
            return match first.opcode {
                _ if message.len() > most_bytes => Err(Fault::TooLarge),
                OpCode::Data(Data::Text) => {
                    String::from_utf8(message).map(Incoming::Text).map_err(|_| NOT_UTF8)
                }
                _ => Ok(Incoming::Binary(message)),
            }
            .map(Some);
        }
        Ok(None)
    }

    fn next_frame(&mut self, most_bytes: usize) -> Result<Option<(FrameHeader, Vec<u8>)>, Fault> {
        let unread = &self.bytes[self.consumed..];
        let mut cursor = Cursor::new(unread);
        let parsed = FrameHeader::parse(&mut cursor);
        let parsed = parsed.map_err(|_| Fault::Broken(1002, "the opcode is reserved"))?;
        let Some((header, length)) = parsed else { return Ok(None) };
        let mask = header.mask.ok_or(Fault::Broken(1002, "a client must mask its frames"))?;
        if header.rsv2 || header.rsv3 {
            return Err(NO_EXTENSION);
        }
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        let gathered = self.message.as_ref().map_or(0, |(message, _)| message.len());
        match header.opcode {
            OpCode::Control(_) if !header.is_final || length > MOST_CONTROL_BYTES => {
                return Err(Fault::Broken(1002, "a control frame must be whole and short"));
            }
            OpCode::Data(_) if length.saturating_add(gathered) > most_bytes => {
                return Err(Fault::TooLarge);
            }
            _ => {}
        }
        let start = cursor.position() as usize;
        let Some(masked) = unread[start..].get(..length) else { return Ok(None) };
        let payload =
            masked.iter().zip(mask.iter().cycle()).map(|(byte, key)| byte ^ key).collect();
        self.consumed += start + length;
        Ok(Some((header, payload)))
    }
}

fn read_close(payload: &[u8]) -> Result<Incoming, Fault> {
    match payload.split_first_chunk().map(|(code, why)| (u16::from_be_bytes(*code), why)) {
        None if payload.is_empty() => Ok(Incoming::Close(None)),
        Some((_, why)) if str::from_utf8(why).is_err() => Err(NOT_UTF8),
        Some((code, _)) if CloseCode::from(code).is_allowed() => Ok(Incoming::Close(Some(code))),
        _ => Err(Fault::Broken(1002, "the close code may not be sent")),
    }
}

#[inline]
pub(crate) fn write_header(out: &mut Vec<u8>, opcode: u8, length: usize) {
    let first = 0x80 | opcode;
    match u16::try_from(length).map(u16::to_be_bytes) {
        Ok([0, short @ ..126]) => out.extend_from_slice(&[first, short]),
        Ok([high, low]) => out.extend_from_slice(&[first, 126, high, low]),
        Err(_) => {
            out.extend_from_slice(&[first, 127]);
            out.extend_from_slice(&(length as u64).to_be_bytes());
        }
    }
}

pub(crate) fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(payload.len() + 10);
    write_header(&mut out, opcode, payload.len());
    out.extend_from_slice(payload);
    out
}

/// For a transport without frames of its own: a message, or else the end.
pub(crate) fn as_sent_by_a_client(text: Option<&[u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    write_header(&mut out, if text.is_some() { TEXT } else { CLOSE }, text.map_or(0, <[u8]>::len));
    // A mask of zeros changes nothing.
    out[1] |= 0x80;
    [&out, &[0; 4][..], text.unwrap_or_default()].concat()
}

pub(crate) fn close_frame(code: Option<u16>, why: &str) -> Vec<u8> {
    let why = &why.as_bytes()[..why.floor_char_boundary(MOST_CONTROL_BYTES - 2)];
    frame(CLOSE, &code.map_or_else(Vec::new, |code| [&code.to_be_bytes(), why].concat()))
}
