//! The record's indexes and roll-ups against a plain reading of its log, under seeded writes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::block::{Kind, Stored};
use super::sql::sql;
use super::write::{Source, Submission};
use super::{Index, Limits, Store};
use crate::event::EventType::*;
use crate::event::cursor::{Content, Cursor};
use crate::event::filter::{Filter, TagFilter};
use crate::event::grant::Grant;
use crate::event::{Event, Message, Text, Timestamp};

const TENANTS: [&str; 3] = ["a", "b", "c"];
const RUNS: usize = 60;

fn run_id(run: usize) -> Text {
    format!("run-{run}").into()
}

fn of_tenant(tenant: &str) -> TagFilter {
    TagFilter { by_key: [("tenant".into(), [tenant.into()].into())].into(), ..TagFilter::default() }
}

async fn write(store: &Store, events: impl IntoIterator<Item = Event>) {
    let messages: Vec<_> =
        events.into_iter().map(|event| Message::Event(Arc::new(event))).collect();
    store.write(&[Submission { messages: &messages, source: Source::Own }], &[]).await.unwrap();
}

/// Low ids are used often, so that some runs are long and change hands, and others are short.
async fn filled(folder: &std::path::Path, seed: u64) -> Store {
    let (store, mut rng) = (Store::open(None, folder).await.unwrap(), Rng::with_seed(seed));
    for _ in 0..30 {
        let events = (0..rng.usize(1..90)).map(|_| {
            let kinds = [
                Queued, Started, Progress, Progress, Progress, Waiting, Retrying, Completed, Failed,
            ];
            let (kind, run) =
                (rng.choice(kinds).unwrap(), rng.usize(..RUNS).min(rng.usize(..RUNS)));
            let tenant = rng.choice(TENANTS).filter(|_| kind.is_opening() && rng.u8(..4) > 0);
            let train = if run % 2 == 0 { "Even" } else { "Odd" };
            Event {
                tags: tenant.map(|tenant| [("tenant", tenant)].into_iter().collect()),
                progress: (kind == Progress).then(|| crate::Progress {
                    done: 1_u64.into(),
                    total: None,
                    message: None,
                }),
                ..Event::new(
                    rng.u64(..).to_string().into(),
                    kind,
                    run_id(run),
                    train.into(),
                    Timestamp::now(),
                )
            }
        });
        write(&store, events.collect::<Vec<_>>()).await;
    }
    store
}

async fn replayed(
    store: &Store,
    mut after: Cursor,
    filter: &Filter,
    index: Option<Index>,
) -> Vec<Cursor> {
    let mut found = Vec::new();
    loop {
        let page = store.replay(after, 50, index.as_ref()).await.unwrap().unwrap();
        let matching = page
            .entries
            .iter()
            .filter(|it| it.recorded().is_some_and(|it| filter.matches(&it.event)));
        found.extend(matching.map(|entry| entry.cursor));
        if std::mem::replace(&mut after, page.end) == page.end {
            return found;
        }
    }
}

async fn assert_indexes_find_everything(store: &Store) {
    let start = store.bounds().await.unwrap().horizon;
    let all = replayed(store, start, &Filter::default(), None).await;
    let by_tag = TENANTS.map(|tenant| Filter { tags: of_tenant(tenant), ..Filter::default() });
    let by_run = [0, 50]
        .map(|run| Filter { runs: [run_id(run), run_id(run + 1)].into(), ..Filter::default() });
    for filter in by_tag.iter().chain(&by_run) {
        for after in [start].into_iter().chain(all.iter().copied().step_by(400)) {
            let index = Index::serving(filter, &Grant::everything());
            assert!(index.is_some());
            assert_eq!(
                replayed(store, after, filter, index).await,
                replayed(store, after, filter, None).await,
                "{filter:?} after {after}"
            );
        }
    }
}

/// A token that names every run is answered from the runs, and any other from the roll-ups.
async fn assert_roll_ups_match_the_runs(store: &Store) {
    let named = Grant { runs: Some((0..RUNS).map(run_id).collect()), ..Grant::everything() };
    let counts = async |grant: &Grant| {
        let all =
            store.statistics(&BTreeSet::new(), 0..i64::MAX, None, grant).await.unwrap().trains;
        let figures = |it: super::tallies::Tally| [it.queued, it.running, it.completed, it.failed];
        all.into_iter().map(|(train, it)| (train, figures(it.total))).collect::<Vec<_>>()
    };
    assert_eq!(counts(&Grant::everything()).await, counts(&named).await);
}

async fn expire_all(store: &Store) {
    let head = store.bounds().await.unwrap().head;
    while store.purge(Limits { age: Duration::ZERO, bytes: None }).await.unwrap()
        || store.bounds().await.unwrap().horizon != head
    {}
}

async fn rows_of(store: &Store, table: &'static str) -> i64 {
    let count = sql!("SELECT COUNT(*) FROM").with(table, []);
    store.read().await.unwrap().first(count, |row| row.int(0)).await.unwrap().unwrap()
}

#[tokio::test]
async fn indexes_and_roll_ups_hold_through_erasure_and_retention_leaves_nothing_behind() {
    for seed in 0..3 {
        let folder = tempfile::tempdir().unwrap();
        let store = filled(folder.path(), seed).await;
        assert!(rows_of(&store, "events").await > 0, "no run is long enough");
        assert_indexes_find_everything(&store).await;
        assert_roll_ups_match_the_runs(&store).await;

        let (start, erased) = (
            store.bounds().await.unwrap().horizon,
            Filter { tags: of_tenant("a"), ..Filter::default() },
        );
        assert!(
            store.erase_tagged(&erased.tags, false, &Grant::everything()).await.unwrap().runs > 0
        );
        assert_eq!(replayed(&store, start, &erased, None).await, []);
        assert_indexes_find_everything(&store).await;
        assert_roll_ups_match_the_runs(&store).await;

        expire_all(&store).await;
        let open = store.rows(&(0..RUNS).map(run_id).collect::<Vec<_>>()).await.unwrap();
        assert!(!open.is_empty() && open.iter().all(|row| row.course().may_be_alive()));
        let described = store.describe(open.clone()).await.unwrap();
        assert!(described.iter().all(|run| run.first.is_some()), "an open run has lost its start");

        let end = |row: &super::runs::RunRow| {
            Event::new(
                "end".into(),
                Completed,
                row.external_id.clone(),
                row.course().train.clone(),
                Timestamp::now(),
            )
        };
        write(&store, open.iter().map(end)).await;
        assert_indexes_find_everything(&store).await;
        expire_all(&store).await;
        for table in ["blocks", "runs", "events", "run_tags", "tallies"] {
            assert_eq!(rows_of(&store, table).await, 0, "{table}, with seed {seed}");
        }
    }
}

#[test]
fn an_event_of_a_newer_version_is_passed_over() {
    let body = r#"{"eventType":"Teleported","externalId":"a","trainName":"Job"}"#;
    let kind = Kind::Event { is_news: true, is_direct: true };
    let stored =
        Stored { position: Default::default(), stamp: 0, run: None, kind, body, input: None };
    assert!(matches!(stored.entry().content, Content::Blank));
}
