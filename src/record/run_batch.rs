//! The runs that one transaction touches: loaded once, changed in memory, and saved once.

use foldhash::{HashMap, HashSet};

use super::cache::RowCache;
use super::failures::FailureIndex;
use super::owners::{FormerOwner, Handover};
use super::pointers::{Overflow, Pointer, slot_of};
use super::run_changes::{RunChanges, run_bytes};
use super::run_row::{Indexed, RunBody, RunRow};
use super::sql::{Param, sql};
use super::streams::rows::Closing;
use super::tags::TagIndex;
use super::tallies::Tallies;
use super::transaction::{Filing, ROW_BYTES, Transaction};
use super::{Call, StoreError};
use crate::event::course::Placement;
use crate::event::cursor::Recorded;
use crate::event::read::{Identity, stable_hash};
use crate::event::stream::Ending;
use crate::event::{Attempt, Event, EventType, Tags, Text};

pub(super) struct RunBatch {
    pub(super) tx: Transaction,
    runs: HashMap<Text, Slot>,
    /// The identities of recorded events whose pointers are not in their run's row.
    seen: HashSet<i64>,
    cache: RowCache,
    pub(super) tallies: Tallies,
    tags: TagIndex,
    overflow: Overflow,
    /// What this transaction has added to the log.
    pub(super) recorded: Vec<Recorded>,
    has_changed_runs: bool,
    closings: Vec<Closing>,
    failures: FailureIndex,
}

struct Slot {
    row: Box<RunRow>,
    /// As the database has them. `None` for a new run.
    indexed: Option<Indexed>,
    is_changed: bool,
}

/// Who is to be told of an event.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// A run or the bus, which tells the hubs itself.
    Broadcast,
    /// A request or a hub. Even an event that changes nothing is kept, and the log tells the hubs.
    Direct,
}

/// What an event is known by among its run's. The course decides whether one that came with
/// neither an id nor a time is a repeat, and then gives it an id that is its alone.
pub(crate) fn identity_key(event: &Event, identity: Identity) -> i64 {
    if identity.undated { stable_hash(&event.run, event.id.as_bytes()) } else { identity.key }
}

impl RunBatch {
    pub(super) fn new(tx: Transaction) -> Self {
        let cache = std::mem::take(&mut *tx.store.0.cache.lock());
        Self {
            cache: if cache.stamp == tx.meta.runs_stamp { cache } else { RowCache::default() },
            tx,
            runs: HashMap::default(),
            seen: HashSet::default(),
            tallies: Tallies::default(),
            tags: TagIndex::default(),
            overflow: Overflow::default(),
            recorded: Vec::new(),
            has_changed_runs: false,
            closings: Vec::new(),
            failures: FailureIndex::default(),
        }
    }

