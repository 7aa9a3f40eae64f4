//! Promise 9 as a model test: seeded courses go through two real hubs on one record, over a bus
//! that loses, repeats and reorders. Then every way of looking at each run must agree.

mod courses;
mod site;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use self::site::Site;
use crate::bus::receiver::Inbox;
use crate::event::course::Standing;
use crate::event::grant::Grant;
use crate::event::{Event, Message, Text};
use crate::record::runs::RunQuery;

const RUNS: usize = 150;
const ROUNDS: usize = 40;

type Standings = BTreeMap<Text, Standing>;

/// Where a reader takes each run to stand that believes the last thing it was told.
fn believed<'a>(events: impl IntoIterator<Item = &'a Arc<Event>>) -> Standings {
    events.into_iter().map(|event| (event.run.clone(), Standing::after(event))).collect()
}

async fn play(site: &mut Site, rng: &mut Rng) {
    let mut courses: Vec<_> =
        (0..RUNS).map(|run| courses::generate(run, rng).into_iter()).collect();
    // Each hub's own bus may hand a message over late.
    let mut late = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        let (mut posted, due) = (Vec::new(), std::mem::take(&mut late));
        for event in courses
            .iter_mut()
            .filter_map(|course| rng.bool().then(|| course.next())?)
            .collect::<Vec<_>>()
        {
            let message = Message::Event(Arc::new(event));
            if rng.u8(..8) == 0 {
                posted.push(message);
                continue;
            }
            for (hub, late) in site.hubs.iter().zip(&mut late) {
                match rng.u8(..16) {
                    0 => {}
                    1 | 2 => late.push(message.clone()),
                    3 => (0..2).for_each(|_| hub.core.message(message.clone(), None)),
                    _ => hub.core.message(message.clone(), None),
                }
            }
        }
        for (hub, messages) in site.hubs.iter().zip(due) {
            messages.into_iter().for_each(|message| hub.core.message(message, None));
        }
        let hub = site.hubs[rng.usize(..2)].core.clone();
        match round {
            10 => hub.with_gate(super::Gate::forget_courses),
            // The record's queue is short, so this sheds some of what waits in it.
            15 | 30 => {
                courses::flood(round).into_iter().for_each(|message| hub.message(message, None))
            }
            20 => site.restart(1).await,
            _ => {}
        }
        let hub = site.hubs[rng.usize(..2)].core.clone();
        hub.publish(posted, Arc::new(Grant::everything()), None).await.unwrap();
    }
}

/// Each run on which some view differs from the queries, with that view's name.
async fn disagreements(site: &Site) -> Vec<String> {
    let core = &site.hubs[0].core;
    let runs = (0..RUNS).map(courses::id).collect();
    let query = RunQuery { runs, limit: RUNS, ..RunQuery::default() };
    let listed = core.store.runs(&query, &Grant::everything()).await.unwrap().items;
    let truth: Standings = listed
        .iter()
        .map(|run| (run.row.external_id.clone(), run.row.course().standing()))
        .collect();
    assert!(truth.len() > RUNS * 9 / 10, "only {} runs were recorded", truth.len());
    let mut views = vec![("the record feed".to_owned(), believed(&site.record_feed().await), true)];
    for (index, hub) in site.hubs.iter().enumerate() {
        views.push((
            format!("a late subscriber of hub {index}"),
            believed(&hub.snapshot(&query.runs).await),
            true,
        ));
        // A hub that has restarted has said nothing of the runs that ended before.
        views.push((
            format!("the live feed of hub {index}"),
            believed(hub.live.lock().iter()),
            !hub.is_restarted,
        ));
    }
    let mut found = Vec::new();
    for (name, view, has_all) in views {
        let differs = |(run, standing): &(&Text, &Standing)| {
            view.get(*run).map_or(has_all, |own| own != *standing)
        };
        found.extend(
            truth
                .iter()
                .filter(differs)
                .map(|(run, it)| format!("{name} has {:?} for {run}, not {it:?}", view.get(run))),
        );
    }
    found
}

/// Plays one seed, and returns what still disagrees once it has had `patience` to settle.
async fn outcome(seed: u64, audits: bool, patience: Duration) -> Vec<String> {
    let mut site = Site::start(audits).await;
    play(&mut site, &mut Rng::with_seed(seed)).await;
    let played = Instant::now();
    while site.hubs.iter().any(|hub| *hub.core.settled.lock() < played) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    loop {
        let found = disagreements(&site).await;
        if found.is_empty() || played.elapsed() > patience {
            site.stop().await;
            return found;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_view_of_a_run_comes_to_agree() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let found = outcome(seed, true, Duration::from_secs(30)).await;
        assert!(found.is_empty(), "seed {seed}:\n{}", found.join("\n"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_corrections_the_live_feed_stays_wrong() {
    let found = outcome(0, false, Duration::from_secs(6)).await;
    assert!(found.iter().any(|it| it.starts_with("the live feed")), "{found:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_that_panics_or_ends_stops_the_hub() {
    let site = Site::start(true).await;
    site.hubs[0].core.spawn("panicking", async { panic!("as the test means it to") });
    site.hubs[1].core.spawn("ending", async {});
    for (hub, task) in site.hubs.iter().zip(["panicking", "ending"]) {
        hub.core.stop.cancelled().await;
        assert_eq!((hub.core.failed_task(), hub.core.is_ready()), (Some(task), false));
    }
}
