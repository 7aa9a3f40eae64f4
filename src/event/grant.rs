//! What a credential allows. Every route and protocol decides by these methods alone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Event, Tags, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    Subscribe,
    Publish,
    Operate,
    Admin,
    Cancel,
}

impl Scope {
    pub(crate) const ALL: [Self; 5] =
        [Self::Subscribe, Self::Publish, Self::Cancel, Self::Operate, Self::Admin];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Subscribe => "subscribe",
            Self::Publish => "publish",
            Self::Operate => "operate",
            Self::Admin => "admin",
            Self::Cancel => "cancel",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scope| scope.name() == name)
    }
}

/// A claim that is absent does not narrow. One that is an empty list allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Grant {
    pub(crate) scopes: BTreeSet<Scope>,
    pub(crate) runs: Option<BTreeSet<Text>>,
    pub(crate) trains: Option<BTreeSet<Text>>,
    /// A run must carry all of these.
    pub(crate) tags: BTreeMap<String, String>,
    pub(crate) repos: Option<BTreeSet<Text>>,
}

impl Grant {
    pub(crate) fn everything() -> Self {
        Self { scopes: [Scope::Admin].into(), ..Self::default() }
    }

    pub(crate) fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&Scope::Admin)
            || self.scopes.contains(&scope)
            || matches!(scope, Scope::Subscribe | Scope::Cancel)
                && self.scopes.contains(&Scope::Operate)
    }

    pub(crate) fn narrows_runs(&self) -> bool {
        self.runs.is_some() || self.trains.is_some() || !self.tags.is_empty()
    }

    /// Whether it may cover a run, and yet not whoever had the run's id before.
    pub(crate) fn names_an_owner(&self) -> bool {
        self.trains.is_some() || !self.tags.is_empty()
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        self.narrows_runs() || self.repos.is_some()
    }

    /// A token narrowed on repositories alone sees no run.
    pub(crate) fn covers_any_run(&self) -> bool {
        self.narrows_runs() || self.repos.is_none()
    }

    pub(crate) fn covers_run(&self, run: &str, train: &str, tags: Option<&Tags>) -> bool {
        let carried = |(key, value): (&String, &String)| {
            tags.is_some_and(|tags| tags.get(key) == Some(value))
        };
        self.covers_any_run()
            && self.runs.as_ref().is_none_or(|runs| runs.contains(run))
            && self.trains.as_ref().is_none_or(|trains| trains.contains(train))
            && self.tags.iter().all(carried)
    }

    /// A manifest is shared by all of a train's runs, so only a token with all of them has it.
    pub(crate) fn covers_train(&self, train: &str) -> bool {
        self.runs.is_none() && self.covers_run("", train, None)
    }

    pub(crate) fn covers_repo(&self, repo: &str) -> bool {
        self.repos.as_ref().map_or(!self.narrows_runs(), |repos| repos.contains(repo))
    }

    pub(crate) fn covers(&self, event: &Event) -> bool {
        match event.repo() {
            Some(repo) => self.covers_repo(repo),
            None if event.kind.is_alert() => {
                self.has(Scope::Operate) && self.covers_train(&event.train)
            }
            None => self.covers_run(&event.run, &event.train, event.tags.as_ref()),
        }
    }
}
