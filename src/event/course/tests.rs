//! How events move a run: cases, and seeded properties.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Anonymous, Cause, Course, Placement, Standing};
use crate::event::tests::seeded;
use crate::event::{Attempt, Event, EventType, EventType::*, Phase, Timestamp, TrainState};

const OUTCOMES: &[EventType] = &[Completed, Failed, Cancelled];
const HOUR: i64 = 3_600_000;

fn event(kind: EventType, millis: i64) -> Event {
    let (id, at) = (millis.to_string().into(), Timestamp::from_millis(millis));
    Event::new(id, kind, "run".into(), "Job".into(), at)
}

fn leased(kind: EventType) -> Event {
    Event { lease_seconds: Some(10.0), ..event(kind, 0) }
}

fn of_tenant(tenant: &str, event: Event) -> Event {
    Event { tags: Some([("tenant", tenant)].into_iter().collect()), ..event }
}

fn after(events: impl IntoIterator<Item = Event>) -> Course {
    let mut course = Course::default();
    events.into_iter().for_each(|mut event| _ = course.place(&mut event, 0));
    course
}

fn shown(course: &Course) -> (u32, Phase, TrainState, bool) {
    let Standing { attempt, phase, state, presumed } = course.standing();
    (attempt.0, phase, state, presumed)
}

fn give_up(course: &mut Course, now: i64) -> Event {
    let cause = course.patience(HOUR).map_or(Cause::WorkerLost, |patience| patience.cause);
    let mut verdict = course.verdict(&"run".into(), cause, now);
    course.place(&mut verdict, now);
    verdict
}

fn due(course: &Course) -> Option<(i64, Cause)> {
    course.patience(HOUR).map(|it| (it.expected_until + it.span, it.cause))
}

#[test]
fn a_start_that_trails_its_outcome_reopens_nothing_whatever_its_clock_says() {
    let course = after([event(Completed, 0), event(Started, 60_000)]);
    assert_eq!(shown(&course), (1, Phase::Ended, TrainState::Completed, false));
}

#[test]
fn events_with_neither_id_nor_time_pair_off_and_a_resent_request_counts_once() {
    let bare = |(request, kind): (i64, EventType)| Event {
        id: format!("~{kind:?}~0").into(),
        anonymous: Some(Anonymous { request, index: 0 }),
        ..event(kind, 0)
    };
    let requests =
        [(1, Started), (1, Started), (2, Failed), (1, Started), (3, Completed), (3, Completed)];
    assert_eq!(shown(&after(requests.map(bare))), (2, Phase::Ended, TrainState::Completed, false));
}

#[test]
fn any_sign_of_life_lifts_a_verdict_and_the_next_verdict_has_another_id() {
    let mut course = after([leased(Started)]);
    let first = give_up(&mut course, 10_001);
    assert_eq!(shown(&course), (1, Phase::Ended, TrainState::Failed, true));
    let by_progress = course.revival(&event(Progress, 1), 20_000).unwrap();
    let mut by_log_line = course.see_life(&"run".into(), None, 20_000).unwrap();
    assert_eq!((by_progress.kind, &by_progress.id), (Resumed, &by_log_line.id));
    course.place(&mut by_log_line, 20_000);
    assert_eq!(shown(&course), (1, Phase::Running, TrainState::InProgress, false));
    assert_eq!(due(&course), Some((30_000, Cause::WorkerLost)));
    assert_ne!(give_up(&mut course, 30_001).id, first.id);
}

#[test]
fn a_wait_suspends_the_lease_until_the_run_resumes() {
    for kind in [Waiting, Retrying] {
        let course =
            after([leased(Started), Event { wait_seconds: Some(7200.0), ..event(kind, 1) }]);
        assert_eq!(due(&course), Some((3 * HOUR, Cause::Stale)), "{kind:?}");
    }
    let resumed = after([leased(Started), event(Waiting, 1), event(Resumed, 2)]);
    assert_eq!(due(&resumed), Some((10_000, Cause::WorkerLost)));
}

#[test]
fn a_job_that_will_be_redelivered_fails_only_if_no_worker_takes_it() {
    let mut course = after([Event { redeliver_seconds: Some(60.0), ..leased(Started) }]);
    assert_eq!(give_up(&mut course, 10_000).kind, Retrying);
    assert_eq!(shown(&course), (1, Phase::Retrying, TrainState::InProgress, true));
    assert_eq!(due(&course), Some((70_000, Cause::WorkerLost)));
    let mut taken = course.clone();
    assert_eq!(taken.place(&mut event(Started, 1), 20_000), Placement::Opens);
    assert_eq!(give_up(&mut course, 70_000).kind, Failed);
}

#[test]
fn the_outcome_of_an_overtaken_attempt_is_kept_under_its_own_tags() {
    let named = |kind, id| Event { metadata_id: Some(id), ..event(kind, id) };
    let mut course = after([of_tenant("a", named(Started, 1)), of_tenant("b", named(Started, 2))]);
    let mut failure = named(Failed, 1);
    assert_eq!(course.place(&mut failure, 0), Placement::LateOutcome);
    assert_eq!((failure.attempt(), failure.tag("tenant")), (1, None));
    assert_eq!(shown(&course), (2, Phase::Running, TrainState::InProgress, false));
}