    pub(super) async fn load<'a>(
        &mut self,
        runs: impl IntoIterator<Item = &'a Text>,
    ) -> Result<(), StoreError> {
        let mut missing = HashSet::default();
        for run in runs {
            if !self.runs.contains_key(run) {
                match self.cache.take(run) {
                    Some(row) => self.admit(row),
                    None => drop(missing.insert(run)),
                }
            }
        }
        let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.external_id", []);
        let missing = missing.into_iter().map(Param::from).collect();
        for row in self.tx.connection.all_among(select, missing, sql!(""), RunRow::read).await? {
            self.admit(Box::new(row));
        }
        Ok(())
    }

    /// Takes a row that this transaction has read.
    pub(super) fn admit(&mut self, row: Box<RunRow>) {
        self.cache.take(&row.external_id);
        let entry = self.runs.entry(row.external_id.clone());
        entry.or_insert_with(|| Slot { indexed: Some(row.indexed()), row, is_changed: false });
    }

    /// Finds which of these events are recorded already, where their runs' rows do not say.
    pub(super) async fn load_identities<'a>(
        &mut self,
        events: impl Iterator<Item = (&'a Event, Identity)>,
    ) -> Result<(), StoreError> {
        let is_large =
            |run: &str| self.run(run).is_some_and(|it| it.body.pointers.in_row().is_none());
        let keys = events.filter(|(event, _)| is_large(&event.run));
        let keys = keys.map(|(event, identity)| identity_key(event, identity).into()).collect();
        let select = sql!("SELECT identity_key FROM events WHERE identity_key");
        self.seen
            .extend(self.tx.connection.all_among(select, keys, sql!(""), |row| row.int(0)).await?);
        Ok(())
    }

    pub(super) fn run(&self, run: &str) -> Option<&RunRow> {
        self.runs.get(run).map(|slot| &*slot.row)
    }

    pub(super) fn change(&mut self, run: &str) -> Option<&mut RunRow> {
        let slot = self.runs.get_mut(run)?;
        slot.is_changed = true;
        Some(&mut slot.row)
    }

    /// Takes a run out of the batch and the roll-ups. The caller deletes its rows.
    #[cfg(feature = "hub")]
    pub(super) fn forget(&mut self, row: &RunRow) {
        self.cache.take(&row.external_id);
        row.uncount(&mut self.tallies);
        self.has_changed_runs = true;
    }

    /// Takes the outcomes of these attempts out of the roll-ups.
    #[cfg(feature = "hub")]
    pub(super) fn uncount_attempts(&mut self, row: &RunRow, attempts: std::ops::Range<Attempt>) {
        self.admit(Box::new(row.clone()));
        let Some(slot) = self.runs.get_mut(&row.external_id) else { return };
        slot.is_changed = true;
        for outcome in slot.row.body.counted.extract_if(.., |it| attempts.contains(&it.attempt)) {
            self.tallies.count_outcome(&row.course().train, &outcome, -1);
        }
    }

    /// Takes in a heartbeat or a log line.
    pub(super) fn see_life(&mut self, run: &Text, lease_seconds: Option<f64>) {
        let now = self.tx.now;
        if self.run(run).is_some_and(|row| row.course().may_be_alive())
            && let Some(row) = self.change(run)
            && let Some(resumed) = row.body.course.see_life(run, lease_seconds, now)
        {
            self.record_own(resumed);
        }
    }

    /// Records an event that a hub has made.
    pub(super) fn record_own(&mut self, event: Event) {
        let identity = event.identity();
        self.place(event, identity, Origin::Direct);
    }

    /// Records an event, unless it is recorded already.
    pub(super) fn record(&mut self, event: &Event, identity: Identity, origin: Origin) {
        let row = self.run(&event.run);
        if event.anonymous.is_none() {
            let key = identity_key(event, identity);
            let is_known = match row.map(|row| row.body.pointers.in_row()) {
                Some(Some(pointers)) => pointers.iter().any(|it| it.identity_key == key),
                Some(None) => self.seen.contains(&key),
                None => false,
            };
            if is_known {
                return;
            }
        }
        if let Some(resumed) = row.and_then(|row| row.course().revival(event, self.tx.now)) {
            self.record_own(resumed);
        }
        self.place(event.clone(), identity, origin);
    }

    fn place(&mut self, mut event: Event, identity: Identity, origin: Origin) {
        let (now, position) = (self.tx.now, self.tx.head().position.next());
        let slot = self.runs.entry(event.run.clone()).or_insert_with(|| {
            let row =
                RunRow { id: position, external_id: event.run.clone(), body: RunBody::default() };
            Slot { row: Box::new(row), indexed: None, is_changed: false }
        });
        let row = &mut *slot.row;
        let before = Before::of(row);
        let placement = row.body.course.place(&mut event, now);
        let is_worthless =
            event.copy || event.kind == EventType::Progress && origin != Origin::Direct;
        if placement == Placement::Repeat || placement == Placement::Stale && is_worthless {
            return;
        }
        slot.is_changed = true;
        if let Some(owner) =
            row.body.owners.of_attempt(Attempt(event.attempt())).filter(|_| event.tags.is_none())
        {
            event.tags.clone_from(&owner.tags);
        }
        let (has_input, key) = (event.input.is_some(), identity_key(&event, identity));
        let (is_news, is_direct) = (placement.is_news(), origin == Origin::Direct);
        let (place, recorded) =
            self.tx.append(event, Filing { run: Some(row.id), identity, is_news, is_direct });
        let event = &*recorded.event;
        let is_foreign =
            placement == Placement::Opens && before.hand_over(row, self.tx.meta.log_head, now);
        let standing = row.course().standing();
        if row.body.has_streams && (is_foreign || is_news && standing.phase == crate::Phase::Ended)
        {
            let ending = if is_foreign { Ending::Lost } else { Ending::of(standing) };
            self.closings.push((row.id, standing.attempt, ending));
        }
        if is_foreign {
            self.failures.hand_over(row.id, standing.attempt.0);
        }
        if event.kind.changes_state() && (is_news || placement == Placement::LateOutcome) {
            let was_presumed = placement == Placement::LateOutcome
                || placement == Placement::Changes && before.was_presumed;
            self.failures.note(row.id, position, event, was_presumed);
        }
        row.note(event, has_input, placement, place);
        before.recount(row, &mut self.tallies);
        if placement == Placement::LateOutcome {
            row.count_late(event, &mut self.tallies);
        }
        let RunBody { course, marks, pointers, .. } = &mut row.body;
        if before.tags != course.tags {
            self.tags.retag(row.id, marks, before.tags.as_ref(), course.tags.as_ref());
        }
        if let Some(tags) = &event.tags {
            self.tags.cover((row.id, marks), position, tags, event.tags == course.tags);
        }
        let moved = pointers.in_row().filter(|it| it.len() >= super::pointers::MOST_IN_ROW);
        self.seen.extend(moved.into_iter().flatten().map(|it| it.identity_key));
        let slot = slot_of(event, position, before.was_presumed);
        pointers.push(row.id, Pointer { place, identity_key: key, slot }, &mut self.overflow);
        if pointers.in_row().is_none() {
            self.seen.insert(key);
        }
        self.recorded.push(recorded);
    }

    pub(super) fn commit(mut self) -> Call<'static, Vec<Recorded>> {
        Box::pin(async move {
            let mut changed: Vec<_> = self.runs.values().filter(|slot| slot.is_changed).collect();
            // In the order of the table's key, which is what a B-tree takes fastest.
            changed.sort_unstable_by_key(|slot| slot.row.id);
            let mut changes = RunChanges::default();
            changed.iter().try_for_each(|slot| changes.add(&slot.row, slot.indexed.as_ref()))?;
            let mut tx = self.tx;
            if self.has_changed_runs || !changed.is_empty() {
                tx.meta.runs_stamp = tx.stamp;
            }
            tx.count_bytes(
                changes.new_runs() * run_bytes(&tx.connection)
                    + (self.tags.len() + self.overflow.len()) * ROW_BYTES,
            );
            changes.save(&mut tx.connection).await?;
            let old_head = tx.old_head();
            self.tags.save(&mut tx.connection, old_head).await?;
            let failure_bytes = self.failures.save(&mut tx.connection).await?;
            tx.count_bytes(failure_bytes);
            tx.connection.close_streams(&self.closings).await?;
            self.overflow.save(&mut tx.connection).await?;
            let ended = self.tallies.save(&mut tx.connection, tx.now).await?;
            self.cache.stamp = tx.meta.runs_stamp;
            let store = tx.store.clone();
            tx.commit().await?;
            store.0.on_ended.get().inspect(|observer| observer(&ended));
            let stored =
                self.runs.into_values().filter(|slot| slot.is_changed || slot.indexed.is_some());
            let open = stored.filter(|slot| slot.row.course().may_be_alive());
            open.for_each(|slot| self.cache.put(slot.row));
            *store.0.cache.lock() = self.cache;
            Ok(self.recorded)
        })
    }
}

