//! Lists and replays must not slow down as the record grows.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::record::{replay, store};
use crate::events::run_id;
use crate::report::{Target, figure, judged, median};
use crate::rig::{Hub, Rig};

const REPLAYED: usize = 5000;

enum Read {
    /// With how many runs it must give.
    List(String, usize),
    Replay(String),
}

struct Record {
    hub: Hub,
    reads: Vec<(&'static str, Read)>,
}

impl Record {
    async fn of(rig: &Rig, runs: u64) -> Result<Self> {
        let hub = rig.hub(1, &[]).await?;
        let (_, middle) = store(&hub, 0..runs / 2).await?;
        let newest: Value = serde_json::from_str(&hub.get("/v1/runs").await?)?;
        let halfway = newest["next"].as_str().unwrap_or_default();
        let (rate, _) = store(&hub, runs / 2..runs).await?;
        figure(&format!("storing the second half of {runs} runs"), rate, "events/s");
        let list = |query: &str| Read::List(query.into(), 50);
        let reads = vec![
            ("the newest 50 runs", list("")),
            ("50 of one train", list("train=Train7")),
            ("50 with one tag", list("tag=tenant:t7")),
            ("50 that failed", list("state=Failed")),
            ("50 from halfway", list(&format!("after={halfway}"))),
            ("one run by id", Read::List(format!("run={}", run_id(runs / 3)), 1)),
            ("5,000 events from the start", Read::Replay("start".into())),
            ("5,000 events from halfway", Read::Replay(middle)),
        ];
        Ok(Self { hub, reads })
    }

    async fn milliseconds(&self, read: usize) -> Result<f64> {
        let began = Instant::now();
        let (got, wanted) = match &self.reads[read].1 {
            Read::List(query, count) => {
                let page = self.hub.get(&format!("/v1/runs?{query}")).await?;
                (page.matches(r#""externalId""#).count(), *count)
            }
            Read::Replay(cursor) => (replay(&self.hub, cursor, REPLAYED).await?.len(), REPLAYED),
        };
        ensure!(got == wanted, "{}: got {got}", self.reads[read].0);
        Ok(began.elapsed().as_secs_f64() * 1e3)
    }
}

pub async fn run(rig: &Rig) -> Result<()> {
    let runs = rig.sized(100_000, 10_000);
    let (small, large) = (Record::of(rig, runs).await?, Record::of(rig, runs * 10).await?);
    for (read, (name, _)) in small.reads.iter().enumerate() {
        let (mut in_small, mut in_large) = (Vec::new(), Vec::new());
        for _ in 0..rig.sized(31, 9) {
            in_small.push(small.milliseconds(read).await?);
            in_large.push(large.milliseconds(read).await?);
        }
        let (in_small, in_large) = (median(in_small), median(in_large));
        figure(&format!("{name}, in the larger"), in_large, "ms");
        judged("  against the smaller", in_large / in_small, "x", Target::AtMost(2.0));
    }
    Ok(())
}
