//! The time that a job loses to reporting, whatever state the bus is in.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::process::Signal;
use trackside::Worker;

use crate::crowd::{Crowd, Kind};
use crate::dialect::Dialect;
use crate::events::TRAIN;
use crate::report::{Target, figure, judged, median};
use crate::rig::{Redis, Rig};

/// A burst's events fit in the worker's queue.
const BURST: u32 = 1000;

/// Nanoseconds for each event of a junction that does nothing.
async fn steps(worker: &Worker) -> Result<f64> {
    let run = worker.train(TRAIN).tag("tenant", "acme").start().await?;
    let began = Instant::now();
    for _ in 1..BURST {
        let step = run.junction("Read", async { Ok::<_, Infallible>(()) }).await;
        ensure!(step.is_ok(), "a junction failed");
    }
    let took = began.elapsed() / (2 * (BURST - 1));
    run.complete(&()).await;
    Ok(took.as_nanos() as f64)
}

/// Nanoseconds for each run of a job that does nothing.
async fn runs(worker: &Worker) -> Result<f64> {
    let began = Instant::now();
    for rows in 0..BURST {
        worker.run(TRAIN, async |_| Ok(rows)).await?;
    }
    Ok((began.elapsed() / BURST).as_nanos() as f64)
}

/// With Redis up, `crowd` gets each burst before the next begins.
async fn measure(rig: &Rig, worker: &Worker, crowd: Option<&Crowd>) -> Result<(f64, f64)> {
    let (mut events, mut whole_runs) = (Vec::new(), Vec::new());
    for _ in 0..rig.sized(100, 20) {
        events.push(steps(worker).await?);
        whole_runs.push(runs(worker).await?);
        if let Some(crowd) = crowd {
            (0..4 * BURST).for_each(|_| _ = crowd.expect());
            crowd.settle().await?;
        }
    }
    Ok((median(events), median(whole_runs)))
}

pub async fn run(rig: &Rig) -> Result<()> {
    rig.take_all_cores()?;
    let redis = Redis::start().await?;
    let crowd = Crowd::gather(redis.address, Kind::OfWorker, vec![Dialect::redis()]).await?;
    let worker = Worker::builder().redis(redis.url()).drain_timeout(Duration::ZERO).build()?;
    let up = measure(rig, &worker, Some(&crowd)).await?;
    redis.signal(Signal::STOP)?;
    let frozen = measure(rig, &worker, None).await?;
    redis.signal(Signal::KILL)?;
    let down = measure(rig, &worker, None).await?;
    ensure!(worker.shutdown().await.shed > 0, "the queue never filled");
    for (state, (event, run)) in
        [("Redis up", up), ("Redis frozen, queue full", frozen), ("Redis down, queue full", down)]
    {
        judged(&format!("{state}: an event"), event, "ns", Target::AtMost(1000.0));
        figure("  against Redis up", event / up.0, "x");
        figure("  a whole run, with its start and its outcome", run, "ns");
    }
    Ok(())
}
