//! `POST /v1/events`, which answers after a durable commit.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::crowd::{Crowd, Kind};
use crate::dialect::Dialect;
use crate::events::{event, number_in, outcome, run_id};
use crate::report::{Target, figure, judged, median, percentile};
use crate::rig::{Hub, Rig};

const PUBLISHERS: u64 = 4;
const BATCH: u64 = 500;

/// Returns the cursor.
async fn post(hub: &Hub, events: impl IntoIterator<Item = String>) -> Result<String> {
    #[derive(Deserialize)]
    struct Receipt {
        accepted: usize,
        cursor: String,
    }
    let lines: Vec<_> = events.into_iter().collect();
    let request = hub.http.post(format!("{}/v1/events", hub.url)).body(lines.join("\n"));
    let response = request.header("content-type", "application/x-ndjson").send().await?;
    let Receipt { accepted, cursor } = response.error_for_status()?.json().await?;
    ensure!(accepted == lines.len(), "{accepted} of {} events were accepted", lines.len());
    Ok(cursor)
}

/// Two events for each run. There are 20 trains and 100 tenants, and one run in 101 fails.
fn start_or_outcome(number: u64) -> String {
    let run = number / 2;
    let (kind, details) = match (number % 2, run % 101) {
        (0, _) => ("Started", r#""executor":"importer""#),
        (_, 0) => ("Failed", r#""failureReason":"The file is empty.""#),
        _ => ("Completed", r#""output":{"rows":312}"#),
    };
    let rest = format!(r#","tags":{{"tenant":"t{}"}},{details}"#, run % 100);
    event(number, kind, &run_id(run), &format!("Train{}", run % 20), &rest)
}

/// Stores these runs. Returns the events a second, and a cursor near the end.
pub async fn store(hub: &Hub, runs: std::ops::Range<u64>) -> Result<(f64, String)> {
    let (numbers, began) = (2 * runs.start..2 * runs.end, Instant::now());
    let publishers = (0..PUBLISHERS).map(async |publisher| {
        let (starts, mut cursor) = (numbers.clone().step_by(BATCH as usize), String::new());
        for start in starts.skip(publisher as usize).step_by(PUBLISHERS as usize) {
            cursor = post(hub, (start..start + BATCH).map(start_or_outcome)).await?;
        }
        anyhow::Ok(cursor)
    });
    let cursor = futures_util::future::try_join_all(publishers).await?.remove(0);
    Ok((numbers.count() as f64 / began.elapsed().as_secs_f64(), cursor))
}

/// The numbers of the events after `cursor`, up to `most`.
pub async fn replay(hub: &Hub, cursor: &str, most: usize) -> Result<Vec<u64>> {
    #[derive(Deserialize)]
    struct Page<'a> {
        #[serde(borrow)]
        events: Vec<&'a RawValue>,
        cursor: String,
    }
    let (mut numbers, mut cursor) = (Vec::new(), cursor.to_owned());
    while numbers.len() < most {
        let text = hub.get(&format!("/v1/events?limit=1000&after={cursor}")).await?;
        let page: Page = serde_json::from_str(&text)?;
        if page.events.is_empty() {
            break;
        }
        numbers.extend(page.events.iter().filter_map(|event| number_in(event.get().as_bytes())));
        cursor = page.cursor;
    }
    Ok(numbers)
}

async fn throughput(rig: &Rig) -> Result<f64> {
    let (hub, runs) = (rig.hub(1, &[]).await?, rig.sized(50_000, 10_000));
    let (rate, _) = store(&hub, 0..runs).await?;
    let mut recorded = replay(&hub, "start", usize::MAX).await?;
    recorded.sort_unstable();
    ensure!(recorded.into_iter().eq(0..2 * runs), "the record is not what was acknowledged");
    Ok(rate)
}

/// From before the request, since only the hub knows the moment of the commit.
async fn latencies(rig: &Rig) -> Result<Vec<f64>> {
    let hub = rig.hub(1, &[]).await?;
    let dialects = (0..100).map(|_| Dialect::plain("after=now")).collect();
    let crowd = Crowd::gather(hub.address, Kind::Broadcast, dialects).await?;
    crowd.tally().latencies = Some(Vec::new());
    let (began, mut beat) = (Instant::now(), tokio::time::interval(Duration::from_millis(10)));
    while began.elapsed() < rig.span() {
        beat.tick().await;
        post(&hub, (0..10).map(|_| outcome(crowd.expect()))).await?;
    }
    crowd.settle().await?;
    Ok(crowd.tally().latencies.take().unwrap_or_default())
}

pub async fn run(rig: &Rig) -> Result<()> {
    let (mut rates, mut waits) = (Vec::new(), Vec::new());
    for _ in 0..rig.rounds() {
        rates.push(throughput(rig).await?);
        waits.extend(latencies(rig).await?);
    }
    let target = Target::AtLeast(20_000.0);
    judged("4 publishers, 500 events in a request", median(rates), "events/s", target);
    figure("request to 100 record-feed subscribers, p50", median(waits.clone()), "ms");
    judged("  p99", percentile(waits, 99), "ms", Target::AtMost(25.0));
    Ok(())
}
