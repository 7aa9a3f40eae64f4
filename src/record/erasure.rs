//! Erasing runs on request. Their entries in the log are blanked and keep their places, so that
//! every cursor goes on working.

use foldhash::HashSet;

use super::block::Stored;
use super::owners::{FormerOwner, Handover};
use super::pointers::Pick;
use super::retention::delete_runs;
use super::run_batch::RunBatch;
use super::run_row::RunRow;
use super::sql::{Row, sql};
use super::{Store, StoreError};
use crate::event::cursor::{Cursor, Position};
use crate::event::filter::{TagFilter, tag_label};
use crate::event::grant::Grant;
use crate::event::{Alert, Attempt};

const RUNS_AT_ONCE: usize = 512;

/// How many runs are gone, and the place in the log that tells the hubs.
#[derive(Default)]
pub(crate) struct Erased {
    pub(crate) runs: usize,
    pub(crate) files: usize,
    pub(crate) cursor: Option<Cursor>,
}

impl Store {
    pub(crate) async fn erase_run(
        &self,
        run: &str,
        with_files: bool,
        grant: &Grant,
    ) -> Result<Erased, StoreError> {
        let mut eraser = Eraser::begin(self, self.make_room_to_delete().await?).await?;
        let select = sql!(RunRow::SELECT).with("FROM runs r WHERE r.external_id = ?", [run.into()]);
        let mut rows = eraser.0.tx.connection.all(select, RunRow::read).await?;
        rows.retain(|row| may_erase(grant, row));
        let files = if with_files { eraser.delete_files(&rows).await? } else { 0 };
        eraser.erase(&rows, &[]).await?;
        Ok(Erased { runs: rows.len(), files, cursor: eraser.commit(!rows.is_empty()).await? })
    }

    /// Erases the runs with these tags, and what they have left in runs that took over their ids.
    pub(crate) async fn erase_tagged(
        &self,
        tags: &TagFilter,
        with_files: bool,
        grant: &Grant,
    ) -> Result<Erased, StoreError> {
        let (mut erased, mut is_full) = (Erased::default(), false);
        for label in tags.leading_labels() {
            let mut after = Some(Position::default());
            while let Some(mark) = after {
                // The first room that is freed goes back to the reserve, and leaves little.
                is_full |= self.make_room_to_delete().await?;
                let count = if is_full { RUNS_AT_ONCE / 16 } else { RUNS_AT_ONCE };
                let mut eraser = Eraser::begin(self, is_full).await?;
                let from = ", t.mark FROM run_tags t CROSS JOIN runs r
                    WHERE t.label = ? AND t.mark > ? AND r.id = t.run_id ORDER BY t.mark LIMIT ?";
                let select = sql!(RunRow::SELECT)
                    .with(from, [label.as_str().into(), mark.into(), count.into()]);
                let read = |row: &Row| Ok((RunRow::read(row)?, row.position(3)?));
                let found = eraser.0.tx.connection.all(select, read).await?;
                after = found.get(count - 1).map(|(_, mark)| *mark);
                let mut met = HashSet::default();
                let rows = found.into_iter().map(|(row, _)| row).filter(|row| met.insert(row.id));
                let (mut own, others): (Vec<_>, Vec<_>) =
                    rows.partition(|row| tags.matches(row.course().tags.as_ref()));
                own.retain(|row| may_erase(grant, row));
                if with_files {
                    erased.files += eraser.delete_files(&own).await?;
                }
                eraser.erase(&own, &tags.leading_labels()).await?;
                let mut has_changed = !own.is_empty();
                for row in others.iter().filter(|row| !row.body.owners.former.is_empty()) {
                    for times in eraser.erase_former_owner(row, tags, grant).await? {
                        has_changed = true;
                        if with_files {
                            let run = vec![(&row.external_id).into()];
                            erased.files += eraser.0.tx.delete_attached(run, times).await?;
                        }
                    }
                }
                erased.runs += own.len();
                erased.cursor = eraser.commit(has_changed).await?.or(erased.cursor);
            }
        }
        Ok(erased)
    }
}

/// A run goes whole, so the grant must cover all who have had its id.
fn may_erase(grant: &Grant, row: &RunRow) -> bool {
    let course = row.course();
    grant.covers_run(&row.external_id, &course.train, course.tags.as_ref())
        && row.handover_to(grant).is_none()
}

struct Eraser(RunBatch);

impl Eraser {
    async fn begin(store: &Store, is_full: bool) -> Result<Self, StoreError> {
        let mut tx = store.begin().await?;
        // Overwriting takes as much room in the write-ahead log as is being freed.
        if !tx.connection.is_postgres() {
            let pragma =
                if is_full { "PRAGMA secure_delete = OFF" } else { "PRAGMA secure_delete = ON" };
            tx.connection.script(pragma).await?;
        }
        Ok(Self(RunBatch::new(tx)))
    }

    async fn delete_files(&mut self, rows: &[RunRow]) -> Result<usize, StoreError> {
        let runs = rows.iter().map(|row| (&row.external_id).into()).collect();
        self.0.tx.delete_attached(runs, i64::MIN..i64::MAX).await
    }

