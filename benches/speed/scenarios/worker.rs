//! How many events one worker can send with none shed.

use std::convert::Infallible;
use std::time::Instant;

use anyhow::{Result, ensure};
use trackside::Worker;

use crate::crowd::{Crowd, Kind};
use crate::dialect::Dialect;
use crate::events::TRAIN;
use crate::report::{Target, figure, judged, median};
use crate::rig::{Redis, Rig};

const JUNCTIONS: usize = 4;
const EVENTS_OF_A_RUN: usize = 2 + 2 * JUNCTIONS;
/// Half of the worker's queue.
const WINDOW: usize = 4096;

/// Returns the events a second that reached `crowd`.
async fn measure(rig: &Rig, redis: &Redis, crowd: &Crowd) -> Result<f64> {
    let (worker, began) = (Worker::builder().redis(redis.url()).build()?, Instant::now());
    while began.elapsed() < rig.span() {
        crowd.until(|tally| tally.in_flight() < WINDOW).await?;
        (0..EVENTS_OF_A_RUN).for_each(|_| _ = crowd.expect());
        let job = async |run: trackside::Run| {
            for _ in 0..JUNCTIONS {
                run.junction("Read", async { Ok::<_, Infallible>(()) }).await?;
            }
            Ok(312)
        };
        worker.run(TRAIN, job).await?;
    }
    crowd.settle().await?;
    let rate = crowd.tally().deliveries as f64 / began.elapsed().as_secs_f64();
    let report = worker.shutdown().await;
    ensure!(report.shed + report.unsent == 0, "the worker lost events: {report:?}");
    Ok(rate)
}

pub async fn run(rig: &Rig) -> Result<()> {
    rig.take_all_cores()?;
    let (mut to_redis, mut to_hub, mut unrecorded) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rig.rounds() {
        let redis = Redis::start().await?;
        let crowd = Crowd::gather(redis.address, Kind::OfWorker, vec![Dialect::redis()]).await?;
        to_redis.push(measure(rig, &redis, &crowd).await?);

        let hub = rig.hub(2, &[]).await?;
        let crowd = Crowd::gather(hub.address, Kind::OfWorker, vec![Dialect::plain("")]).await?;
        to_hub.push(measure(rig, &hub.redis, &crowd).await?);
        let shed = hub.metric(r#"queue_shed_total{queue="record""#).await?;
        unrecorded.push(100.0 * shed / crowd.tally().sent() as f64);
    }
    judged("to a subscriber of Redis", median(to_redis), "events/s", Target::AtLeast(200_000.0));
    figure("on through a hub, to a WebSocket", median(to_hub), "events/s");
    figure("  of which the hub's record shed", median(unrecorded), "%");
    Ok(())
}
