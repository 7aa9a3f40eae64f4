//! An echo server on the hub's own WebSocket framing, for Autobahn's suite. It prints its port.

#[allow(dead_code)]
#[path = "../../src/fanout/deflate.rs"]
mod deflate;
#[allow(dead_code)]
#[path = "../../src/fanout/websocket.rs"]
mod websocket;

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use deflate::Deflate;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use websocket::{Fault, Incoming, PONG, Reader, TEXT, close_frame, frame};

const BINARY: u8 = 0x2;
/// The suite's largest message.
const MOST_BYTES: usize = 16 << 20;

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    loop {
        let (socket, _) = listener.accept()?;
        std::thread::spawn(move || echo(&socket));
    }
}

fn accept(input: impl BufRead, mut output: &TcpStream) -> io::Result<Deflate> {
    let head: Vec<_> =
        input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let values = |name: &'static str| head.iter().filter_map(move |line| line.strip_prefix(name));
    let accept = derive_accept_key(values("Sec-WebSocket-Key: ").collect::<String>().as_bytes());
    let agreed = deflate::negotiate(values("Sec-WebSocket-Extensions: "));
    let extension: String =
        agreed.iter().map(|(_, it)| format!("Sec-WebSocket-Extensions: {it}\r\n")).collect();
    let fixed = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade";
    output.write_all(
        format!("{fixed}\r\n{extension}Sec-WebSocket-Accept: {accept}\r\n\r\n").as_bytes(),
    )?;
    Ok(agreed.map_or(Deflate::Off, |(deflate, _)| deflate))
}

fn message(opcode: u8, bytes: &[u8], agreed: Deflate) -> io::Result<Vec<u8>> {
    if agreed != Deflate::BothWays || bytes.len() < deflate::FROM_BYTES {
        return Ok(frame(opcode, bytes));
    }
    let mut deflated = Vec::new();
    deflate::write_compressed(&mut deflated, bytes)?;
    Ok(frame(opcode | websocket::DEFLATED, &[&deflated, deflate::END].concat()))
}

fn echo(mut socket: &TcpStream) -> io::Result<u64> {
    socket.set_nodelay(true)?;
    let (mut input, mut reader) = (BufReader::new(socket), Reader::default());
    let agreed = accept(&mut input, socket)?;
    let farewell = loop {
        match reader.next(MOST_BYTES, agreed != Deflate::Off) {
            Ok(Some(Incoming::Text(text))) => {
                socket.write_all(&message(TEXT, text.as_bytes(), agreed)?)?
            }
            Ok(Some(Incoming::Binary(bytes))) => {
                socket.write_all(&message(BINARY, &bytes, agreed)?)?
            }
            Ok(Some(Incoming::Ping(bytes))) => socket.write_all(&frame(PONG, &bytes))?,
            Ok(Some(Incoming::Close(code))) => break close_frame(code, ""),
            Err(Fault::TooLarge) => break close_frame(Some(1009), ""),
            Err(Fault::Broken(code, why)) => break close_frame(Some(code), why),
            Ok(None) if input.fill_buf()?.is_empty() => return Ok(0),
            Ok(None) => {
                reader.feed(input.buffer());
                input.consume(input.buffer().len());
            }
        }
    };
    socket.write_all(&farewell)?;
    socket.shutdown(Shutdown::Write)?;
    // Closing with bytes unread would reset the connection, and could lose the close frame.
    io::copy(&mut input, &mut io::sink())
}
