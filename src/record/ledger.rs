//! The runs that one transaction touches: loaded once, changed in memory, and saved once.

use foldhash::{HashMap, HashSet};

use super::log::Entry;
use super::run_row::{RunRow, slot_of};
use super::sql::{Param, Sql, sql};
use super::transaction::Filing;
use super::{StoreError, Transaction};
use crate::event::course::Placement;
use crate::event::read::{Identity, UNDATED_WINDOW_MS};
use crate::event::{Event, EventType, Tags, Text};

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) runs: HashMap<Text, RunRow>,
    /// Each changed run, with the tags that are stored for it.
    changed: HashMap<Text, Option<Tags>>,
    pub(super) seen: Seen,
}

/// When each message was last recorded.
#[derive(Default)]
pub(super) struct Seen(HashMap<i64, i64>);

impl Seen {
    /// `sql` gives an identity key and the time of its recording.
    pub(super) async fn load(&mut self, tx: &mut Transaction, sql: Sql) -> Result<(), StoreError> {
        for (key, at) in tx.connection.all(sql, |row| Ok((row.int(0)?, row.int(1)?))).await? {
            self.0.entry(key).and_modify(|known| *known = at.max(*known)).or_insert(at);
        }
        Ok(())
    }

    pub(super) fn is_new(&self, identity: Identity, now: i64) -> bool {
        self.0.get(&identity.key).is_none_or(|at| identity.undated && now - at > UNDATED_WINDOW_MS)
    }

    pub(super) fn insert(&mut self, identity: Identity, now: i64) {
        self.0.insert(identity.key, now);
    }
}

impl Ledger {
    pub(super) async fn load_runs(
        &mut self,
        tx: &mut Transaction,
        ids: HashSet<&Text>,
    ) -> Result<(), StoreError> {
        let select = RunRow::select().with("FROM runs r WHERE r.external_id IN", []);
        for sql in Sql::for_lists(select, ids.into_iter().map(Param::from).collect(), sql!("")) {
            let rows = tx.connection.all(sql, RunRow::read).await?;
            self.runs.extend(rows.into_iter().map(|row| (row.external_id.clone(), row)));
        }
        Ok(())
    }

    /// Finds which of these events are recorded already. Those of new runs cannot be.
    pub(super) async fn load_events(
        &mut self,
        tx: &mut Transaction,
        events: Vec<(&Text, Identity)>,
    ) -> Result<(), StoreError> {
        let known = events.into_iter().filter_map(|(run, identity)| {
            Some([self.runs.get(run)?.id.into(), identity.key.into()])
        });
        let head = "WITH wanted (run_id, identity_key) AS (VALUES";
        let tail = ") SELECT e.identity_key, e.recorded_at FROM wanted w CROSS JOIN events e
            WHERE e.run_id = w.run_id AND e.identity_key = w.identity_key";
        for sql in Sql::for_rows(head, known.collect(), tail) {
            self.seen.load(tx, sql).await?;
        }
        Ok(())
    }

    /// Records an event, unless it is recorded already. `is_owed` says that its publisher is
    /// told of the commit, so that even an event which changes nothing must be kept.
    pub(super) fn record(
        &mut self,
        tx: &mut Transaction,
        mut event: Event,
        identity: Identity,
        is_owed: bool,
    ) -> Option<Entry> {
        if !self.seen.is_new(identity, tx.now) {
            return None;
        }
        let position = tx.head().position + 1;
        let stored_tags = self.runs.get(&event.run).and_then(|row| row.course.tags.clone());
        let (row, placement) = match self.runs.entry(event.run.clone()) {
            std::collections::hash_map::Entry::Occupied(known) => {
                let row = known.into_mut();
                let placement = row.course.place(&mut event);
                (row, placement)
            }
            std::collections::hash_map::Entry::Vacant(new) => {
                (new.insert(RunRow::begin(&mut event, position)), Placement::Opens)
            }
        };
        let is_worthless = event.copy || event.kind == EventType::Progress && !is_owed;
        if placement == Placement::Stale && is_worthless {
            return None;
        }
        // A request to stop was meant for whoever had the id then.
        let is_retagged = stored_tags.is_some() && stored_tags != row.course.tags;
        if placement == Placement::Opens && (is_retagged || row.train != event.train) {
            row.cancel_requested = false;
        }
        row.note(&event, placement, position, tx.now);
        self.changed.entry(event.run.clone()).or_insert(stored_tags);
        self.seen.insert(identity, tx.now);
        let (run_id, slot) = (row.id, slot_of(&event, position));
        let filing =
            Filing { run_id, identity_key: identity.key, slot, is_news: placement.is_news() };
        Some(tx.append(event, Some(filing)))
    }

    pub(super) async fn save(&mut self, tx: &mut Transaction) -> Result<(), StoreError> {
        let changed = self.changed.drain();
        let mut changed: Vec<_> =
            changed.filter_map(|(run, tags)| Some((self.runs.get(&run)?, tags))).collect();
        // In the order of the table's key, which is what a B-tree takes fastest.
        changed.sort_unstable_by_key(|(row, _)| row.id);
        let rows = changed.iter().map(|(row, _)| row.values()).collect::<Result<_, _>>()?;
        changed.retain(|(row, stored)| row.course.tags != *stored);
        let untag = changed.iter().filter(|(_, stored)| stored.is_some());
        let untag = untag.map(|(row, _)| row.id.into()).collect();
        let tags = changed.iter().flat_map(|(row, _)| row.tag_values()).collect();
        let insert_tags = "INSERT INTO run_tags (label, key_length, run_id) VALUES";
        let statements = Sql::for_rows(RunRow::UPSERT, rows, RunRow::ON_CONFLICT)
            .chain(Sql::for_lists(sql!("DELETE FROM run_tags WHERE run_id IN"), untag, sql!("")))
            .chain(Sql::for_rows(insert_tags, tags, "ON CONFLICT DO NOTHING"));
        tx.connection.execute_all(statements).await
    }
}
