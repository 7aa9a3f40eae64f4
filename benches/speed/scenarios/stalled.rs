//! What subscribers that have stopped reading cost the others, and the hub.

use anyhow::{Result, ensure};
use tokio::net::TcpStream;

use crate::crowd::{Crowd, Kind, open};
use crate::dialect::Dialect;
use crate::events::{TRAIN, event, outcome};
use crate::load::Load;
use crate::report::{Target, figure, judged, median, percentile};
use crate::rig::{Hub, Rig, until};

const READING: usize = 900;
const STALLED: usize = 100;
const MIB: f64 = (1 << 20) as f64;
/// The default of `limits.total_backlog`.
const CAP_MIB: f64 = 256.0;
/// The default of `limits.subscriber_backlog`. The stalled share their events, which count once.
const BACKLOG_MIB: f64 = 4.0;

struct Round {
    p99_alone: f64,
    p99_beside_stalled: f64,
    backlog_mib: f64,
    memory_mib: f64,
}

/// Sends 64 KiB that only the stalled subscribe to, and returns the MiB that wait for them.
async fn fill(hub: &Hub, load: &mut Load<'_>) -> Result<f64> {
    let before = hub.metric("events_total").await?;
    let output = format!(r#","output":"\"{}\"""#, "x".repeat(1800));
    let filler = |index| {
        let number = (1 << 40) + before as u64 + index;
        event(number, "Completed", &format!("filler-{number}"), "Filler", &output)
    };
    load.publish((0..32).map(filler)).await?;
    until("the filler", async || Ok(hub.metric("events_total").await? >= before + 32.0)).await?;
    Ok(hub.metric(r#"queue_bytes{queue="subscribers""#).await? / MIB)
}

async fn measure(rig: &Rig) -> Result<Round> {
    let hub = rig.hub(1, &[]).await?;
    let dialects = (0..READING).map(|_| Dialect::plain(&format!("train={TRAIN}"))).collect();
    let crowd = Crowd::gather(hub.address, Kind::Broadcast, dialects).await?;
    let mut load = Load::new(&hub, &crowd).await?;
    load.pace(rig.span() / 5, outcome).await?;
    let p99_alone = percentile(load.pace(rig.span() * 2, outcome).await?, 99);

    let mut stalled = Vec::new();
    for _ in 0..STALLED {
        let mut socket = TcpStream::connect(hub.address).await?;
        open(&mut socket, &Dialect::plain("")).await?;
        stalled.push(socket);
    }
    // Past the kernel's buffers, and well into the hub's own.
    let closed = async || hub.metric("subscribers_closed_total").await;
    while fill(&hub, &mut load).await? < BACKLOG_MIB / 2.0 && closed().await? == 0.0 {}
    hub.recorded().await?;
    let p99_beside_stalled = percentile(load.pace(rig.span() * 2, outcome).await?, 99);
    ensure!(closed().await? == 0.0, "the stalled were closed before the measurement ended");

    let mut backlog_mib = 0.0;
    while closed().await? < STALLED as f64 {
        backlog_mib = fill(&hub, &mut load).await?.max(backlog_mib);
    }
    load.pace(rig.span() / 20, outcome).await?;
    let memory_mib = hub.memory_bytes("VmHWM")? / MIB;
    Ok(Round { p99_alone, p99_beside_stalled, backlog_mib, memory_mib })
}

pub async fn run(rig: &Rig) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..rig.rounds() {
        rounds.push(measure(rig).await?);
    }
    let alone = median(rounds.iter().map(|round| round.p99_alone));
    let beside = median(rounds.iter().map(|round| round.p99_beside_stalled));
    figure("p99 of 900 alone", alone, "ms");
    figure("p99 of 900 beside 100 stalled", beside, "ms");
    judged("  against alone", beside / alone, "x", Target::AtMost(1.2));
    let most = |of: fn(&Round) -> f64| rounds.iter().map(of).fold(0.0, f64::max);
    let cap = Target::AtMost(CAP_MIB);
    judged("most that waited, until all 100 were closed", most(|it| it.backlog_mib), "MiB", cap);
    judged("most memory of the whole hub", most(|it| it.memory_mib), "MiB", cap);
    Ok(())
}