    /// Alerts go too, if they name one of the runs or have one of `labels`.
    async fn erase(&mut self, rows: &[RunRow], labels: &[String]) -> Result<(), StoreError> {
        let trains: HashSet<_> = rows.iter().map(|row| &row.course().train).collect();
        let (select, trains) = (
            sql!("SELECT block FROM alert_events WHERE train"),
            trains.into_iter().map(Into::into),
        );
        let connection = &mut self.0.tx.connection;
        let blocks =
            connection.all_among(select, trains.collect(), sql!(""), |row| row.position(0)).await?;
        let ids: HashSet<_> = rows.iter().map(|row| &*row.external_id).collect();
        let names_them = |alert: &Alert| {
            alert.runs().any(|run| ids.contains(run))
                || alert.tags().any(|(key, value)| labels.contains(&tag_label(key, value)))
        };
        let is_erased = |entry: &Stored<'_>| {
            entry.run.is_none()
                && entry.event().is_some_and(|it| it.alert().is_some_and(names_them))
        };
        self.blank(blocks, is_erased).await?;
        let mut blocks = Vec::new();
        for row in rows {
            blocks.extend(self.0.tx.connection.drop_pointers(row, Position::LAST).await?);
        }
        let runs: HashSet<_> = rows.iter().map(|row| row.id).collect();
        self.blank(blocks, |entry| entry.run.is_some_and(|run| runs.contains(&run))).await?;
        delete_runs(&mut self.0, rows).await
    }

    /// Returns the spans of time in which the run's id had these tags, if it held anything of them.
    async fn erase_former_owner(
        &mut self,
        row: &RunRow,
        tags: &TagFilter,
        grant: &Grant,
    ) -> Result<Vec<std::ops::Range<i64>>, StoreError> {
        let pointers = self
            .0
            .tx
            .connection
            .pointers(row, Pick::After(Position::default()), usize::MAX)
            .await?;
        let mut has_found = false;
        let is_theirs = |entry: &Stored<'_>| {
            let event =
                Some(entry).filter(|entry| entry.run == Some(row.id)).and_then(Stored::event);
            let is_theirs =
                event.is_some_and(|it| tags.matches(it.tags.as_ref()) && grant.covers(&it));
            has_found |= is_theirs;
            is_theirs
        };
        self.blank(pointers.iter().map(|pointer| pointer.place.block()).collect(), is_theirs)
            .await?;
        // An empty span stands for events that no listed owner accounts for.
        let mut spans = Vec::from_iter(has_found.then_some(0..0));
        let mut from = Handover { attempt: Attempt::default(), log_id: 0, at: 0 };
        for FormerOwner { train, tags: own, until } in
            row.body.owners.former.iter().filter(|_| has_found)
        {
            let from = std::mem::replace(&mut from, *until);
            if !tags.matches(own.as_ref())
                || !grant.covers_run(&row.external_id, train, own.as_ref())
            {
                continue;
            }
            let delete = "DELETE FROM logs WHERE id IN (SELECT id FROM logs WHERE external_id = ?
                AND id > ? AND recorded_at >= ? AND (id <= ? OR recorded_at < ?)";
            let delete =
                sql!(delete, &row.external_id, from.log_id, from.at, until.log_id, until.at);
            self.0.tx.connection.delete_in_parts(delete, "id").await?;
            let [first, next] = [from, *until].map(|it| i64::from(it.attempt.0));
            let theirs = sql!("run_id = ? AND attempt >= ? AND attempt < ?", row.id, first, next);
            self.0
                .tx
                .connection
                .execute(sql!("DELETE FROM failures WHERE").then(theirs.clone()))
                .await?;
            self.0.tx.connection.delete_streams_where(theirs).await?;
            self.0.uncount_attempts(row, from.attempt..until.attempt);
            spans.push(from.at..until.at);
        }
        Ok(spans)
    }

    async fn blank(
        &mut self,
        blocks: Vec<Position>,
        mut is_erased: impl FnMut(&Stored<'_>) -> bool + Send,
    ) -> Result<(), StoreError> {
        let connection = &mut self.0.tx.connection;
        let swept = connection.first(sql!("SELECT swept FROM meta"), |row| row.position(0)).await?;
        let rewrite = connection.rewrite(blocks, |entry| match is_erased(&entry) {
            true => (Some(entry.position) > swept).then(|| entry.blanked()),
            false => Some(entry),
        });
        rewrite.await
    }

    async fn commit(mut self, has_changed: bool) -> Result<Option<Cursor>, StoreError> {
        if has_changed {
            self.0.tx.append_erasure();
        }
        let (store, head) = (self.0.tx.store.clone(), self.0.tx.head());
        let is_postgres = self.0.tx.connection.is_postgres();
        self.0.commit().await?;
        if !is_postgres {
            store.0.writes.acquire().await?.script("PRAGMA secure_delete = OFF").await?;
            store.give_back_room().await?;
        }
        Ok(has_changed.then_some(head))
    }
}
