use std::time::Duration;

use super::*;
use crate::event::FailureInfo;
use crate::{Alert, AlertKind, EventType, Manifest};
use AlertKind::{Failing, Missed, Overdue};
use EventType::{AlertRaised, AlertResolved, Completed, Failed, Resumed, Retrying, Started};

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const LATEST_RUN: FailingRule = FailingRule { failures: 1, span: None, share: 0.0 };

fn at(text: &str) -> i64 {
    text.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

struct Site {
    watcher: Watcher,
    declaration: Declaration,
    now: i64,
    attentive_since: i64,
    alerts: Vec<(EventType, Alert)>,
}

impl Site {
    fn new(start: &str, manifest: Manifest, usual: FailingRule) -> Self {
        let timing = Timing { settle: 10 * MINUTE, catch_up: 15 * SECOND };
        let watcher =
            Watcher::new(Rules { timing, usual, by_train: HashMap::default() }, Vec::new());
        let declaration =
            Declaration { train: "Import".into(), manifest: Some(manifest), ..Default::default() };
        let mut site =
            Self { watcher, declaration, now: at(start), attentive_since: 0, alerts: vec![] };
        site.declare(|_| {});
        site
    }

    fn with(manifest: Manifest) -> Self {
        Self::new("2027-01-04T00:30:00Z", manifest, LATEST_RUN)
    }

    fn declare(&mut self, change: impl FnOnce(&mut Declaration)) {
        change(&mut self.declaration);
        self.watcher.declare(&self.declaration, self.now);
        self.look();
    }

    fn look(&mut self) {
        let attention = Attention { since: self.attentive_since, until: self.now };
        let events = self.watcher.look(self.now, attention).into_iter();
        self.alerts.extend(events.map(|event| (event.kind, *event.alert.unwrap())));
    }

    fn wait(&mut self, span: i64) {
        for _ in 0..span / SECOND {
            self.now += SECOND;
            self.look();
        }
    }

    fn send(&mut self, kind: EventType, run: &str) {
        let at = Timestamp::from_millis(self.now);
        let mut event = Event::new("id".into(), kind, run.into(), "Import".into(), at);
        event.tags = Some(Tags::from_iter([("tenant", &*format!("of-{run}"))]));
        let failure = FailureInfo { junction: Some("Read".into()), ..FailureInfo::default() };
        event.failure = (kind == Failed).then(|| Box::new(failure));
        self.watcher.note(&event, self.now);
        self.look();
    }

    /// Another hub takes over with what was stored, after this long.
    fn restart(&mut self, after: i64) {
        let stored = |(name, train): (&Text, &Train)| {
            let json = serde_json::to_string(&train.memory).unwrap();
            (name.clone(), serde_json::from_str(&json).unwrap())
        };
        let memories = self.watcher.trains.iter().map(stored).collect();
        self.watcher = Watcher::new(self.watcher.rules.clone(), memories);
        self.now += after;
        self.attentive_since = self.now;
        self.declare(|_| {});
    }

    fn told(&self) -> Vec<(EventType, AlertKind)> {
        self.alerts.iter().map(|(kind, alert)| (*kind, alert.kind)).collect()
    }
}

fn hourly() -> Manifest {
    Manifest::new("Import").schedule("0 * * * *")
}

#[test]
fn a_schedule_is_missed_once_after_its_grace_and_recovers_on_a_start() {
    let mut site = Site::with(hourly());
    site.wait(30 * MINUTE + 59 * SECOND);
    assert_eq!(site.told(), []);
    site.wait(SECOND);
    assert_eq!(site.alerts[0].1.since.millis(), at("2027-01-04T01:00:00Z"));
    site.wait(2 * HOUR);
    site.send(Started, "a");
    assert_eq!(site.told(), [(AlertRaised, Missed), (AlertResolved, Missed)]);
    assert_eq!((site.alerts[1].1.evidence.count, &site.alerts[1].1.id), (3, &site.alerts[0].1.id));
}

#[test]
fn a_change_of_clocks_raises_no_alert_whichever_way_the_scheduler_takes_it() {
    // Oslo skips 02:00 to 03:00 on 28 March, and repeats it on 31 October.
    let starts = [
        ["2027-03-27T01:30:00Z", "2027-03-29T00:30:00Z"].as_slice(),
        &["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"],
        &["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"],
        &["2027-10-30T00:30:00Z", "2027-10-31T01:30:00Z", "2027-11-01T01:30:00Z"],
    ];
    for starts in starts {
        let manifest = Manifest::new("Import").schedule("30 2 * * *").time_zone("Europe/Oslo");
        let mut site = Site::new(starts[0], manifest, LATEST_RUN);
        for start in starts {
            site.wait(at(start) - site.now);
            site.send(Started, start);
        }
        site.wait(24 * HOUR);
        assert_eq!(site.told(), [], "{starts:?}");
        site.wait(MINUTE);
        assert_eq!(site.told(), [(AlertRaised, Missed)], "{starts:?}");
    }
}

#[test]
fn after_an_outage_late_events_have_their_time_and_a_long_one_is_one_alert() {
    let mut site = Site::with(hourly());
    site.restart(5 * HOUR);
    site.wait(14 * SECOND);
    site.send(Started, "late");
    site.wait(MINUTE);
    assert_eq!(site.told(), []);
    site.restart(5000 * HOUR);
    site.wait(2 * HOUR);
    site.restart(MINUTE);
    site.wait(HOUR);
    assert_eq!(site.told(), [(AlertRaised, Missed)]);
}

#[test]
fn a_retired_schedule_is_quiet_until_another_is_declared() {
    let mut site = Site::with(hourly());
    site.wait(HOUR);
    site.declare(|it| it.retired = Some("0 * * * *".into()));
    site.wait(3 * HOUR);
    assert_eq!(site.told(), [(AlertRaised, Missed), (AlertResolved, Missed)]);
    site.declare(|it| it.manifest = Some(hourly().schedule("@every 10m")));
    site.wait(11 * MINUTE);
    assert_eq!(site.told().len(), 3);
}

#[test]
fn schedules_that_cannot_be_watched_say_why() {
    let problem = |text, zone| Schedule::parse(text, zone).err().unwrap();
    assert!(problem("nightly", None).contains("not a cron schedule"));
    assert!(problem("0 0 31 2 *", None).contains("no time that exists"));
    assert!(problem("@every 0s", None).contains("above 0"));
    assert!(problem("0 3 * * *", Some("Mars/Olympus")).contains("not a time zone"));
    let next = |text| Schedule::parse(text, None).unwrap().next_after(at("2027-01-04T00:00:00Z"));
    assert_eq!(next("*/5 * * * * *"), Some(at("2027-01-04T00:00:05Z")));
    assert_eq!(next("0 9 * * *; 0 3 * * *"), Some(at("2027-01-04T03:00:00Z")));
    assert_eq!(next("0 0 1 * +MON"), Some(at("2027-02-01T00:00:00Z")));
}

#[test]
fn overdue_runs_are_one_alert_until_the_last_has_ended() {
    let mut site = Site::with(Manifest::new("Import").timeout(Duration::from_secs(60)));
    ["a", "b", "quick"].into_iter().for_each(|run| site.send(Started, run));
    site.wait(59 * SECOND);
    site.send(Completed, "quick");
    assert_eq!(site.told(), []);
    site.wait(SECOND);
    assert_eq!(site.alerts[0].1.runs().collect::<Vec<_>>(), ["a", "b"]);
    site.send(Completed, "a");
    assert_eq!(site.told(), [(AlertRaised, Overdue)]);
    site.send(Retrying, "b");
    assert_eq!(site.told(), [(AlertRaised, Overdue), (AlertResolved, Overdue)]);
}

#[test]
fn failures_are_one_alert_that_names_step_and_tenants_and_a_retry_is_none() {
    let mut site = Site::with(Manifest::new("Import"));
    site.send(Retrying, "a");
    assert_eq!(site.told(), []);
    site.send(Failed, "a");
    site.restart(MINUTE);
    site.send(Failed, "b");
    site.send(Completed, "c");
    assert_eq!(site.told(), [(AlertRaised, Failing), (AlertResolved, Failing)]);
    let resolved = &site.alerts[1].1;
    assert_eq!(resolved.summary(), "2 runs have failed, the latest in Read.");
    assert_eq!(resolved.tags().collect::<Vec<_>>(), [("tenant", "of-a"), ("tenant", "of-b")]);
}

#[test]
fn a_run_that_was_only_presumed_lost_takes_its_alert_back() {
    let mut site = Site::with(Manifest::new("Import"));
    site.send(Failed, "a");
    site.send(Resumed, "a");
    assert_eq!(site.told(), [(AlertRaised, Failing), (AlertResolved, Failing)]);
}

#[test]
fn a_train_that_flaps_pages_twice_and_is_resolved_once_it_has_settled() {
    let mut site = Site::with(Manifest::new("Import"));
    for _ in 0..50 {
        site.send(Failed, "a");
        site.wait(MINUTE);
        site.send(Completed, "b");
        site.wait(MINUTE);
    }
    site.wait(9 * MINUTE - SECOND);
    assert_eq!(site.told().len(), 3);
    site.wait(SECOND);
    assert_eq!(site.told()[2..], [(AlertRaised, Failing), (AlertResolved, Failing)]);
}

#[test]
fn a_share_over_a_span_needs_both_the_count_and_the_share() {
    let rule = FailingRule { failures: 2, span: Some(Duration::from_secs(600)), share: 0.5 };
    let mut site = Site::new("2027-01-04T00:00:00Z", Manifest::new("Import"), rule);
    for (kind, run) in
        [(Completed, "a"), (Completed, "b"), (Completed, "c"), (Failed, "d"), (Failed, "e")]
    {
        site.send(kind, run);
    }
    assert_eq!(site.told(), []);
    site.send(Failed, "f");
    assert_eq!(site.alerts[0].1.evidence.count, 3);
    site.wait(10 * MINUTE);
    assert_eq!(site.told(), [(AlertRaised, Failing), (AlertResolved, Failing)]);
}

#[test]
fn a_muted_train_pages_when_the_mute_ends_if_it_still_fails() {
    let mut site = Site::with(Manifest::new("Import"));
    let until = site.now + HOUR;
    site.declare(|it| it.muted_until = Some(until));
    site.send(Failed, "a");
    site.wait(HOUR - SECOND);
    assert_eq!(site.told(), []);
    site.wait(SECOND);
    assert_eq!(site.told(), [(AlertRaised, Failing)]);
}
