//! Subscriptions that want the same bytes, and the index that finds them for an event.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use slab::Slab;

use super::connection::SubscriptionKey;
use super::form::Frame;
use super::{Delivery, Form};
use crate::event::filter::{Filter, tag_label};
use crate::event::grant::{Grant, Scope};
use crate::event::write::View;
use crate::event::{Event, Text};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Interest {
    pub(super) filter: Filter,
    pub(super) grant: Arc<Grant>,
    pub(super) form: Text,
    pub(super) output: bool,
    pub(super) reads_record: bool,
}

pub(super) struct Audience {
    pub(super) interest: Arc<Interest>,
    pub(super) form: Arc<dyn Form>,
    pub(super) members: IndexSet<SubscriptionKey, RandomState>,
}

impl Audience {
    /// The bytes that the members get of this event, if they get it.
    pub(super) fn frame(&self, delivery: &Delivery) -> Option<Arc<Frame>> {
        let (Interest { filter, grant, output, .. }, event) = (&*self.interest, &*delivery.event);
        let needs_tags = !filter.tags.is_empty() || !grant.tags.is_empty();
        if event.unlisted || delivery.is_for_tag_filters && !needs_tags {
            return None;
        }
        if !filter.matches(event) || !grant.covers(event) {
            return None;
        }
        delivery.frame(&*self.form, View { operator: grant.has(Scope::Operate), output: *output })
    }
}

/// What an audience is filed under. Only its hash is kept, since every match is checked anyway.
#[derive(Hash)]
enum Heading<'a> {
    Run(&'a str),
    Attempt(i64),
    Tag(&'a str),
    Train(&'a str),
    Repo(&'a str),
    Everything,
}

const KINDS_OF_HEADING: usize = 6;

impl Heading<'_> {
    fn kind(&self) -> usize {
        match self {
            Self::Run(_) => 0,
            Self::Attempt(_) => 1,
            Self::Tag(_) => 2,
            Self::Train(_) => 3,
            Self::Repo(_) => 4,
            Self::Everything => 5,
        }
    }
}

#[derive(Default)]
pub(super) struct Audiences {
    all: Slab<Audience>,
    by_interest: HashMap<Arc<Interest>, usize>,
    by_heading: HashMap<u64, IndexSet<usize, RandomState>>,
    /// For each feed, how many are filed under each kind of heading. Most kinds need no look.
    filed: [[usize; KINDS_OF_HEADING]; 2],
    record_readers: usize,
    hasher: foldhash::quality::RandomState,
    label: String,
}

impl Audiences {
    pub(super) fn join(
        &mut self,
        interest: Interest,
        form: Arc<dyn Form>,
        member: SubscriptionKey,
    ) -> usize {
        let index = self.by_interest.get(&interest).copied().unwrap_or_else(|| {
            let (headings, interest) = (self.headings(&interest), Arc::new(interest));
            let index = self.all.insert(Audience {
                interest: interest.clone(),
                form,
                members: IndexSet::default(),
            });
            let feed = usize::from(interest.reads_record);
            self.record_readers += feed;
            self.by_interest.insert(interest, index);
            for (kind, heading) in headings {
                self.filed[feed][kind] += 1;
                self.by_heading.entry(heading).or_default().insert(index);
            }
            index
        });
        self.all[index].members.insert(member);
        index
    }

    pub(super) fn leave(&mut self, index: usize, member: SubscriptionKey) {
        let members = &mut self.all[index].members;
        members.swap_remove(&member);
        if !members.is_empty() {
            return;
        }
        let interest = self.all.remove(index).interest;
        self.by_interest.remove(&interest);
        let feed = usize::from(interest.reads_record);
        self.record_readers -= feed;
        for (kind, heading) in self.headings(&interest) {
            self.filed[feed][kind] -= 1;
            let filed = self.by_heading.entry(heading).or_default();
            filed.swap_remove(&index);
            if filed.is_empty() {
                self.by_heading.remove(&heading);
            }
        }
    }

    pub(super) fn has_record_readers(&self) -> bool {
        self.record_readers > 0
    }

    /// The audiences of one feed that may want the event, each once.
    pub(super) fn find(&mut self, event: &Event, reads_record: bool, found: &mut Vec<usize>) {
        found.clear();
        let mut look = |heading: Heading| {
            if self.filed[usize::from(reads_record)][heading.kind()] > 0 {
                let filed = self.by_heading.get(&self.hasher.hash_one((reads_record, heading)));
                found.extend(filed.into_iter().flatten());
            }
        };
        look(Heading::Everything);
        if let Some(repo) = event.repo() {
            look(Heading::Repo(repo));
        } else {
            look(Heading::Run(&event.run));
            look(Heading::Train(&event.train));
            event.metadata_id.into_iter().for_each(|id| look(Heading::Attempt(id)));
        }
        for (key, value) in event.tags() {
            self.label.clear();
            self.label.extend([key, ":", value]);
            look(Heading::Tag(&self.label));
        }
        found.sort_unstable();
        found.dedup();
    }

    /// The narrowest headings under which every event that the audience may get is found.
    fn headings(&self, interest: &Interest) -> Vec<(usize, u64)> {
        let Interest { filter, grant, reads_record, .. } = interest;
        let hash =
            |heading: Heading| (heading.kind(), self.hasher.hash_one((reads_record, heading)));
        let granted_tag = grant.tags.first_key_value().map(|(key, value)| tag_label(key, value));
        let mut headings: Vec<_> = if !filter.repos.is_empty() {
            return filter.repos.iter().map(|repo| hash(Heading::Repo(repo))).collect();
        } else if let Some(runs) =
            Some(&filter.runs).filter(|runs| !runs.is_empty()).or(grant.runs.as_ref())
        {
            runs.iter().map(|run| hash(Heading::Run(run))).collect()
        } else if let Some(id) = filter.metadata_id {
            vec![hash(Heading::Attempt(id))]
        } else if !filter.tags.is_empty() {
            filter.tags.leading_labels().iter().map(|tag| hash(Heading::Tag(tag))).collect()
        } else if let Some(tag) = granted_tag {
            vec![hash(Heading::Tag(&tag))]
        } else if let Some(trains) =
            Some(&filter.trains).filter(|trains| !trains.is_empty()).or(grant.trains.as_ref())
        {
            trains.iter().map(|train| hash(Heading::Train(train))).collect()
        } else if grant.repos.is_some() {
            Vec::new()
        } else {
            vec![hash(Heading::Everything)]
        };
        headings.extend(grant.repos.iter().flatten().map(|repo| hash(Heading::Repo(repo))));
        headings
    }
}

impl std::ops::Index<usize> for Audiences {
    type Output = Audience;

    fn index(&self, index: usize) -> &Audience {
        &self.all[index]
    }
}