/// A run as it was before an event.
struct Before {
    train: Text,
    tags: Option<Tags>,
    unlisted: bool,
    /// `None` once it had ended, and before its first event.
    open_state: Option<crate::TrainState>,
    was_presumed: bool,
    had_outcome: bool,
}

impl Before {
    fn of(row: &RunRow) -> Self {
        let (course, standing) = (row.course(), row.course().standing());
        let is_open = row.body.last >= row.id && standing.phase != crate::Phase::Ended;
        Self {
            train: course.train.clone(),
            tags: course.tags.clone(),
            unlisted: course.unlisted,
            open_state: is_open.then_some(standing.state),
            was_presumed: standing.presumed,
            had_outcome: !course.may_be_alive(),
        }
    }

    /// What passes to a new attempt. A request to stop outlives a retry, but neither an outcome
    /// nor the id's passing to someone else. Returns whether it has so passed.
    fn hand_over(&self, row: &mut RunRow, log_id: i64, now: i64) -> bool {
        let is_first = row.body.last < row.id;
        let RunBody { course, cancel_requested, counted, owners, .. } = &mut row.body;
        let is_taken_over = !is_first && (self.train != course.train || self.tags != course.tags);
        if is_first {
            owners.since = now;
        }
        if is_taken_over {
            let until = Handover { attempt: course.attempt, log_id, at: now };
            owners.push(FormerOwner { train: self.train.clone(), tags: self.tags.clone(), until });
            counted
                .iter_mut()
                .filter(|it| it.train.is_none())
                .for_each(|it| it.train = Some(self.train.clone()));
        }
        let is_foreign = is_taken_over && (self.tags.is_some() || self.train != course.train);
        *cancel_requested &= !self.had_outcome && self.open_state.is_some() && !is_foreign;
        is_foreign
    }

    fn recount(&self, row: &mut RunRow, tallies: &mut Tallies) {
        let (course, state) = (row.course(), row.course().standing().state);
        if (self.open_state, &self.train, self.unlisted)
            != (Some(state), &course.train, course.unlisted)
        {
            self.open_state
                .inspect(|&state| tallies.count_open(&self.train, self.unlisted, state, -1));
            row.count_if_open(tallies, 1);
        }
        row.recount(tallies);
    }
}
