//! No two subscribers share an event, so nothing is batched or shared.

use std::time::Instant;

use anyhow::Result;

use crate::crowd::{Crowd, Kind};
use crate::dialect::{Dialect, SECRET, token};
use crate::events::{LIFECYCLE, lifecycle, run_id};
use crate::load::{Cost, Load};
use crate::report::{Target, figure, judged, median};
use crate::rig::{PATIENCE, Rig};

/// Fewer than the smaller crowd, so that it gets no more batching than the larger.
const WINDOW: usize = 512;
/// One whole attempt of each of 10,000 runs. It fits in the record's queue, which is emptied
/// before the clock stops, so the rate is one that the hub can keep up with nothing shed.
const STRETCH: usize = 10_000 * LIFECYCLE as usize;

/// Also returns the seconds that subscribing took.
async fn measure(rig: &Rig, runs: u64) -> Result<(Vec<Cost>, f64)> {
    let hub = rig.hub(1, &[("TRACKSIDE_AUTH__SECRET", SECRET)]).await?;
    let watch =
        |run: String| Ok(Dialect::plain(&format!("run={run}&access_token={}", token(Some(&run))?)));
    let dialects = (0..runs).map(run_id).map(watch).collect::<Result<_>>()?;
    let began = Instant::now();
    let crowd = Crowd::gather(hub.address, Kind::InTurn, dialects).await?;
    let subscribing = began.elapsed().as_secs_f64();
    let (mut load, mut costs) = (Load::new(&hub, &crowd).await?, Vec::new());
    for _ in 0..rig.sized(4, 2) {
        let make = |number| lifecycle(number, runs);
        costs.push(load.flood(WINDOW, (PATIENCE, STRETCH), make).await?);
    }
    // The first stretch shares the core with the subscribers' snapshots.
    Ok((costs.split_off(1), subscribing))
}

pub async fn run(rig: &Rig) -> Result<()> {
    let (mut few, mut many, mut subscribing) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rig.rounds() {
        few.extend(measure(rig, 1000).await?.0);
        let (costs, seconds) = measure(rig, 10_000).await?;
        many.extend(costs);
        subscribing.push(seconds);
    }
    let rate = |costs: &[Cost]| median(costs.iter().map(|cost| cost.deliveries_a_second));
    let cpu = |costs: &[Cost]| median(costs.iter().map(|cost| cost.cpu_micros));
    figure("1,000 subscribers, delivered and recorded", rate(&few), "events/s");
    figure("  CPU for an event", cpu(&few), "µs");
    let target = Target::AtLeast(50_000.0);
    judged("10,000 subscribers, delivered and recorded", rate(&many), "events/s", target);
    figure("  CPU for an event", cpu(&many), "µs");
    judged("  against 1,000", cpu(&many) / cpu(&few), "x", Target::AtMost(1.3));
    figure("  until all were subscribed", median(subscribing), "s");
    Ok(())
}
