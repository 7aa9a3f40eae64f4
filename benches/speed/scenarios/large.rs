//! Outputs of 1 MB go to 1,000 subscribers, plain and compressed, in Ethernet's segments.

use std::io::Read;
use std::net::SocketAddr;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use tokio::io::{AsyncRead, AsyncReadExt, BufReader};
use tokio::net::TcpSocket;

use crate::crowd::open;
use crate::dialect::Dialect;
use crate::events::{TRAIN, event, number_in, run_id};
use crate::report::{Target, figure, judged};
use crate::rig::{CHANNEL, Rig};

const SUBSCRIBERS: usize = 1000;
const ROWS: usize = 20_000;

fn large_outcome(number: u64) -> String {
    let row =
        |index| format!(r#"{{"id":{index},"sku":"{:08x}","state":"imported"}}"#, fastrand::u32(..));
    let output = format!("[{}]", (0..ROWS).map(row).collect::<Vec<_>>().join(","));
    event(
        number,
        "Completed",
        &run_id(number),
        TRAIN,
        &format!(r#","output":{}"#, serde_json::Value::from(output)),
    )
}

async fn subscribe(
    address: SocketAddr,
    dialect: &Dialect,
) -> Result<impl AsyncRead + Unpin + use<>> {
    let socket = TcpSocket::new_v4()?;
    socket2::SockRef::from(&socket).set_tcp_mss(1460)?;
    let mut stream = socket.connect(address).await?;
    let unread = open(&mut stream, dialect).await?;
    let mut reader = BufReader::with_capacity(
        64 << 10,
        AsyncReadExt::chain(std::io::Cursor::new(unread), stream),
    );
    ensure!(next_message(&mut reader).await?.0.starts_with(br#"{"type":"subscribed""#));
    Ok(reader)
}

/// The start of the next text, and how many bytes it took on the wire.
async fn next_message(from: &mut (impl AsyncRead + Unpin)) -> Result<(Vec<u8>, u64)> {
    loop {
        let first = from.read_u8().await?;
        let length = match from.read_u8().await? {
            126 => from.read_u16().await?.into(),
            127 => from.read_u64().await?,
            short => short.into(),
        };
        let mut start = vec![0; length.min(1024) as usize];
        from.read_exact(&mut start).await?;
        let rest = length - start.len() as u64;
        ensure!(
            tokio::io::copy(&mut (&mut *from).take(rest), &mut tokio::io::sink()).await? == rest
        );
        match first {
            0x89 => {}
            0x81 => return Ok((start, length)),
            0xc1 => {
                let mut inflated = vec![0; 200];
                flate2::read::DeflateDecoder::new(&start[..]).read_exact(&mut inflated)?;
                return Ok((inflated, length));
            }
            _ => anyhow::bail!("a subscriber was closed: {}", start.escape_ascii()),
        }
    }
}

/// Returns the hub's CPU for a delivery, in µs.
async fn measure(rig: &Rig, name: &str, dialect: Dialect) -> Result<f64> {
    let hub = rig.hub(1, &[]).await?;
    let mut readers =
        try_join_all((0..SUBSCRIBERS).map(|_| subscribe(hub.address, &dialect))).await?;
    let mut redis =
        redis::Client::open(hub.redis.url())?.get_multiplexed_async_connection().await?;
    let (events, cpu, mut bytes) = (rig.sized(5, 1), hub.cpu_seconds()?, 0);
    for number in 0..events {
        redis::cmd("PUBLISH")
            .arg(CHANNEL)
            .arg(large_outcome(number))
            .exec_async(&mut redis)
            .await?;
        for (start, length) in try_join_all(readers.iter_mut().map(next_message)).await? {
            ensure!(number_in(&start) == Some(number), "{} came", start.escape_ascii());
            bytes = length;
        }
    }
    let micros = (hub.cpu_seconds()? - cpu) * 1e6 / (events as f64 * SUBSCRIBERS as f64);
    figure(name, bytes as f64 / 1000.0, "kB a message");
    figure("  CPU for a delivery", micros, "µs");
    judged(
        "  the hub's peak memory",
        hub.memory_bytes("VmHWM")? / f64::from(1 << 20),
        "MiB",
        Target::AtMost(100.0),
    );
    Ok(micros)
}

pub async fn run(rig: &Rig) -> Result<()> {
    let plain = measure(rig, "plain", Dialect::plain("")).await?;
    let compressed = measure(rig, "compressed", Dialect::compressed()).await?;
    figure("  CPU against plain", compressed / plain, "x");
    Ok(())
}
