//! What a subscriber says to begin, and how what it hears is cut into messages.

use anyhow::{Result, bail};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::rig::CHANNEL;

pub const SECRET: &str = "a secret that only these benchmarks use";

#[derive(Clone, Copy)]
pub enum Framing {
    WebSocket,
    Lines,
}

pub struct Dialect {
    /// An HTTP request, if the server speaks HTTP.
    pub request: Option<String>,
    /// Sent once the request has been answered.
    pub greeting: Vec<u8>,
    pub framing: Framing,
    /// What the message holds that confirms the subscription.
    pub confirmation: &'static str,
}

impl Dialect {
    pub fn plain(query: &str) -> Self {
        Self::websocket(&format!("/ws?{query}"), "", &[], "subscribed")
    }

    pub fn compressed() -> Self {
        Self::websocket(
            "/ws",
            "Sec-WebSocket-Extensions: permessage-deflate\r\n",
            &[],
            "subscribed",
        )
    }

    pub fn signalr() -> Self {
        let handshake = "{\"protocol\":\"json\",\"version\":1}\x1e";
        Self::websocket("/hubs/trax-events", "", &[handshake], "{}")
    }

    pub fn graphql(fields: &str) -> Self {
        let query = format!(
            "subscription {{ events {{ ... on Event {{ {fields} }} ... on Notice {{ type }} }} }}"
        );
        let subscribe = json!({ "type": "subscribe", "id": "1", "payload": { "query": query } });
        let messages = [r#"{"type":"connection_init"}"#, &subscribe.to_string()];
        let header = "Sec-WebSocket-Protocol: graphql-transport-ws\r\n";
        Self::websocket("/graphql", header, &messages, "subscribed")
    }

    pub fn sse() -> Self {
        let request = Some("GET /sse HTTP/1.1\r\nHost: localhost\r\n\r\n".into());
        Self { request, greeting: Vec::new(), framing: Framing::Lines, confirmation: "subscribed" }
    }

    pub fn redis() -> Self {
        let greeting = format!("SUBSCRIBE {CHANNEL}\r\n").into();
        Self { request: None, greeting, framing: Framing::Lines, confirmation: "subscribe" }
    }

    fn websocket(path: &str, header: &str, messages: &[&str], confirmation: &'static str) -> Self {
        let key = tokio_tungstenite::tungstenite::handshake::client::generate_key();
        let request = Some(format!(
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n{header}\r\n"
        ));
        let mut greeting = Vec::new();
        for message in messages {
            let mut frame = Frame::message(message.to_string(), OpCode::Data(Data::Text), true);
            frame.header_mut().mask = Some(fastrand::u32(..).to_be_bytes());
            frame.format(&mut greeting).expect("a vector takes any write");
        }
        Self { request, greeting, framing: Framing::WebSocket, confirmation }
    }
}

impl Framing {
    /// Takes the first message off `bytes`, if all of it is there. A stock client would be the
    /// bottleneck, since it copies each message.
    pub fn next<'a>(self, bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
        let (start, end) = match (self, *bytes) {
            (Self::Lines, all) => (0, memchr::memchr(b'\n', all).map_or(usize::MAX, |at| at + 1)),
            (_, &[0x81 | 0x89, length @ ..126, ..]) => (2, 2 + usize::from(length)),
            (_, &[0x81, 126, high, low, ..]) => {
                (4, 4 + usize::from(u16::from_be_bytes([high, low])))
            }
            (_, [] | [_] | [0x81, 126, ..]) => return Ok(None),
            (_, other) => bail!("an unexpected frame: {}", other.escape_ascii()),
        };
        let Some((message, rest)) = bytes.split_at_checked(end) else { return Ok(None) };
        *bytes = rest;
        Ok(Some(&message[start..]))
    }
}

/// For watching one run, or else for everything.
pub fn token(run: Option<&str>) -> Result<String> {
    let exp = jiff::Timestamp::now().as_second() + 3600;
    let claims = match run {
        Some(run) => json!({ "exp": exp, "scope": "subscribe", "runs": [run] }),
        None => json!({ "exp": exp, "scope": "admin" }),
    };
    let key = EncodingKey::from_secret(SECRET.as_bytes())?;
    Ok(jsonwebtoken::encode(&Header::default(), &claims, &key)?)
}
