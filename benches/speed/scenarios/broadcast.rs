//! Every subscriber gets every event, as fast as the slowest takes them.

use anyhow::Result;

use crate::crowd::{Crowd, Kind};
use crate::dialect::Dialect;
use crate::events::outcome;
use crate::load::{Cost, Load};
use crate::report::{Target, figure, judged, median};
use crate::rig::{CERTIFICATE, Rig};

const SUBSCRIBERS: usize = 1000;
const WINDOW: usize = 64;

struct Row {
    name: &'static str,
    kind: Kind,
    dialect: fn(usize) -> Dialect,
    /// As a multiple of the plain row's CPU.
    target: f64,
}

const PLAIN: Row =
    Row { name: "WebSocket", kind: Kind::Broadcast, dialect: |_| Dialect::plain(""), target: 2.0 };
const OTHERS: [Row; 5] = [
    Row { name: "SignalR", dialect: |_| Dialect::signalr(), ..PLAIN },
    Row { name: "GraphQL, 50 selections", dialect: one_of_50_selections, ..PLAIN },
    Row { name: "record feed", dialect: |_| Dialect::plain("after=now"), ..PLAIN },
    Row { name: "SSE", dialect: |_| Dialect::sse(), ..PLAIN },
    Row { name: "TLS", kind: Kind::BroadcastOverTls, target: 3.0, ..PLAIN },
];

fn one_of_50_selections(index: usize) -> Dialect {
    let optional = ["trainName", "trainState", "timestamp", "attempt", "tags", "sequence"];
    let chosen = optional.iter().enumerate().filter(|(bit, _)| (index % 50) >> bit & 1 == 1);
    let chosen: Vec<_> = chosen.map(|(_, field)| *field).collect();
    Dialect::graphql(&format!("eventId eventType externalId output {}", chosen.join(" ")))
}

async fn measure(rig: &Rig, row: &Row, cores: usize) -> Result<Cost> {
    let tls = [("TRACKSIDE_TLS__CERT", CERTIFICATE), ("TRACKSIDE_TLS__KEY", CERTIFICATE)];
    let hub = rig.hub(cores, if row.kind == Kind::BroadcastOverTls { &tls } else { &[] }).await?;
    let dialects = (0..SUBSCRIBERS).map(row.dialect).collect();
    let crowd = Crowd::gather(hub.address, row.kind, dialects).await?;
    let mut load = Load::new(&hub, &crowd).await?;
    load.flood(WINDOW, (rig.span() / 5, usize::MAX), outcome).await?;
    load.flood(WINDOW, (rig.span(), usize::MAX), outcome).await
}

fn show(name: &str, rounds: &[Cost]) -> Cost {
    let deliveries_a_second = median(rounds.iter().map(|cost| cost.deliveries_a_second));
    let cpu_micros = median(rounds.iter().map(|cost| cost.cpu_micros));
    figure(name, deliveries_a_second, "deliveries/s");
    figure("  CPU for a delivery", cpu_micros, "µs");
    Cost { deliveries_a_second, cpu_micros }
}

pub async fn protocols(rig: &Rig) -> Result<()> {
    let (mut plain, mut others) = (Vec::new(), OTHERS.map(|row| (row, Vec::new())));
    for _ in 0..rig.rounds() {
        plain.push(measure(rig, &PLAIN, 1).await?);
        for (row, rounds) in &mut others {
            rounds.push(measure(rig, row, 1).await?);
        }
    }
    let plain = show(PLAIN.name, &plain);
    for (row, rounds) in others {
        let ratio = show(row.name, &rounds).cpu_micros / plain.cpu_micros;
        judged("  against WebSocket", ratio, "x", Target::AtMost(row.target));
    }
    Ok(())
}

pub async fn cores(rig: &Rig) -> Result<()> {
    let (mut one, mut two) = (Vec::new(), Vec::new());
    for _ in 0..rig.rounds() {
        one.push(measure(rig, &PLAIN, 1).await?);
        two.push(measure(rig, &PLAIN, 2).await?);
    }
    let (one, two) = (show("one core", &one), show("two cores", &two));
    figure("  cores kept busy", two.deliveries_a_second * two.cpu_micros / 1e6, "");
    figure("  deliveries against one core", two.deliveries_a_second / one.deliveries_a_second, "x");
    figure("  CPU for a delivery against one core", two.cpu_micros / one.cpu_micros, "x");
    Ok(())
}
