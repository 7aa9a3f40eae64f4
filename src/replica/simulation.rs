//! Seeded histories of three to five members, in virtual time, on the product's own rules.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::compare::{Page, compare};
use super::link::Link;
use super::pacer::Pacer;
use super::repository::{Member, Mode, Settings};
use super::*;
use crate::event::Checksums;

const PATHS: [&str; 7] = ["a", "b", "c", "a/x", "a/y", "a/x/deep", "b.txt"];
const GRACE: Duration = Duration::from_millis(30);
const PAGE: usize = 2;

#[derive(Clone, Default)]
struct Outbound {
    link: Link,
    /// Each path with the revision of its latest change.
    queue: BTreeMap<Text, u64>,
    pacer: Pacer,
}

#[derive(Clone, Default)]
struct Site {
    url: Text,
    skew_ms: i64,
    replica: Replica,
    outbound: BTreeMap<usize, Outbound>,
}

struct Letter {
    from: usize,
    to: usize,
    revision: u64,
    items: Vec<Item>,
}

struct World {
    rng: Rng,
    sites: Vec<Site>,
    settings: Settings,
    cancels: bool,
    began: Instant,
    elapsed: Duration,
    revision: u64,
    cut: BTreeSet<(usize, usize)>,
    in_flight: Vec<Letter>,
    sent: usize,
    /// Content that was deleted where it had been seen. Each deploy has content of its own.
    deleted: BTreeSet<String>,
    /// For each content, the versions that its maker had then.
    known_at_deploy: BTreeMap<String, BTreeMap<Text, Version>>,
    /// The highest version that each path was ever given.
    latest: BTreeMap<Text, Item>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(3..=5);
        let url = |index| Text::from(format!("site-{index}"));
        let mut member = |index| {
            let mode =
                if index > 1 && rng.u8(..4) == 0 { Mode::Receiver } else { Mode::Bidirectional };
            Member { url: url(index), mode, enabled: true, joined: 0 }
        };
        let settings =
            Settings { members: (0..count).map(&mut member).collect(), ..Settings::default() };
        let site = |index| {
            let reached = (0..count)
                .filter(|&to| to != index && settings.lets_files_go(&url(index), &url(to)));
            let outbound = reached.map(|to| {
                (
                    to,
                    Outbound {
                        link: Link { url: url(to), ..Link::default() },
                        ..Outbound::default()
                    },
                )
            });
            Site { url: url(index), outbound: outbound.collect(), ..Site::default() }
        };
        Self {
            sites: (0..count).map(site).collect(),
            cancels: rng.bool(),
            rng,
            settings,
            began: Instant::now(),
            elapsed: Duration::ZERO,
            revision: 0,
            cut: BTreeSet::new(),
            in_flight: Vec::new(),
            sent: 0,
            deleted: BTreeSet::new(),
            known_at_deploy: BTreeMap::new(),
            latest: BTreeMap::new(),
        }
    }

    fn commit(&mut self, at: usize) {
        self.revision += 1;
        let site = &mut self.sites[at];
        for Change { after, audience, undoes_create, .. } in
            std::mem::take(&mut site.replica.changes)
        {
            for outbound in site.outbound.values_mut().filter(|it| audience.includes(&it.link.url))
            {
                match undoes_create && self.cancels {
                    true => outbound.queue.remove(&after.path),
                    false => outbound.queue.insert(after.path.clone(), self.revision),
                };
            }
            let latest = self.latest.entry(after.path.clone()).or_default();
            if after.version > latest.version {
                *latest = after;
            }
        }
    }

    fn edit(&mut self, at: usize) {
        let path = Text::from(PATHS[self.rng.usize(..PATHS.len())]);
        let site = &mut self.sites[at];
        if self.settings.members[at].mode == Mode::Receiver {
            return;
        }
        let signature =
            Signature { at: 1_000_000 + self.elapsed.as_millis() as i64 + site.skew_ms, by: None };
        let (author, unique) = (
            Author { member: site.url.clone(), signature, publishes: None },
            format!("{:x}", self.rng.u64(..)),
        );
        let file = Content::File(File {
            checksums: Checksums { sha256: unique.clone(), ..Checksums::default() },
            size: 1,
        });
        let known =
            site.replica.slots.iter().map(|(path, slot)| (path.clone(), slot.item.version.clone()));
        self.known_at_deploy.insert(unique.clone(), known.collect());
        match (self.rng.u8(..4), site.replica.live(&path)) {
            (0, Some(item)) => {
                self.deleted.insert(item.content.mark().into());
                site.replica.write(&path, Content::Deleted, Properties::new(), &author);
            }
            (1, Some(_)) => {
                site.replica.set_properties(&path, [("k".into(), vec![unique])].into(), &author)
            }
            _ if site.replica.check_room(&path, &file).is_ok() => {
                site.replica.write(&path, file, Properties::new(), &author)
            }
            _ => {}
        }
        self.commit(at);
    }

    fn send(&mut self, from: usize, to: usize) {
        let (now, site) = (self.began + self.elapsed, &mut self.sites[from]);
        let Some(Outbound { queue, pacer, .. }) = site.outbound.get_mut(&to) else { return };
        let paths: Vec<_> = queue
            .keys()
            .filter(|path| pacer.resting_until(path, now).is_none())
            .take(3)
            .cloned()
            .collect();
        let items = paths.into_iter().map(|path| {
            let slot = site.replica.slots.get_mut(&path).unwrap();
            slot.is_shared = true;
            pacer.rest(path, now + GRACE, now);
            slot.item.clone()
        });
        let letter = Letter { from, to, revision: self.revision, items: items.collect() };
        self.sent += letter.items.len();
        self.in_flight.push(letter);
    }

    fn deliver(&mut self, letter: Letter, is_acknowledged: bool) {
        let Letter { from, to, revision, mut items } = letter;
        if self.cut.contains(&(from, to)) {
            return;
        }
        let source = self.sites[from].url.clone();
        let Site { url, replica, .. } = &mut self.sites[to];
        items.retain(|item| replica.merge(item.clone(), &source, |maker| *maker == **url).is_ok());
        self.commit(to);
        let queue = &mut self.sites[from].outbound.get_mut(&to).unwrap().queue;
        queue.retain(|path, changed| {
            !is_acknowledged || *changed > revision || items.iter().all(|it| it.path != *path)
        });
    }

    /// Others go on between its pages.
    fn full_sync(&mut self, from: usize, to: usize, is_disturbed: bool) {
        let Some(link) = self.sites[from]
            .outbound
            .get(&to)
            .map(|it| it.link.clone())
            .filter(|it| it.syncs.is_due())
        else {
            return;
        };
        let mut after = Some(Text::default());
        while let Some(start) = after {
            let [ours, theirs] = [from, to].map(|site| {
                let rest =
                    self.sites[site].replica.slots.values().filter(|slot| slot.item.path > start);
                let items: Vec<_> = rest.take(PAGE).map(|slot| slot.item.summary()).collect();
                Page { is_last: items.len() < PAGE, items }
            });
            let difference = compare(&ours, &theirs);
            self.revision += 1;
            let queue = &mut self.sites[from].outbound.get_mut(&to).unwrap().queue;
            queue.extend(difference.to_send.into_iter().map(|path| (path, self.revision)));
            after = difference.next;
            if is_disturbed {
                self.edit(from);
            }
        }
        self.sites[from].outbound.get_mut(&to).unwrap().link.syncs.done = link.syncs.asked;
    }

    fn step(&mut self) {
        self.elapsed += Duration::from_millis(self.rng.u64(..10));
        let (one, other) = (self.rng.usize(..self.sites.len()), self.rng.usize(..self.sites.len()));
        match self.rng.u8(..100) {
            0..30 => self.edit(one),
            30..58 => self.send(one, other),
            58..84 if !self.in_flight.is_empty() => {
                let letter = self.in_flight.swap_remove(self.rng.usize(..self.in_flight.len()));
                let is_acknowledged = self.rng.u8(..4) > 0;
                self.deliver(letter, is_acknowledged);
            }
            84..88 => drop(self.cut.insert((one, other))),
            88..91 => self.cut.retain(|&(from, _)| from != one),
            91..93 => self.sites[one].skew_ms = self.rng.i64(-500_000..500_000),
            // A restart forgets what is only in memory.
            93..95 => {
                self.in_flight.retain(|letter| letter.from != one);
                self.sites[one].outbound.values_mut().for_each(|it| it.pacer = Pacer::default());
            }
            95..98 if let Some(outbound) = self.sites[one].outbound.get_mut(&other) => {
                outbound.queue.clear();
                outbound.link.lapse(true);
            }
            _ => self.full_sync(one, other, true),
        }
    }

    /// Returns how many states were sent.
    fn calm_round(&mut self) -> usize {
        let (before, count) = (self.sent, self.sites.len());
        self.elapsed += GRACE;
        for (from, to) in (0..count * count).map(|pair| (pair / count, pair % count)) {
            self.full_sync(from, to, false);
            self.send(from, to);
            std::mem::take(&mut self.in_flight)
                .into_iter()
                .for_each(|letter| self.deliver(letter, true));
        }
        self.sent - before
    }

    fn files(&self, at: usize) -> Vec<&Item> {
        self.sites[at]
            .replica
            .slots
            .values()
            .map(|slot| &slot.item)
            .filter(|item| item.is_live())
            .collect()
    }
}

