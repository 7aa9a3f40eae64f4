//! A crowd that comes at once, as it does after a restart.

use std::time::Instant;

use anyhow::Result;

use crate::crowd::{Crowd, Kind};
use crate::dialect::Dialect;
use crate::events::outcome;
use crate::load::Load;
use crate::report::{figure, median};
use crate::rig::Rig;

const CLIENTS: usize = 10_000;

pub async fn run(rig: &Rig) -> Result<()> {
    let (mut seconds, mut cpu) = (Vec::new(), Vec::new());
    for _ in 0..rig.rounds() {
        let hub = rig.hub(1, &[]).await?;
        let dialects = (0..CLIENTS).map(|_| Dialect::plain("")).collect();
        let (began, before) = (Instant::now(), hub.cpu_seconds()?);
        let crowd = Crowd::gather(hub.address, Kind::Broadcast, dialects).await?;
        seconds.push(began.elapsed().as_secs_f64());
        cpu.push((hub.cpu_seconds()? - before) * 1e6 / CLIENTS as f64);
        let mut load = Load::new(&hub, &crowd).await?;
        load.publish([outcome(crowd.expect())]).await?;
        crowd.settle().await?;
    }
    figure("until all are subscribed", median(seconds), "s");
    figure("  CPU for a connection", median(cpu), "µs");
    Ok(())
}