/// Places an event as the record does, with the course stored in between.
fn place(course: &mut Course, mut event: Event) -> Result<Placement, TestCaseError> {
    let before = course.standing();
    *course = postcard::from_bytes(&postcard::to_stdvec(course)?)?;
    let placement = course.place(&mut event, 0);
    let now = course.standing();
    if placement == Placement::Opens {
        prop_assert!(now.attempt > before.attempt);
    } else {
        prop_assert_eq!(now.attempt, before.attempt);
        prop_assert!(now.presumed || before.presumed || !now.is_behind(before));
        prop_assert!(before.phase != Phase::Ended || before.presumed || now == before);
    }
    match placement.is_news() {
        true => prop_assert_eq!(Standing::after(&event), now),
        false => prop_assert_eq!(now, before),
    }
    Ok(placement)
}

/// `None` stands for a hub's verdict.
fn arrive(course: &mut Course, event: Option<Event>) -> Result<bool, TestCaseError> {
    let verdict = || course.verdict(&"run".into(), Cause::WorkerLost, 0);
    let Some(event) = event.or_else(|| (course.attempt >= Attempt::FIRST).then(verdict)) else {
        return Ok(false);
    };
    if let Some(resumed) = course.revival(&event, 0) {
        place(course, resumed)?;
    }
    Ok(place(course, event)?.is_news())
}

/// What a worker sends for a run that ends in its last attempt.
fn history(attempts: u32, outcome: EventType) -> Vec<Event> {
    let of_attempt = |attempt| {
        let last = if attempt == attempts { outcome } else { Retrying };
        [Started, JunctionStarted, Waiting, Resumed, Progress, JunctionFailed, last]
            .map(|kind| (attempt, kind))
    };
    let stamp = |((attempt, kind), millis)| Event {
        attempt: Some(Attempt(attempt)),
        metadata_id: Some(1000 + i64::from(attempt)),
        ..event(kind, millis)
    };
    (1..=attempts).flat_map(of_attempt).zip(0..).map(stamp).collect()
}

fn any_event() -> impl Strategy<Value = Event> {
    let others = [Queued, Started, Started, Progress, Waiting, Resumed, Retrying, JunctionStarted];
    let ids = (prop::option::of(1..4_u32), prop::option::of(1..4_i64));
    (select([&others, OUTCOMES].concat()), 0..200_000_i64, ids, prop::option::weighted(0.2, "[ab]"))
        .prop_map(|(kind, millis, (attempt, metadata_id), tenant)| {
            let event = Event { attempt: attempt.map(Attempt), metadata_id, ..event(kind, millis) };
            tenant.iter().fold(event, |event, tenant| of_tenant(tenant, event))
        })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_events_move_a_run_backwards_and_each_says_where_it_stands(
        events in prop::collection::vec(prop::option::weighted(0.9, any_event()), 1..24),
    ) {
        let mut course = Course::default();
        for event in events {
            arrive(&mut course, event)?;
        }
    }

    /// Any of the events may be lost, repeated or late, and a hub may give the run up.
    #[test]
    fn a_worker_s_outcome_is_news_once_and_has_the_last_word(
        attempts in 1..12_u32,
        outcome in select(OUTCOMES),
        arrivals in prop::collection::vec(prop::option::weighted(0.9, any::<Index>()), 0..30),
        outcome_arrives in any::<Index>(),
    ) {
        let sent = history(attempts, outcome);
        let mut arrivals: Vec<_> = arrivals.iter().map(|it| it.map(|it| it.get(&sent))).collect();
        arrivals.insert(outcome_arrives.index(arrivals.len() + 1), sent.last());
        let (mut course, mut told, mut starts) = (Course::default(), 0, std::collections::HashSet::new());
        for arrival in arrivals {
            // A second start would open an attempt, so hubs drop a resent one by its id first.
            if arrival.is_some_and(|event| event.kind == Started && !starts.insert(event.id.clone())) {
                continue;
            }
            let is_true_outcome = arrival.is_some_and(|event| event.kind.is_outcome());
            told += usize::from(arrive(&mut course, arrival.cloned())? && is_true_outcome);
        }
        prop_assert_eq!((told, shown(&course)), (1, (attempts, Phase::Ended, outcome.state(), false)));
    }

    #[test]
    fn a_publisher_that_uses_an_id_again_opens_the_next_attempt(
        endings in prop::collection::vec(select([OUTCOMES, &[Retrying]].concat()), 1..12),
    ) {
        let mut course = Course::default();
        for (attempt, ending) in (1..).zip(endings) {
            prop_assert_eq!(place(&mut course, event(Started, attempt * 2))?, Placement::Opens);
            prop_assert!(place(&mut course, event(ending, attempt * 2 + 1))?.is_news());
            prop_assert_eq!(i64::from(course.attempt.0), attempt);
        }
    }
}