#[test]
fn members_converge_with_no_deleted_file_back_and_then_fall_silent() {
    let (mut files, mut conflicts) = (0, 0);
    for seed in 0..3000 {
        let mut world = World::new(seed);
        (0..120).for_each(|_| world.step());
        world.cut.clear();
        assert!(
            (0..30).any(|_| world.calm_round() + world.calm_round() == 0),
            "seed {seed}: the traffic does not end"
        );

        let agreed = world.files(0);
        for (at, site) in world.sites.iter().enumerate() {
            for Conflict { winner, loser } in
                site.replica.conflicts.iter().filter(|it| it.winner.path != it.loser.path)
            {
                let known = world.known_at_deploy[loser.content.mark()].get(&winner.path);
                assert!(
                    known.is_none_or(|known| *known < winner.version),
                    "seed {seed}: a file gave way to a folder that it had replaced"
                );
            }
            assert_eq!(world.files(at), agreed, "seed {seed}, site {at}");
            assert!(
                site.outbound.values().all(|it| it.queue.is_empty()),
                "seed {seed}: a queue is stuck"
            );
            conflicts += site.replica.conflicts.len();
        }
        for item in &agreed {
            assert!(
                !world.deleted.contains(item.content.mark()),
                "seed {seed}: {} came back",
                item.path
            );
            assert_eq!(
                item.content, world.latest[&item.path].content,
                "seed {seed}: an older version won"
            );
            assert!(
                world.sites[0].replica.check_room(&item.path, &item.content).is_ok(),
                "seed {seed}"
            );
        }
        for lost in world
            .latest
            .values()
            .filter(|it| it.is_live() && agreed.iter().all(|kept| kept.path != it.path))
        {
            let mut losers =
                world.sites.iter().flat_map(|site| &site.replica.conflicts).map(|it| &it.loser);
            assert!(
                losers.any(|loser| loser.content == lost.content),
                "seed {seed}: {} went without a word",
                lost.path
            );
        }
        files += agreed.len();
    }
    assert!(files > 3000 && conflicts > 3000, "the histories are too tame to prove anything");
}
